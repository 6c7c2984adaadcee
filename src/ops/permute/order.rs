//! The order and direction of each variable's dimensions, and which is then the record dimension.

use anyhow::{Result, bail};

use crate::dataset::{DimId, Dimension, FieldRef, VarId};
use crate::ops::arithmetic::{dimensions_named, transposed};
use crate::ops::selection::Selection;
use crate::plan::{self, Notices};

pub struct DimensionOrder<'a> {
    input: &'a Selection,
    /// Each dimension's place in the list that was typed.
    places: Vec<Option<usize>>,
    reversed: Vec<bool>,
    /// Each record dimension that no longer comes first, with the dimension that does.
    successions: Vec<(DimId, DimId)>,
}

impl<'a> DimensionOrder<'a> {
    /// `names` start with a minus sign where they are reversed.
    pub fn new(input: &'a Selection, names: &[String], notices: &Notices) -> Result<Self> {
        let header = input.header();
        let count = header.dimensions.len();
        let mut order = Self {
            input,
            places: vec![None; count],
            reversed: vec![false; count],
            successions: Vec::new(),
        };
        let mut unknown = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let dims = dimensions_named(header, name.strip_prefix('-').unwrap_or(name));
            for dim in
                dims.map_err(|cause| unknown.push(format!("-a: {cause}"))).unwrap_or_default()
            {
                order.places[dim].get_or_insert(place);
                order.reversed[dim] |= name.starts_with('-');
            }
        }
        // Scripts give one order for files of several ranks.
        match unknown.first() {
            Some(cause) if unknown.len() == names.len() => {
                bail!("{}: {cause}", input.dataset.path.display())
            }
            _ => unknown.into_iter().for_each(|cause| notices.warn(cause)),
        }

        let mut successions: Vec<(DimId, DimId)> = Vec::new();
        for &var in &input.variables {
            let dims = &header.variables[var].dims;
            if let Some(&old) = dims.first().filter(|&&dim| header.dimensions[dim].unlimited) {
                successions.push((old, dims[order.axes(var)[0]]));
            }
        }
        successions.retain(|(old, new)| old != new);
        successions.sort_by_key(|&(old, new)| (old, order.places[new]));
        successions.dedup_by_key(|&mut (old, _)| old);
        Ok(Self { successions, ..order })
    }

    /// Hands each record dimension's part on. With `keeps_old` it stays unlimited as well.
    pub fn settle_records(&self, dimensions: &mut [Dimension], keeps_old: bool) {
        for &(old, _) in &self.successions {
            // A fixed dimension cannot be empty.
            dimensions[old].unlimited = keeps_old || dimensions[old].len == 0;
        }
        self.successions.iter().for_each(|&(_, new)| dimensions[new].unlimited = true);
    }

    /// The variable's dimensions in the output.
    pub fn dims(&self, var: VarId) -> Vec<DimId> {
        self.axes(var)
            .into_iter()
            .map(|axis| self.input.header().variables[var].dims[axis])
            .collect()
    }

    /// A field in the shape of `var`, as the output has it.
    pub fn apply(&self, var: VarId, field: FieldRef) -> FieldRef {
        let (dims, axes) = (&self.input.header().variables[var].dims, self.axes(var));
        let reversed: Vec<usize> =
            (0..dims.len()).filter(|&axis| self.reversed[dims[axis]]).collect();
        transposed(plan::reverse(field, &reversed), &axes)
    }

    /// The listed dimensions change places among themselves. A new record dimension then trades
    /// places with whichever is first.
    fn axes(&self, var: VarId) -> Vec<usize> {
        let dims = &self.input.header().variables[var].dims;
        let listed: Vec<usize> =
            (0..dims.len()).filter(|&axis| self.places[dims[axis]].is_some()).collect();
        let mut sorted = listed.clone();
        sorted.sort_by_key(|&axis| self.places[dims[axis]]);
        let mut axes: Vec<usize> = (0..dims.len()).collect();
        listed.into_iter().zip(sorted).for_each(|(to, from)| axes[to] = from);
        let is_new_record =
            |&axis: &usize| self.successions.iter().any(|&(_, new)| new == dims[axis]);
        if let Some(record) = axes.iter().position(is_new_record) {
            axes.swap(0, record);
        }
        axes
    }
}
