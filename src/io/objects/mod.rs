//! Bytes by key, wherever a Zarr store lies: in a directory, a zip archive, a set of references, or
//! on a server.

mod directory;
mod references;
mod server;
mod zip;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
pub use directory::DirectoryObjects;
pub use references::References;
pub use server::{KnownObjects, ServerObjects};
pub use zip::ZipObjects;

use super::bytes::Bytes;
use super::remote::Part;

/// A key has `/` between its parts, and none of them leads upwards.
pub trait Objects: Send + Sync {
    /// `None` if there is no such object. `first` is what will be read first: all, or a shard's index.
    fn get(&self, key: &str, first: Part) -> Result<Option<Arc<dyn Bytes>>>;

    /// The size of an object that will be read whole, which is noted as wanted. It is `guess` where
    /// only a server could tell.
    fn foresee(&self, key: &str, guess: usize, limit: usize) -> Result<Option<u64>>;

    /// The names just below `prefix`, which is empty or ends in `/`, that have keys below them.
    /// `None` if there is no way to list them.
    fn children(&self, prefix: &str) -> Result<Option<Vec<String>>>;

    fn is_remote(&self) -> bool;

    /// Whether part of an object can be read as cheaply as a part of a file.
    fn reads_parts(&self) -> bool;

    /// Whether its documents are at hand, so that consolidated copies, which may be stale, gain nothing.
    fn has_documents_at_hand(&self) -> bool {
        !self.is_remote()
    }
}

/// [`Objects::children`] among the keys of `all`.
fn children_among<T>(all: &BTreeMap<Box<str>, T>, prefix: &str) -> Vec<String> {
    use std::ops::Bound::{Included, Unbounded};
    let (mut names, mut from) = (Vec::new(), prefix.to_owned());
    while let Some((key, _)) = all.range::<str, _>((Included(&*from), Unbounded)).next()
        && let Some(rest) = key.strip_prefix(prefix)
    {
        // `0` is the character after `/`, so this passes over all that is below the name.
        from = match rest.split_once('/') {
            Some((name, _)) => {
                names.push(name.to_owned());
                format!("{prefix}{name}0")
            }
            None => format!("{key}\0"),
        };
    }
    names
}
