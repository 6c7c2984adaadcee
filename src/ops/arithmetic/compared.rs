//! A copy of a variable that is checked, as it is read, against the same variable of another file.

use std::sync::Arc;

use anyhow::Result;

use crate::cf::{Encoding, MissingRule};
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Values, Variable, Work};
use crate::plan::{self, Gaps, NoticeFlag, Notices};

/// Values agree if they do to single precision.
const TOLERANCE: f64 = 5e-7;

struct Compared {
    stored: FieldRef,
    /// Both sides as doubles with NaN where missing, or as the text that they are.
    values: [FieldRef; 2],
    differs: NoticeFlag,
}

/// The first of two stored fields of one shape. Reading it raises `differs` if their values do.
pub(super) fn compared(sides: [(FieldRef, &Variable); 2], differs: NoticeFlag) -> FieldRef {
    let stored = sides[0].0.clone();
    let values = sides.map(|(field, variable)| {
        if !variable.ty.is_numeric() {
            return field;
        }
        let encoding = Encoding::of(variable, MissingRule::Markers);
        let decoded = plan::decode(field, &encoding, "", &Notices::default());
        decoded.remarked(DataType::Double, Gaps::NAN).field
    });
    Arc::new(Compared { stored, values, differs })
}

impl Field for Compared {
    fn ty(&self) -> DataType {
        self.stored.ty()
    }

    fn shape(&self) -> &[usize] {
        self.stored.shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.values.iter().chain([&self.stored]).collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let (ours, theirs) = (self.values[0].read(region)?, self.values[1].read(region)?);
        let agree = |(a, b): (&f64, &f64)| {
            a == b || (a - b).abs() <= TOLERANCE * a.abs() || (a.is_nan() && b.is_nan())
        };
        self.differs.raise_if(match ours.ty().is_numeric() && theirs.ty().is_numeric() {
            true => !ours.as_slice().iter().zip(theirs.as_slice()).all(agree),
            false => ours != theirs,
        });
        self.stored.read(region)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.values.iter().chain([&self.stored]).for_each(|field| field.cost(region, work));
        work.add(Effort::GatherElements, region.elements());
    }

    fn grain(&self) -> Vec<Cut> {
        self.stored.grain()
    }
}
