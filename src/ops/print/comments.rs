//! What `-D 1` and `-D 2` say about the whole file, in the comments that open CDL and NcML.

use super::listing::Listing;
use crate::dataset::{DataType, FileFormat, Header};

/// The lines that open CDL, whose file is named `stem`.
pub fn of_cdl(listing: &Listing, stem: &str) -> Vec<String> {
    if listing.options.detail == 0 {
        return Vec::new();
    }
    let command = format!("ncgen -k {} -b -o {stem}.nc {stem}.cdl", names(listing.header.format).1);
    let Some(summary) = summary(listing) else { return vec![command] };
    let size = (listing.options.detail > 1).then(|| size(listing));
    let command = format!("Generate binary file with this CDL: {command}");
    [summary].into_iter().chain(size).chain([command]).collect()
}

/// Counts all that the file holds, selected or not. It prints with the global attributes.
pub fn summary(listing: &Listing) -> Option<String> {
    let (header, options) = (&listing.header, &listing.options);
    if options.detail == 0 || !options.parts.group_metadata {
        return None;
    }
    let mut format = format!("NC_FORMAT_{}", names(header.format).0);
    if options.detail > 1 {
        let base = if header.format.is_hdf5() { "NC_HDF5" } else { "NC3" };
        format += &format!(" (representation of extended/underlying filetype NC_FORMATX_{base})");
    }
    let (groups, dimensions) = (header.groups.len() - 1, header.dimensions.len());
    let depth = (0..=groups).map(|group| header.ancestors(group).count() - 1).max().unwrap_or(0);
    let records = header.dimensions.iter().filter(|dimension| dimension.unlimited).count();
    let plain = || header.variables.iter().filter(|it| !matches!(it.ty, DataType::User(_)));
    let (variables, atomic) = (header.variables.len(), plain().count());
    let global = header.groups[Header::ROOT].attributes.0.len();
    let of_groups: usize = header.groups.iter().map(|group| group.attributes.0.len()).sum();
    let of_variables: usize = plain().map(|variable| variable.attributes.0.len()).sum();
    Some(format!(
        "Summary of {}: filetype = {format}, {groups} groups (max. depth = {depth}), \
         {dimensions} dimensions ({} fixed, {records} record), \
         {variables} variables ({atomic} atomic, {} user-defined types), \
         {} attributes ({global} global, {} group, {of_variables} variable)",
        listing.path.display(),
        dimensions - records,
        variables - atomic,
        of_groups + of_variables,
        of_groups - global,
    ))
}

fn size(listing: &Listing) -> String {
    let sizes = listing.entries().map(|entry| listing.size(entry));
    let bytes: u128 = sizes.map(|(count, size)| count as u128 * size as u128).sum();
    let multiple = |(power, prefix): (i32, &str)| {
        let [decimal, binary] =
            [1000_f64, 1024.0].map(|base| (bytes as f64 / base.powi(power)).round());
        format!(" ~ {decimal} {prefix}B, {binary} {prefix}iB")
    };
    format!(
        "Size expected in RAM or uncompressed storage of all data (not metadata), \
         accounting for subsets and hyperslabs, is {bytes} B{}",
        [(1, "k"), (2, "M"), (3, "G")].map(multiple).concat()
    )
}

/// What the netCDF library calls a format, and what ncgen does.
fn names(format: FileFormat) -> (&'static str, &'static str) {
    match format {
        FileFormat::Classic => ("CLASSIC", "classic"),
        FileFormat::Offset64 => ("64BIT_OFFSET", "\"64-bit offset\""),
        FileFormat::Data64 => ("CDF5", "\"64-bit data\""),
        FileFormat::Netcdf4 => ("NETCDF4", "netCDF-4"),
        FileFormat::Netcdf4Classic => ("NETCDF4_CLASSIC", "\"netCDF-4 classic model\""),
    }
}
