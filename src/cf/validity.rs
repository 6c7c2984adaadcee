//! Whether a valid range is still true, judged by the values that it excludes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// More distinct values than this are measurements, not codes.
const MAX_CODES: usize = 16;
/// The share of measurements that a sound range may exclude.
const MAX_EXCLUDED: f64 = 0.01;

/// The values read of one variable, markers aside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    values: u64,
    pub excluded: u64,
    is_float: bool,
    /// The bits of the first excluded values that differ, up to one more than [`MAX_CODES`].
    distinct: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RangeVerdict {
    /// It excludes nothing, or only codes.
    Sound,
    /// It excludes a few measurements, which are missing.
    Outliers,
    /// It excludes every value.
    Stale,
    /// It excludes this share of the values, and may be right or stale.
    Doubtful(f64),
}

impl Census {
    pub fn new(values: u64, is_float: bool) -> Self {
        Self { values, is_float, ..Self::default() }
    }

    /// Notes that a stored value is among the excluded.
    pub fn note(&mut self, value: f64) {
        if !self.is_saturated() {
            self.distinct.insert(value.to_bits());
        }
    }

    /// Whether further values would change no verdict.
    pub fn is_saturated(&self) -> bool {
        self.distinct.len() > MAX_CODES
    }

    pub fn add(&mut self, other: &Self) {
        (self.values, self.excluded) = (self.values + other.values, self.excluded + other.excluded);
        self.is_float |= other.is_float;
        other.distinct.iter().for_each(|&bits| self.note(f64::from_bits(bits)));
    }

    pub fn verdict(&self) -> RangeVerdict {
        let share = self.excluded as f64 / self.values as f64;
        if self.distinct.len() <= if self.is_float { 1 } else { MAX_CODES } {
            RangeVerdict::Sound
        } else if self.excluded == self.values {
            RangeVerdict::Stale
        } else if self.is_saturated() && share > MAX_EXCLUDED {
            RangeVerdict::Doubtful(share)
        } else {
            RangeVerdict::Outliers
        }
    }
}
