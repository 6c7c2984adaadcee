//! Which of a file's variables hold data.

use anyhow::{Context, Result, ensure};

use crate::cf::View;
use crate::dataset::{Header, VarId};
use crate::ops::extraction::Extraction;
use crate::plan::Notices;

/// The numeric variables that `-v` names or, without it, the data of the highest rank.
pub fn data_variables(
    header: &View,
    extraction: &Extraction,
    notices: &Notices,
) -> Result<Vec<VarId>> {
    let alone = Extraction { no_associated: true, all_coordinates: false, ..extraction.clone() };
    let (mut vars, _) = alone.resolve(header, notices)?;
    vars.retain(|&var| header.variables[var].ty.is_numeric());
    if extraction.variables.is_empty() || extraction.exclude {
        let describes = header.descriptors();
        vars.retain(|&var| !describes[var]);
        let highest = vars.iter().map(|&var| header.variables[var].dims.len()).max();
        vars.retain(|&var| Some(header.variables[var].dims.len()) == highest);
    }
    Ok(vars)
}

/// The one candidate, or a message that says how to choose.
pub fn only_variable(header: &Header, candidates: &[VarId]) -> Result<VarId> {
    let first = *candidates.first().context("there is no numeric data variable")?;
    let mut names: Vec<_> = candidates.iter().take(20).map(|&var| header.label(var)).collect();
    names.extend((candidates.len() > names.len()).then(|| "...".to_owned()));
    ensure!(
        candidates.len() == 1,
        "several variables could be meant ({}); choose one, as in -v {}",
        names.join(", "),
        names[0]
    );
    Ok(first)
}
