//! Interpolation between two fields whose values are no plain numbers: directions, codes and dates.

use std::sync::Arc;

use anyhow::Result;

use super::{Decoded, Gaps};
use crate::cf::ValueKind;
use crate::cf::angle::{Resultant, in_convention, shorter_turn};
use crate::cf::calendar::Instant;
use crate::dataset::{
    Cut, DataType, Effort, Element, Field, FieldRef, Number, Region, Values, Work,
};
use crate::with_element;

struct Blended {
    kind: ValueKind,
    weights: [f64; 2],
    operands: [Decoded; 2],
    ty: DataType,
    gap: Number,
}

/// The fields have one shape, and the `weights` sum to 1. A gap in either gives a gap.
pub fn blend(kind: ValueKind, weights: [f64; 2], operands: [Decoded; 2]) -> Decoded {
    // Doubles would round the flags of 64-bit integers.
    let ty = match operands[0].field.ty() {
        ty @ (DataType::Int64 | DataType::UInt64) if kind.is_coded() => ty,
        _ => DataType::Double,
    };
    let gap = ty.default_fill().filter(|_| ty.is_integer()).unwrap_or(Number::Float(f64::NAN));
    Decoded {
        field: Arc::new(Blended { kind, weights, operands, ty, gap }),
        gaps: Gaps::marked(gap),
    }
}

/// Of two values that are not missing.
pub(super) fn between(
    kind: ValueKind,
    weights: [f64; 2],
    left: Number,
    right: Number,
) -> Option<Number> {
    let ([p, q], a, b) = (weights, left.to_f64(), right.to_f64());
    let bits = |number: Number, weight: f64| match number {
        _ if weight == 0.0 => 0,
        Number::Int(bits) => bits,
        Number::Float(value) => value as i128,
    };
    Some(match kind {
        ValueKind::Plain => Number::Float(a * p + b * q),
        ValueKind::Direction { turn } => {
            let mut sum = Resultant::default();
            sum.add(a, p, turn);
            sum.add(b, q, turn);
            Number::Float(sum.direction(turn)?)
        }
        ValueKind::Longitude { turn } if (b - a).abs() <= turn / 2.0 => {
            Number::Float(a * p + b * q)
        }
        ValueKind::Longitude { turn } => {
            Number::Float(in_convention(a + q * shorter_turn(b - a, turn), a.min(b), turn))
        }
        ValueKind::Category if p > q || (p == q && bits(left, p) <= bits(right, q)) => left,
        ValueKind::Category => right,
        ValueKind::Bits => Number::Int(bits(left, p) | bits(right, q)),
        ValueKind::Date(units) => {
            let (from, to) = (units.instant(a).ok()?.0, units.instant(b).ok()?.0);
            Number::Float(units.value(Instant(from + ((to - from) as f64 * q) as i128)).ok()?)
        }
    })
}

impl Field for Blended {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        self.operands[0].field.shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.operands.iter().map(|operand| &operand.field).collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let [left, right] = &self.operands;
        let (ours, theirs) = (left.field.read(region)?, right.field.read(region)?);
        let present = |number: Number, gaps: &Gaps| {
            Some(number).filter(|number| !number.is_nan() && Some(*number) != gaps.marker)
        };
        let results = ours.numbers().zip(theirs.numbers()).map(|(a, b)| {
            present(a, &left.gaps)
                .zip(present(b, &right.gaps))
                .and_then(|(a, b)| between(self.kind, self.weights, a, b))
        });
        let mut values = Values::unfilled(self.ty, ours.len());
        with_element!(self.ty, T => {
            let gap = T::from_number(self.gap).unwrap_or_default();
            for (value, result) in values.as_mut_slice::<T>().iter_mut().zip(results) {
                *value = result.and_then(T::from_number).unwrap_or(gap);
            }
        }, else ());
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.operands.iter().for_each(|operand| operand.field.cost(region, work));
        work.add(Effort::ScalarSteps, 4 * region.elements());
        work.hold(3 * region.elements() * self.ty.nominal_size());
    }

    fn grain(&self) -> Vec<Cut> {
        Cut::coarser(&self.operands[0].field.grain(), &self.operands[1].field.grain())
    }
}
