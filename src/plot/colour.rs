//! Colours, and the fills of cells.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rgb(pub [u8; 3]);

pub const BLACK: Rgb = Rgb([0; 3]);
pub const WHITE: Rgb = Rgb([0xff; 3]);
/// No scale holds this colour.
pub const GREY: Rgb = Rgb([0xc4; 3]);
pub const HATCHING: Rgb = Rgb([0x9a; 3]);

impl Rgb {
    /// Whether white stands out from it better than black.
    pub fn is_dark(self) -> bool {
        let [red, green, blue] = self.0.map(f64::from);
        0.3 * red + 0.59 * green + 0.11 * blue < 85.0
    }
}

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
            Self::Hatched if (column + row) % 10 < 2 => HATCHING,
            Self::Hatched => WHITE,
        }
    }

    /// The colour of most of it.
    pub fn ground(self) -> Rgb {
        match self {
            Self::Solid(colour) => colour,
            Self::Hatched => WHITE,
        }
    }
}

/// The `number`th of a set of colours that are easy to tell apart.
pub fn distinct(number: usize) -> Rgb {
    colorous::CATEGORY10[number % DISTINCT_COLOURS].into()
}

pub const DISTINCT_COLOURS: usize = colorous::CATEGORY10.len();
