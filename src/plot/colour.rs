//! From values to colours.

use std::fmt;

use super::ticks::round_step;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rgb(pub [u8; 3]);

pub const WHITE: Rgb = Rgb([0xff; 3]);
/// No scale holds this colour.
pub const GREY: Rgb = Rgb([0xc4; 3]);

impl From<colorous::Color> for Rgb {
    fn from(colour: colorous::Color) -> Self {
        Self(colour.as_array())
    }
}

impl fmt::Display for Rgb {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

/// How one cell of a map is filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellFill {
    Solid(Rgb),
    Hatched,
}

impl CellFill {
    pub fn at(self, column: usize, row: usize) -> Rgb {
        match self {
            Self::Solid(colour) => colour,
            Self::Hatched if (column + row) % 10 < 2 => Rgb([0x9a; 3]),
            Self::Hatched => WHITE,
        }
    }
}

/// The `number`th of a set of colours that are easy to tell apart.
pub fn distinct(number: usize) -> Rgb {
    colorous::CATEGORY10[number % DISTINCT_COLOURS].into()
}

pub const DISTINCT_COLOURS: usize = colorous::CATEGORY10.len();

/// Equal steps from `low` to `high`, each with its colour.
#[derive(Clone, Debug)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub colours: Vec<Rgb>,
}

const SMOOTH_STEPS: usize = 256;

impl Scale {
    /// Blue to red about zero for values that lie well to both sides of it, else viridis.
    pub fn spanning(low: f64, high: f64) -> Self {
        let reach = high.max(-low);
        if is_two_sided(low, high) {
            Self::between(-reach, reach)
        } else {
            Self::between(low, high)
        }
    }

    /// A smooth scale with exactly these ends.
    pub fn between(low: f64, high: f64) -> Self {
        let colour = |step| match low == -high {
            true => colorous::RED_BLUE.eval_rational(SMOOTH_STEPS - 1 - step, SMOOTH_STEPS),
            false => colorous::VIRIDIS.eval_rational(step, SMOOTH_STEPS),
        };
        Self { low, high, colours: (0..SMOOTH_STEPS).map(|step| colour(step).into()).collect() }
    }

    /// Round classes of years, the earliest brightest.
    pub fn years(first: f64, last: f64) -> Self {
        let step = round_step((last + 1.0 - first) / 16.0).max(1.0);
        let (low, high) = ((first / step).floor() * step, ((last / step).floor() + 1.0) * step);
        let classes = ((high - low) / step).round() as usize;
        let colour = |class| {
            colorous::VIRIDIS.eval_continuous(1.0 - class as f64 / (classes.max(2) - 1) as f64)
        };
        Self { low, high, colours: (0..classes).map(|class| colour(class).into()).collect() }
    }

    /// Values beyond an end take that end's colour.
    pub fn colour(&self, value: f64) -> Rgb {
        let step = (value - self.low) * self.colours.len() as f64 / (self.high - self.low);
        self.colours[(step as usize).min(self.colours.len() - 1)]
    }

    /// The width of a class, unless the scale is smooth.
    pub fn class_width(&self) -> Option<f64> {
        (self.colours.len() < SMOOTH_STEPS)
            .then(|| (self.high - self.low) / self.colours.len() as f64)
    }
}

fn is_two_sided(low: f64, high: f64) -> bool {
    high.min(-low) > 0.15 * high.max(-low)
}
