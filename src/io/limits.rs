//! The limits that the formats, and ncops, put on a header.

/// libnetcdf's limits.
pub const MAX_NAME_BYTES: usize = 256;

pub const MAX_AXES: usize = 1024;

/// HDF5's limits.
pub const MAX_HDF5_AXES: usize = 32;

/// Deeper groups are refused, since their readers recurse.
pub const MAX_NESTED_GROUPS: usize = 64;
