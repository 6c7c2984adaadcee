//! The record variables of a classic header.

use crate::dataset::{Header, VarId};

pub fn is_record(header: &Header, var: VarId) -> bool {
    header.variables[var].dims.first().is_some_and(|&dim| header.dimensions[dim].unlimited)
}

pub fn records(header: &Header) -> usize {
    header.dimensions.iter().find(|dim| dim.unlimited).map_or(0, |dim| dim.len)
}

/// The variables in the order of their data: those without records first.
pub fn in_file_order(header: &Header) -> Vec<VarId> {
    let mut order: Vec<VarId> = (0..header.variables.len()).collect();
    order.sort_by_key(|&var| is_record(header, var));
    order
}
