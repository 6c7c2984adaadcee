//! The dimensions that `-a` names.

use crate::dataset::{DimId, Header, did_you_mean};

/// The dimensions of that name, in any group, or the one at that full path.
pub fn dimensions_named(header: &Header, name: &str) -> Result<Vec<DimId>, String> {
    let is_named = |&dim: &DimId| header.is_dimension_named(dim, name);
    let found: Vec<DimId> = (0..header.dimensions.len()).filter(is_named).collect();
    let near = || did_you_mean(name, header.dimensions.iter().map(|dimension| &dimension.name));
    if found.is_empty() {
        Err(format!("there is no dimension {name}{}", near()))
    } else {
        Ok(found)
    }
}
