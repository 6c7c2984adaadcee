//! Values in other units, or counted from another origin.

use crate::cf::time::TimeUnits;
use crate::dataset::DataType;
use crate::plan::Decoded;

/// A change of the numbers that leaves what they mean.
#[derive(Clone, Copy)]
pub enum Rescaling {
    /// A factor, and then an offset.
    Units(f64, f64),
    /// Added to times.
    Shift(f64),
    Rebase {
        from: TimeUnits,
        to: TimeUnits,
    },
}

impl Rescaling {
    pub fn of(self, value: f64) -> f64 {
        match self {
            Self::Units(scale, offset) => value * scale + offset,
            Self::Shift(offset) => value + offset,
            Self::Rebase { from, to } => from.rebase(value, &to).unwrap_or(f64::NAN),
        }
    }

    pub fn apply(self, values: &Decoded) -> Decoded {
        match self {
            // On its own, this loop vectorises.
            Self::Units(scale, offset) => values.map(move |value| value * scale + offset),
            _ => values.map(move |value| self.of(value)),
        }
    }

    /// The type that holds values of type `ty` after the change. Times keep theirs if they can.
    pub fn holder(self, ty: DataType) -> DataType {
        match self {
            Self::Units(..) if ty.size() < Some(4) => DataType::Float,
            Self::Units(..) if ty.is_integer() => DataType::Double,
            _ => ty,
        }
    }
}
