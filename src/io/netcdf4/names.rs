//! The HDF5 datasets that netCDF's variables and dimensions are stored as.

use std::collections::HashMap;

use anyhow::Result;

use crate::dataset::{DimId, Header, VarId};
use crate::io::library::Handle;
use crate::io::stored::NOT_A_COORDINATE;

pub struct LinkNames {
    /// The name of each variable's dataset within its group.
    pub variables: Vec<String>,
    /// The variable whose dataset is also each dimension's scale.
    pub scales: Vec<Option<VarId>>,
}

impl LinkNames {
    pub fn of(header: &Header) -> Self {
        let dimensions = header.dimensions.iter().enumerate();
        let by_name: HashMap<_, DimId> = dimensions
            .map(|(dim, dimension)| ((dimension.group, dimension.name.as_str()), dim))
            .collect();
        let mut links = Self { variables: Vec::new(), scales: vec![None; header.dimensions.len()] };
        for (var, variable) in header.variables.iter().enumerate() {
            let prefix = match by_name.get(&(variable.group, variable.name.as_str())) {
                Some(&dim) if variable.dims.first() == Some(&dim) => {
                    links.scales[dim] = Some(var);
                    ""
                }
                Some(_) => NOT_A_COORDINATE,
                None => "",
            };
            links.variables.push(format!("{prefix}{}", variable.name));
        }
        links
    }
}

/// The path of a variable's dataset in an existing file, whatever history its name has.
pub fn dataset_path(file: &Handle, header: &Header, var: VarId) -> Result<String> {
    let variable = &header.variables[var];
    let marked = header.path_in(variable.group, &format!("{NOT_A_COORDINATE}{}", variable.name));
    Ok(if file.has(&marked)? { marked } else { header.variable_path(var) })
}
