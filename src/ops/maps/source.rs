//! A grid as the command line gives it.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};

use super::data_grid::{GridHints, grid_in_file};
use super::generated::{TITLE_KEYS, described_grid, named_grid};
use crate::ops::Context;
use crate::ops::request::Request;
use crate::regrid::HorizontalGrid;

#[derive(Clone, Debug)]
pub enum GridSource {
    /// A SCRIP file, a mesh or a data file; if there is no such file, a name such as r360x180.
    Named(PathBuf),
    /// NCO's keys and values, as in `latlon=180,360#lat_typ=uni`.
    Described(Vec<(String, String)>),
}

impl GridSource {
    pub fn load(&self, hints: &GridHints, context: &Context) -> Result<HorizontalGrid> {
        let path = match self {
            Self::Named(path) if context.files.exists(path) => {
                return grid_in_file(path, hints, context);
            }
            Self::Named(path) => path,
            Self::Described(keys) => {
                hints.warn_of_unused_mask("the new grid", context);
                return described_grid(keys).context("cannot make the grid");
            }
        };
        let name = path.to_string_lossy();
        match named_grid(&name) {
            Some(grid) => {
                hints.warn_of_unused_mask(&name, context);
                grid.with_context(|| format!("cannot make the grid {name}"))
            }
            // Opening it tells why it cannot be read.
            None if name.contains(['/', '.']) => grid_in_file(path, hints, context),
            None => bail!(
                "{name} is no file, and no name of a grid such as r360x180, global_0.25 or F80"
            ),
        }
    }

    /// A name is among them, since a file that has it comes first.
    pub fn reads(&self) -> Vec<PathBuf> {
        match self {
            Self::Named(path) => vec![path.clone()],
            Self::Described(_) => Vec::new(),
        }
    }

    /// The same request, with the title that the keys give to a file of this grid.
    pub fn entitled(&self, mut request: Request) -> Request {
        if let Self::Described(keys) = self
            && let Some((_, title)) =
                keys.iter().rfind(|(key, _)| TITLE_KEYS.contains(&key.as_str()))
        {
            request.provenance.added.insert(0, ("title".to_owned(), title.clone()));
        }
        request
    }
}
