//! A file, or a selection from one, whose coordinates can be read.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;

use super::{MissingRule, View};
use crate::dataset::{DataType, DimId, FieldRef, Region, Span, VarId};

/// Enough to read a large coordinate quickly, and few enough to hold several slabs.
const SLAB_ELEMENTS: usize = 1 << 18;

pub trait Source: Sync {
    fn view(&self) -> &View;

    /// As the user wrote it.
    fn path(&self) -> &Path;

    /// How many elements of the dimension are selected.
    fn length(&self, dim: DimId) -> usize;

    /// The selected values of any variable, as they are stored.
    fn field(&self, var: VarId) -> Result<FieldRef>;

    fn shape(&self, var: VarId) -> Vec<usize> {
        self.view().variables[var].dims.iter().map(|&dim| self.length(dim)).collect()
    }

    /// The values of a coordinate or another small numeric variable, unpacked, NaN where missing.
    fn numbers(&self, var: VarId) -> Result<Vec<f64>> {
        Ok(self.view().encoding(var, MissingRule::Markers).numbers(self.field(var)?.read_all()?))
    }

    fn numbers_in(&self, var: VarId, region: &Region) -> Result<Vec<f64>> {
        Ok(self.view().encoding(var, MissingRule::Markers).numbers(self.field(var)?.read(region)?))
    }

    /// Those of an angle or of its bounds in degrees, and of any other coordinate as they are.
    fn degrees(&self, var: VarId) -> Result<Vec<f64>> {
        self.degrees_in(var, &Region::whole(&self.shape(var)))
    }

    fn degrees_in(&self, var: VarId, region: &Region) -> Result<Vec<f64>> {
        let scale = self.view().degrees_in_unit(var);
        Ok(self.numbers_in(var, region)?.into_iter().map(|angle| angle * scale).collect())
    }

    /// Each string, or each row of characters, without its padding. Numbers are spelt out.
    fn texts(&self, var: VarId) -> Result<Vec<String>> {
        texts_of(&self.field(var)?)
    }
}

/// What [`Source::texts`] gives, of any field.
pub fn texts_of(field: &FieldRef) -> Result<Vec<String>> {
    let values = field.read_all()?;
    let text = |bytes: &[u8]| unpadded(bytes).into_owned();
    Ok(match (values.ty(), field.shape()) {
        (DataType::Char, [rows, 0]) => vec![String::new(); *rows],
        (DataType::Char, shape) => {
            values.bytes().chunks(shape.last().map_or(1, |&len| len.max(1))).map(text).collect()
        }
        (ty, _) if ty.is_numeric() => values.to_f64().iter().map(f64::to_string).collect(),
        _ => values.items().iter().map(|item| text(item)).collect(),
    })
}

/// A string or a row of characters, up to its first NUL and without blanks at either end.
pub fn unpadded(bytes: &[u8]) -> Cow<'_, str> {
    let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    String::from_utf8_lossy(bytes[..end].trim_ascii())
}

/// Regions that follow each other along the first axis of a field, which has one, and make it up.
pub(super) fn slabs(field: &FieldRef) -> impl Iterator<Item = Region> + use<> {
    let (whole, len) = (Region::whole(field.shape()), field.shape()[0]);
    let rows = (SLAB_ELEMENTS * len / field.elements().max(1)).max(1);
    let rows = rows.next_multiple_of(field.grain()[0].size);
    (0..len).step_by(rows).map(move |start| whole.with(0, Span::new(start, rows.min(len - start))))
}
