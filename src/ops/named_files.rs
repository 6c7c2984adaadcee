//! What names of files mean: `FILE:NAME`, which splits at its last colon, and the endings of netCDF.

use std::path::{Path, PathBuf};

use crate::io::{Files, is_url};

pub fn named_file(text: &str) -> Option<(PathBuf, &str)> {
    // The colons of a URL's scheme, login and port come before its path.
    let path = text.match_indices('/').nth(2).map_or(text.len(), |(slash, _)| slash);
    let least = if is_url(text.as_ref()) { path } else { 0 };
    text.rsplit_once(':')
        .filter(|(file, _)| file.len() >= least)
        .map(|(file, name)| (file.into(), name))
}

/// The parts of `FILE[:NAME]`. All of it is the file if there is one of that name.
pub fn file_and_name<'a>(text: &'a str, files: &Files) -> (PathBuf, Option<&'a str>) {
    let split = named_file(text).filter(|_| is_url(text.as_ref()) || !files.exists(text.as_ref()));
    split.map_or((text.into(), None), |(path, name)| (path, Some(name)))
}

/// The files that `FILE[:NAME]` may mean.
pub fn possible_files(text: &str) -> Vec<PathBuf> {
    named_file(text).map(|(file, _)| file).into_iter().chain([text.into()]).collect()
}

/// Whether a file of a directory is taken for an input.
pub fn is_netcdf_name(name: &Path) -> bool {
    const EXTENSIONS: [&str; 11] =
        ["nc", "nc3", "nc4", "nc5", "nc6", "nc7", "cdf", "hdf", "he5", "h5", "zarr"];
    name.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}
