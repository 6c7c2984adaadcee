//! What names of files mean: `FILE:NAME`, which splits at its last colon, and the endings of netCDF.

use std::path::{Path, PathBuf};

use crate::io::Files;

pub fn named_file(text: &str) -> Option<(PathBuf, &str)> {
    text.rsplit_once(':').map(|(file, name)| (file.into(), name))
}

/// The parts of `FILE[:NAME]`. All of it is the file if there is one of that name.
pub fn file_and_name<'a>(text: &'a str, files: &Files) -> (PathBuf, Option<&'a str>) {
    let split = named_file(text).filter(|_| !files.exists(Path::new(text)));
    split.map_or((text.into(), None), |(path, name)| (path, Some(name)))
}

/// The files that `FILE[:NAME]` may mean.
pub fn possible_files(text: &str) -> Vec<PathBuf> {
    named_file(text).map(|(file, _)| file).into_iter().chain([text.into()]).collect()
}

/// Whether a file of a directory is taken for an input.
pub fn is_netcdf_name(name: &Path) -> bool {
    const EXTENSIONS: [&str; 10] =
        ["nc", "nc3", "nc4", "nc5", "nc6", "nc7", "cdf", "hdf", "he5", "h5"];
    name.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}
