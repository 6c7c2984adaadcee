//! `_FillValue`: its type, and the missing data that must follow when it changes.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::dataset::{Attributes, Cut, DataType, Effort, Field, FieldRef, Region, Values, Work};
use crate::simd::vectorised;
use crate::with_element;

pub const FILL_VALUE: &str = "_FillValue";

/// `value` as the fill of a variable of type `ty`. netCDF wants one value, of that very type.
pub fn as_fill(value: &Values, ty: DataType) -> Result<Values> {
    let mut holder = Attributes::default();
    holder.set(FILL_VALUE, value.clone());
    let converted = match value.as_text() {
        _ if value.ty() == ty => Some(value.clone()),
        Some(text) if ty == DataType::String => Some(Values::from_items(ty, vec![text.into()])),
        _ => Values::from_numbers(ty, &holder.numbers(FILL_VALUE)),
    };
    match converted {
        Some(fill) if ty == DataType::Char && fill.is_empty() => Ok(Values::text("\0")),
        Some(fill) if !fill.is_empty() => {
            ensure!(fill.len() == 1, "{FILL_VALUE} must be one value, not {}", fill.len());
            Ok(fill)
        }
        _ => bail!("type {ty} cannot hold the {FILL_VALUE} {value:?}"),
    }
}

/// One change of fill, with both values in the variable's type.
#[derive(Clone)]
pub struct Refill {
    pub old: Values,
    pub new: Values,
}

impl Refill {
    /// `field` with the new fill wherever it has the old.
    pub fn applied_to(self, field: FieldRef) -> FieldRef {
        Arc::new(Refilled { field, refill: self })
    }
}

struct Refilled {
    field: FieldRef,
    refill: Refill,
}

impl Field for Refilled {
    fn ty(&self) -> DataType {
        self.field.ty()
    }

    fn shape(&self) -> &[usize] {
        self.field.shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.field]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let Refill { old, new } = &self.refill;
        let mut values = self.field.read(region)?.into_native();
        with_element!(self.ty(),
            T => replace(values.as_mut_slice::<T>(), &old.as_slice()[0], &new.as_slice()[0]),
            else if self.ty() == DataType::Char {
                replace(values.bytes_mut(), &old.bytes()[0], &new.bytes()[0]);
            } else {
                let mut items = values.items().to_vec();
                replace(&mut items, &old.items()[0], &new.items()[0]);
                values = Values::from_items(self.ty(), items);
            }
        );
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.field.cost(region, work);
        work.add(Effort::PassBytes, 2 * region.elements() * self.ty().nominal_size());
    }

    fn grain(&self) -> Vec<Cut> {
        self.field.grain()
    }
}

/// An old value that is NaN stands for every NaN.
fn replace<T: PartialOrd + Clone>(values: &mut [T], old: &T, new: &T) {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    let any_nan = is_nan(old);
    vectorised(
        #[inline(always)]
        || {
            for value in values {
                let missing = (*value == *old) | (any_nan & is_nan(value));
                *value = if missing { new.clone() } else { value.clone() };
            }
        },
    );
}
