//! netCDF-4 files: which reader serves each variable, and new and amended outputs.

mod amend;
mod names;
mod open;
mod output;
mod rename;

pub use amend::{amend, fits_in_place};
pub use names::{DIMENSION_ONLY, NOT_A_COORDINATE};
pub use open::{Layout, Stored, Unwritten, check_sizes, open};
pub use output::{create, header_bytes};

/// Deeper groups are refused, since their readers recurse.
pub const MOST_NESTED_GROUPS: usize = 64;
