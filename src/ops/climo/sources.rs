//! Which files are the inputs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::months::YearMonth;
use super::names::DatedName;
use crate::dataset::did_you_mean;
use crate::io::Files;
use crate::ops::named_files::is_netcdf_name;

/// So many absent months are named.
const MAX_NAMED_MONTHS: usize = 12;

#[derive(Clone, Debug)]
pub struct InputFiles {
    pub directory: PathBuf,
    pub choice: FileChoice,
}

#[derive(Clone, Debug)]
pub enum FileChoice {
    /// As they are typed or, failing that, in the directory.
    Listed(Vec<PathBuf>),
    /// One for each month, by the first of these patterns that fits any.
    Dated(Vec<DatedName>),
    /// All that the directory holds.
    Every,
}

impl InputFiles {
    fn dated(&self, pattern: &DatedName, months: &[YearMonth]) -> Vec<PathBuf> {
        months.iter().map(|&month| self.directory.join(pattern.name(month))).collect()
    }

    /// The files that may be among them, as far as the command line tells.
    pub fn candidates(&self, months: &[YearMonth]) -> Vec<PathBuf> {
        match &self.choice {
            FileChoice::Listed(names) if self.directory == Path::new(".") => names.clone(),
            FileChoice::Listed(names) => {
                names.iter().flat_map(|name| [name.clone(), self.directory.join(name)]).collect()
            }
            FileChoice::Dated(all) => all.iter().flat_map(|it| self.dated(it, months)).collect(),
            FileChoice::Every => Vec::new(),
        }
    }

    pub fn find(&self, months: &[YearMonth], files: &Files) -> Result<Vec<PathBuf>> {
        match &self.choice {
            FileChoice::Listed(names) => {
                let found = |name: &PathBuf| {
                    let inside = self.directory.join(name);
                    if !files.exists(name) && files.exists(&inside) { inside } else { name.clone() }
                };
                Ok(names.iter().map(found).collect())
            }
            FileChoice::Dated(patterns) => self.find_dated(patterns, months, files),
            FileChoice::Every => {
                let names =
                    files.list(&self.directory)?.into_iter().filter(|it| is_netcdf_name(it));
                let paths = Vec::from_iter(names.map(|name| self.directory.join(name)));
                ensure!(!paths.is_empty(), "{} holds no netCDF file", self.directory.display());
                Ok(paths)
            }
        }
    }

    fn find_dated(
        &self,
        patterns: &[DatedName],
        months: &[YearMonth],
        files: &Files,
    ) -> Result<Vec<PathBuf>> {
        let fits = |it: &&DatedName| self.dated(it, months).iter().any(|path| files.exists(path));
        let pattern = patterns.iter().find(fits).unwrap_or(&patterns[0]);
        let paths = self.dated(pattern, months);
        let absent = months.iter().zip(&paths).filter(|(_, path)| !files.exists(path));
        let absent = Vec::from_iter(absent.map(|(&month, _)| month));
        let Some(&first) = absent.first() else { return Ok(paths) };
        let (name, directory) = (pattern.name(first), self.directory.display());
        if absent.len() < months.len() {
            bail!("there is no input for {}: {directory} lacks {name}", spelt(&absent));
        }
        let known = files.list(&self.directory)?;
        let near = did_you_mean(&name, known.iter().filter_map(|name| name.to_str()));
        bail!(
            "{directory} has no {name}, nor any later input; check -c, -m, -h and the years, or give the name of any input to -c{near}"
        )
    }
}

/// Months as a message lists them.
pub(super) fn spelt(months: &[YearMonth]) -> String {
    let named = Vec::from_iter(months.iter().take(MAX_NAMED_MONTHS).map(YearMonth::to_string));
    match months.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
