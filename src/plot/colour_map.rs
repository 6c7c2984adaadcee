//! The colour maps that `--cmap` names.

use std::str::FromStr;

use anyhow::{Context, Error, Result};
use colorous::Gradient;

use super::colour::Rgb;

/// By matplotlib's names. Maps of greys are left out, as grey marks cells without a value.
const SEQUENTIAL: [(&str, Gradient); 22] = [
    ("viridis", colorous::VIRIDIS),
    ("plasma", colorous::PLASMA),
    ("inferno", colorous::INFERNO),
    ("magma", colorous::MAGMA),
    ("cividis", colorous::CIVIDIS),
    ("turbo", colorous::TURBO),
    ("Blues", colorous::BLUES),
    ("Greens", colorous::GREENS),
    ("Oranges", colorous::ORANGES),
    ("Purples", colorous::PURPLES),
    ("Reds", colorous::REDS),
    ("BuGn", colorous::BLUE_GREEN),
    ("BuPu", colorous::BLUE_PURPLE),
    ("GnBu", colorous::GREEN_BLUE),
    ("OrRd", colorous::ORANGE_RED),
    ("PuBu", colorous::PURPLE_BLUE),
    ("PuRd", colorous::PURPLE_RED),
    ("RdPu", colorous::RED_PURPLE),
    ("YlGn", colorous::YELLOW_GREEN),
    ("YlGnBu", colorous::YELLOW_GREEN_BLUE),
    ("YlOrBr", colorous::YELLOW_ORANGE_BROWN),
    ("YlOrRd", colorous::YELLOW_ORANGE_RED),
];
const DIVERGING: [(&str, Gradient); 7] = [
    ("RdBu", colorous::RED_BLUE),
    ("BrBG", colorous::BROWN_GREEN),
    ("PiYG", colorous::PINK_GREEN),
    ("PRGn", colorous::PURPLE_GREEN),
    ("RdYlBu", colorous::RED_YELLOW_BLUE),
    ("RdYlGn", colorous::RED_YELLOW_GREEN),
    ("Spectral", colorous::SPECTRAL),
];

#[derive(Clone, Copy, Debug)]
pub struct ColourMap {
    gradient: Gradient,
    reversed: bool,
    /// Its middle is pale, and stands for zero.
    pub diverging: bool,
}

impl ColourMap {
    pub const VIRIDIS: Self =
        Self { gradient: colorous::VIRIDIS, reversed: false, diverging: false };
    pub const BRIGHT_TO_DARK: Self = Self { reversed: true, ..Self::VIRIDIS };
    pub const BLUE_TO_RED: Self =
        Self { gradient: colorous::RED_BLUE, reversed: true, diverging: true };

    /// Evenly spaced colours from one end to the other.
    pub fn colours(self, count: usize) -> Vec<Rgb> {
        let last = count.max(2) - 1;
        let colour = |step| {
            self.gradient.eval_rational(if self.reversed { last - step } else { step }, last + 1)
        };
        (0..count).map(|step| colour(step).into()).collect()
    }
}

impl FromStr for ColourMap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.strip_suffix("_r").unwrap_or(text);
        let find = |maps: &[(&str, Gradient)], diverging| {
            let &(_, gradient) = maps.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
            Some(Self { gradient, reversed: name != text, diverging })
        };
        find(&SEQUENTIAL, false).or(find(&DIVERGING, true)).with_context(|| {
            let names: Vec<_> = SEQUENTIAL.iter().chain(&DIVERGING).map(|map| map.0).collect();
            format!("the colour maps are {}; _r after a name reverses it", names.join(", "))
        })
    }
}
