//! The traditional style: one fact a line, for `grep` and `cut`. Its values are in `table`.

use anyhow::Result;

use super::cells::Cell;
use super::listing::{ListedVariable, Listing};
use super::spelling::PrintDialect;
use super::{TextBuffer, hidden, table};
use crate::dataset::{Attribute, DataType, DimId, Filter, Header, Variable};

pub fn print(listing: &Listing, page: &mut TextBuffer) -> Result<()> {
    let header = &listing.header;
    if listing.options.parts.group_metadata {
        groups(listing, page)?;
    }
    let mut entries: Vec<&ListedVariable> = listing.entries().collect();
    match listing.options.file_order {
        true => entries.sort_by_key(|entry| entry.var),
        false => entries.sort_by_cached_key(|entry| header.variable_path(entry.var)),
    }
    let heading = |page: &mut TextBuffer, entry: &ListedVariable| {
        if listing.variable(entry).group != Header::ROOT {
            page.put(header.variable_path(entry.var) + "\n");
        }
    };
    for entry in entries.iter().filter(|_| listing.options.parts.variable_metadata) {
        heading(page, entry);
        definition(listing, page, entry)?;
    }
    for entry in entries {
        if let Some(cells) = &entry.cells {
            if listing.options.value_format.is_none() {
                heading(page, entry);
            }
            table::print(listing, page, entry, cells)?;
        }
    }
    Ok(())
}

fn groups(listing: &Listing, page: &mut TextBuffer) -> Result<()> {
    let header = &listing.header;
    let records = header.dimensions.iter().filter(|dim| dim.unlimited && dim.group == Header::ROOT);
    for (index, dim) in records.clone().enumerate() {
        page.put(format!(
            "Root record dimension {index}: name = {}, size = {}\n",
            dim.name, dim.len
        ));
    }
    page.put(if records.count() > 0 { "\n" } else { "" });
    let mut groups: Vec<_> = (listing.groups.iter().enumerate())
        .filter(|(_, contents)| !contents.attributes.0.is_empty())
        .map(|(id, contents)| (header.group_path(id), &contents.attributes))
        .collect();
    if !listing.options.file_order {
        groups.sort_by(|a, b| a.0.cmp(&b.0));
    }
    for (path, list) in groups {
        let (title, owner) = match path.as_str() {
            "/" => ("Global".to_owned(), "Global"),
            _ => (format!("Group {path}"), "Group"),
        };
        page.put(format!("{title} attributes:\n"));
        attributes(listing, page, owner, list.iter())?;
    }
    Ok(())
}

fn type_name(ty: DataType) -> String {
    match ty {
        DataType::User(_) => "User-defined".to_owned(),
        _ => format!("NC_{}", ty.name().to_uppercase()),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn definition(listing: &Listing, page: &mut TextBuffer, entry: &ListedVariable) -> Result<()> {
    let variable = listing.variable(entry);
    let (name, ty) = (&variable.name, type_name(variable.ty));
    let answer = |yes| if yes { "yes" } else { "no" };
    let level = hidden::deflate_level(variable);
    page.put(format!(
        "{name}: type {ty}, {}, {}, compressed? {}, chunked? {}, packed? {}\n",
        counted(variable.dims.len(), "dimension"),
        counted(variable.attributes.0.len(), "attribute"),
        answer(level.is_some()),
        answer(variable.storage.chunks.is_some()),
        answer(is_packed(variable)),
    ));
    if let Some(level) = level {
        let with =
            if variable.storage.filters.contains(&Filter::Shuffle) { "with" } else { "without" };
        page.put(format!("{name} compression (Lempel-Ziv {with} shuffling) level = {level}\n"));
    }
    page.put(format!("{name} size (RAM) = {}\n", size(listing, entry)));
    for (axis, &dim) in variable.dims.iter().enumerate() {
        page.put(format!("{name} dimension {axis}: {}\n", dimension(listing, variable, axis, dim)));
    }
    if variable.ty == DataType::String {
        page.put(format!(
            "{name} size (RAM) above is space required for pointers only, \
             full size of strings is unknown until data are read\n"
        ));
    }
    attributes(listing, page, name, variable.attributes.iter().chain(entry.hidden.iter()))
}

/// The bytes of a variable's selected values, with the working.
pub fn size(listing: &Listing, entry: &ListedVariable) -> String {
    let variable = listing.variable(entry);
    let factors: String =
        variable.dims.iter().map(|&dim| format!("{}*", listing.indices[dim].len())).collect();
    let factors = if factors.is_empty() { "1*" } else { &factors };
    let (ty, (count, size)) = (type_name(variable.ty), listing.size(entry));
    format!("{factors}sizeof({ty}) = {count}*{size} = {} bytes", count.saturating_mul(size))
}

/// NCO's rule: a scale or an offset, each one number, and of one type if there are both.
fn is_packed(variable: &Variable) -> bool {
    let found = || variable.attributes.packing_values();
    let Some(first) = found().next() else { return false };
    first.ty().is_numeric() && found().all(|value| value.len() == 1 && value.ty() == first.ty())
}

fn dimension(listing: &Listing, variable: &Variable, axis: usize, dim: DimId) -> String {
    let header = &listing.header;
    let dimension = &header.dimensions[dim];
    let name = match dimension.group == variable.group {
        true => dimension.name.clone(),
        false => header.path_in(dimension.group, &dimension.name),
    };
    let coordinate = listing.coordinates[&(variable.group, dim)].as_ref();
    let ty = coordinate.map(|&(var, _)| format!(" {}", type_name(header.variables[var].ty)));
    let chunk =
        variable.storage.chunks.as_ref().map(|lens| format!(", chunksize = {}", lens[axis]));
    let role = match (coordinate.is_some(), dimension.unlimited) {
        (true, true) => format!("Record coordinate is {name}"),
        (true, false) => format!("Coordinate is {name}"),
        (false, true) => "Record non-coordinate dimension".to_owned(),
        (false, false) => "Non-coordinate dimension".to_owned(),
    };
    let len = listing.indices[dim].len();
    format!("{name}, size = {len}{}{} ({role})", ty.unwrap_or_default(), chunk.unwrap_or_default())
}

/// Prints the attributes and the empty line that ends their owner's paragraph.
fn attributes<'a>(
    listing: &Listing,
    page: &mut TextBuffer,
    owner: &str,
    list: impl Iterator<Item = &'a Attribute>,
) -> Result<()> {
    let spelling = listing.spelling(PrintDialect::TableAttribute);
    for (index, Attribute { name, value }) in list.enumerate() {
        // NCO counts empty text as one character.
        let len = value.len().max(usize::from(value.ty() == DataType::Char));
        let ty = type_name(value.ty());
        page.put(format!("{owner} attribute {index}: {name}, size = {len} {ty}, value = "));
        spelling.join(&mut page.text, Cell::of_attribute(value), ", ")?;
        page.put("\n");
    }
    page.put("\n");
    page.turn()
}
