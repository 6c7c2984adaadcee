//! The arithmetic of quantization: each algorithm moves a number to one with fewer set bits.

use std::f64::consts::LOG2_10;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

/// How to keep a number of significant digits or bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuantizeAlgorithm {
    /// Rounds to the coarsest power of two that keeps the digits of this very value.
    #[default]
    GranularBitRound,

    /// Rounds to a number of bits.
    BitRound,

    /// The rest keep the bits that the digits need at worst, and round, clear or set the others.
    BitGroomRound,
    BitShave,
    BitSet,
    /// Clears and sets them by turns, so that means stay unbiased (Zender 2016).
    BitGroom,
}

/// Each algorithm's name in metadata, then its other spellings and its number for `--baa`.
const NAMES: [(QuantizeAlgorithm, &str, &[&str]); 6] = [
    (
        QuantizeAlgorithm::GranularBitRound,
        "granular_bitround",
        &["gbr", "granularbr", "granular", "4"],
    ),
    (QuantizeAlgorithm::BitRound, "bitround", &["btr", "8"]),
    (QuantizeAlgorithm::BitGroomRound, "bitgroomround", &["bgr", "5"]),
    (QuantizeAlgorithm::BitShave, "bitshave", &["shv", "shave", "1"]),
    (QuantizeAlgorithm::BitSet, "bitset", &["set", "2"]),
    (QuantizeAlgorithm::BitGroom, "bitgroom", &["btg", "0"]),
];

impl FromStr for QuantizeAlgorithm {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        let typed = plain(text);
        match NAMES
            .iter()
            .find(|(_, name, others)| plain(name) == typed || others.contains(&typed.as_str()))
        {
            Some(&(algorithm, ..)) => Ok(algorithm),
            None => bail!("ncops has the algorithms gbr, btr, btg, bgr, shv and set"),
        }
    }
}

impl QuantizeAlgorithm {
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(algorithm, ..)| *algorithm == self).map_or("", |(_, name, _)| name)
    }

    /// Whether the precision is in bits rather than decimal digits.
    pub fn counts_bits(self) -> bool {
        self == Self::BitRound
    }

    /// The explicit bits of the significand that `precision` needs at worst.
    pub fn bits(self, precision: u32) -> u32 {
        if self.counts_bits() {
            precision
        } else {
            (f64::from(precision) * LOG2_10).ceil() as u32 + 1
        }
    }

    /// Quantizes a finite, non-zero `value` of a type with `width` explicit bits, which is the
    /// element at `position` of its variable.
    pub fn apply(self, value: f64, precision: u32, width: u32, position: usize) -> f64 {
        const WIDTH: u32 = f64::MANTISSA_DIGITS - 1;
        let kept = match self {
            Self::GranularBitRound => {
                let digits = value.abs().log10().floor() + 1.0;
                let quantum = ((digits - f64::from(precision)) * LOG2_10).floor() as i32;
                (libm::ilogb(value) - quantum).max(0) as u32
            }
            _ => self.bits(precision),
        };
        if kept >= width {
            return value;
        }
        let bits = value.to_bits();
        let dropped = (1_u64 << (WIDTH - kept)) - 1;
        let half = dropped / 2 + 1;
        let shaved = bits & !dropped;
        let set = shaved | (dropped >> (WIDTH - width) << (WIDTH - width));
        f64::from_bits(match self {
            Self::GranularBitRound | Self::BitRound | Self::BitGroomRound => {
                (bits + half) & !dropped
            }

            Self::BitShave => shaved,
            Self::BitGroom if position.is_multiple_of(2) => shaved,
            Self::BitSet | Self::BitGroom => set,
        })
    }
}

/// Rounds to a multiple of a power of two that keeps `places` decimal places, which may be negative.
pub fn to_decimal_places(value: f64, places: i32) -> f64 {
    let exponent = (f64::from(places).abs() * LOG2_10).ceil() as i32 * places.signum();
    libm::ldexp(libm::ldexp(value, exponent).round_ties_even(), -exponent)
}
