//! Exact extremes and codes of 64-bit integers, which doubles would round.
//!
//! Each value becomes a `u64` key that is least for the best value. The missing value's key moves
//! to the very end, and those after it close up, so a gap can never win over a value.

use super::Reduction;
use crate::dataset::{DataType, Number, Values};
use crate::kernel::Statistic;
use crate::plan::Gaps;

const SIGN: u64 = 1 << 63;

pub struct IntegerKeys {
    signed: bool,
    magnitude: bool,
    greatest: bool,
    /// The result's type and missing value, and the key that this would have.
    ty: DataType,
    marker: Number,
    marker_key: u64,
}

impl IntegerKeys {
    pub const GAP: u64 = u64::MAX;

    pub fn for_wide_integers(reduction: &Reduction) -> Option<Self> {
        let (ty, statistic) = (reduction.input.field.ty(), reduction.statistic);
        let picks_values = statistic.is_extreme() || reduction.kind.is_coded();
        if !picks_values || !matches!(ty, DataType::Int64 | DataType::UInt64) {
            return None;
        }
        let signed = ty == DataType::Int64;
        let magnitude = signed && matches!(statistic, Statistic::MinAbs | Statistic::MaxAbs);
        let greatest = matches!(statistic, Statistic::Max | Statistic::MaxAbs);
        // No magnitude reaches the unsigned default fill, so that can mark their gaps.
        let (ty, marker) =
            if magnitude { (DataType::UInt64, None) } else { (ty, reduction.input.gaps.marker) };
        let marker = marker.or(ty.default_fill())?;
        let Number::Int(bits) = marker else { return None };
        let mut keys = Self { signed, magnitude, greatest, ty, marker, marker_key: 0 };
        keys.marker_key = keys.ordered(bits as u64);
        Some(keys)
    }

    /// Its own inverse.
    fn ordered(&self, bits: u64) -> u64 {
        let rising = if self.signed && !self.magnitude { bits ^ SIGN } else { bits };
        if self.greatest { !rising } else { rising }
    }

    pub fn encode(&self, values: Values, gaps: &Gaps) -> Values {
        let mut values = values.into_native();
        let marker = gaps.marker.and_then(|marker| {
            if let Number::Int(bits) = marker { Some(bits as u64) } else { None }
        });
        for word in values.words_mut::<u64>() {
            let bits = if self.magnitude { (*word as i64).unsigned_abs() } else { *word };
            *word = if Some(*word) == marker || self.ordered(bits) == self.marker_key {
                gaps.report(!gaps.declared);
                Self::GAP
            } else {
                self.key(bits)
            };
        }
        values.assume_type(DataType::Double)
    }

    /// The key of a value that is not missing.
    pub fn key(&self, bits: u64) -> u64 {
        let key = self.ordered(bits);
        key - u64::from(key > self.marker_key)
    }

    /// The value that a key stands for.
    pub fn bits(&self, key: u64) -> u64 {
        self.ordered(if key == Self::GAP {
            self.marker_key
        } else {
            key + u64::from(key >= self.marker_key)
        })
    }

    pub fn decode(&self, keys: &[u64]) -> (Values, Gaps) {
        let bits: Vec<u64> = keys.iter().map(|&key| self.bits(key)).collect();
        (Values::from_slice(&bits).assume_type(self.ty), Gaps::marked(self.marker))
    }
}
