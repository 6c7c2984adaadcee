//! CDL, the language of `ncdump` and `ncgen`, in NCO's layout.

use anyhow::Result;

use super::cells::{Cell, PrintedField};
use super::escape::{cdl_name, cdl_text};
use super::listing::{ListedVariable, Listing};
use super::spelling::PrintDialect;
use super::{TextBuffer, comments, traditional};
use crate::dataset::{Attribute, DataType, GroupId, Header, TypeClass, UserType};

pub fn print(listing: &Listing, page: &mut TextBuffer) -> Result<()> {
    let file = listing.path.file_name().unwrap_or_default().to_string_lossy();
    let stem = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
    page.put(format!("netcdf {stem} {{\n"));
    for comment in comments::of_cdl(listing, stem) {
        page.line(1, format!("// {comment}\n"));
    }
    group(listing, page, Header::ROOT, 1)
}

/// Prints a group's sections at `depth`, and its closing brace.
fn group(listing: &Listing, page: &mut TextBuffer, id: GroupId, depth: usize) -> Result<()> {
    let (header, contents) = (&listing.header, &listing.groups[id]);
    if !contents.types.is_empty() {
        page.line(depth, "types:\n");
        for &ty in &contents.types {
            page.line(depth + 1, type_declaration(listing, &header.types[ty]));
        }
        page.put("\n");
    }
    if !contents.dimensions.is_empty() {
        page.line(depth, "dimensions:\n");
    }
    for dim in listing.sorted_dimensions(id) {
        let (name, len) = (cdl_name(&header.dimensions[dim].name), listing.indices[dim].len());
        let unlimited = header.dimensions[dim].unlimited;
        let size = if unlimited { "UNLIMITED".to_owned() } else { len.to_string() };
        page.line(depth + 1, format!("{name} = {size} ;"));
        let current = unlimited.then(|| format!("({len} currently)"));
        let id = (listing.options.detail > 1).then(|| format!("ID = {dim}"));
        end_line(page, " ", [current, id]);
    }
    for (index, entry) in contents.entries.iter().enumerate() {
        if index > 0 || !contents.dimensions.is_empty() {
            page.put("\n");
        }
        if index == 0 {
            page.line(depth, "variables:\n");
        }
        declaration(listing, page, entry, depth + 1)?;
    }
    if !contents.attributes.0.is_empty() {
        let root = id == Header::ROOT;
        page.put("\n");
        page.line(depth, if root { "// global attributes:\n" } else { "// group attributes:\n" });
        for item in contents.attributes.iter() {
            attribute(listing, page, "", item, depth + 1)?;
        }
        page.put(if root { "\n" } else { "" });
    }
    for (index, entry) in contents.entries.iter().enumerate() {
        let Some(cells) = &entry.cells else { continue };
        if index == 0 {
            page.put("\n");
            page.line(depth, "data:\n");
        }
        data(listing, page, entry, cells, depth + 1)?;
    }
    for &child in &contents.children {
        page.line(depth, format!("group: {} {{\n", cdl_name(&header.groups[child].name)));
        group(listing, page, child, depth + 1)?;
    }
    page.line(depth - 1, format!("}} // group {}\n", cdl_name(&header.group_path(id))));
    Ok(())
}

/// Ends a line with a comment of those parts that there are.
fn end_line(
    page: &mut TextBuffer,
    separator: &str,
    parts: impl IntoIterator<Item = Option<String>>,
) {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if !parts.is_empty() {
        page.put(format!(" // {}", parts.join(separator)));
    }
    page.put("\n");
}

fn type_declaration(listing: &Listing, ty: &UserType) -> String {
    let name = cdl_name(&ty.name);
    let type_name = |ty| cdl_name(listing.type_name(ty));
    match &ty.class {
        TypeClass::Enum { base, members } => {
            let members: Vec<String> = (members.iter())
                .filter_map(|(name, value)| {
                    Some(format!("{} = {}", cdl_name(name), value.number(0)?))
                })
                .collect();
            format!("{base} enum {name} {{{}}} ;\n", members.join(", "))
        }
        TypeClass::Opaque { size } => format!("opaque({size}) {name} ;\n"),
        TypeClass::Vlen { base } => format!("{}(*) {name} ;\n", type_name(*base)),
        TypeClass::Compound { members, .. } => {
            let members = members.iter().map(|member| {
                let shape = parenthesised(member.shape.iter().map(usize::to_string));
                format!("{} {}{shape} ; ", type_name(member.ty), cdl_name(&member.name))
            });
            format!("compound {name} {{ {}}} ;\n", members.collect::<String>())
        }
    }
}

fn parenthesised(items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() { String::new() } else { format!("({})", items.join(",")) }
}

fn declaration(
    listing: &Listing,
    page: &mut TextBuffer,
    entry: &ListedVariable,
    depth: usize,
) -> Result<()> {
    let variable = listing.variable(entry);
    let shape = parenthesised(listing.header.dimension_names(entry.var).into_iter().map(cdl_name));
    let ty = cdl_name(listing.type_name(variable.ty));
    page.line(depth, format!("{ty} {}{shape} ;", cdl_name(&variable.name)));
    let detail = listing.options.detail;
    let size = (detail > 0).then(|| format!("RAM size = {}", traditional::size(listing, entry)));
    let earlier = listing.header.variables[..entry.var].iter();
    let id = (detail > 1)
        .then(|| format!("ID = {}", earlier.filter(|it| it.group == variable.group).count()));
    end_line(page, ", ", [size, id]);
    if listing.options.parts.variable_metadata {
        for item in variable.attributes.iter().chain(entry.hidden.iter()) {
            attribute(listing, page, &variable.name, item, depth + 1)?;
        }
    }
    page.turn()
}

fn attribute(
    listing: &Listing,
    page: &mut TextBuffer,
    owner: &str,
    Attribute { name, value }: &Attribute,
    depth: usize,
) -> Result<()> {
    let ty = match value.ty() {
        ty @ (DataType::String | DataType::User(_)) => cdl_name(listing.type_name(ty)) + " ",
        _ => String::new(),
    };
    page.line(depth, format!("{ty}{owner}:{} = ", cdl_name(name)));
    let cells = Cell::of_attribute(value);
    for (index, &cell) in cells.iter().enumerate() {
        page.put(if index > 0 { ", " } else { "" });
        match cell {
            Cell::Text(text) => lines(page, text, depth + 1),
            _ => listing.spelling(PrintDialect::CdlAttribute).write(&mut page.text, cell)?,
        }
        page.put(integer_suffix(value.ty()));
    }
    page.put(if cells.is_empty() { "\"\" ;" } else { " ;" });
    let ty = (listing.options.detail > 0).then(|| listing.type_name(value.ty()).to_owned());
    end_line(page, "", [ty]);
    Ok(())
}

/// Quotes each line of `text` on a line of its own.
fn lines(page: &mut TextBuffer, text: &[u8], depth: usize) {
    let mut lines = text.split_inclusive(|&byte| byte == b'\n');
    cdl_text(&mut page.text, lines.next().unwrap_or_default());
    for line in lines {
        page.put(",\n");
        page.line(depth, "");
        cdl_text(&mut page.text, line);
    }
}

fn integer_suffix(ty: DataType) -> &'static str {
    match ty {
        DataType::Byte => "b",
        DataType::Short => "s",
        DataType::Int64 => "ll",
        DataType::UByte => "ub",
        DataType::UShort => "us",
        DataType::UInt => "ul",
        DataType::UInt64 => "ull",
        _ => "",
    }
}

fn data(
    listing: &Listing,
    page: &mut TextBuffer,
    entry: &ListedVariable,
    cells: &PrintedField,
    depth: usize,
) -> Result<()> {
    let variable = listing.variable(entry);
    let spelling = listing.data_spelling(PrintDialect::CdlData);
    let is_char = variable.ty == DataType::Char;
    let fill = entry.fill().filter(|_| !is_char);
    page.line(depth, format!("{} = ", cdl_name(&variable.name)));
    if variable.dims.len() > 1 {
        page.put("\n");
        page.line(depth, "");
    }
    cells.each_item(|cell, restarted| {
        match restarted {
            None => {}
            Some(0) if !is_char => page.put(", "),
            Some(_) => {
                page.put(", \n");
                page.line(depth, "");
            }
        }
        match cell {
            _ if fill != Some(cell) => entry.spell(&spelling, &mut page.text, cell)?,
            Cell::User(id, _) if matches!(spelling.types[id].class, TypeClass::Vlen { .. }) => {
                page.put("{_}");
            }
            _ => page.put("_"),
        }
        page.turn()
    })?;
    let units = listing.units(entry).filter(|_| listing.options.detail > 0);
    let units = units.map(|units| format!("units=\"{}\"", units.replace('\n', " ")));
    if listing.options.detail == 1 && entry.dates.is_some() {
        page.put(format!("; // {}  ", units.unwrap_or_default()));
        stored_times(listing, page, entry, cells)?;
    } else {
        page.put(" ;");
        end_line(page, "", [units]);
    }
    page.put("\n");
    Ok(())
}

/// Ends a comment with the numbers that were printed as dates.
fn stored_times(
    listing: &Listing,
    page: &mut TextBuffer,
    entry: &ListedVariable,
    cells: &PrintedField,
) -> Result<()> {
    let spelling = listing.data_spelling(PrintDialect::CdlData);
    let plural = if listing.size(entry).0 > 1 { "s" } else { "" };
    page.put(format!("{} value{plural}: ", listing.type_name(listing.variable(entry).ty)));
    cells.each_item(|cell, restarted| {
        page.put(if restarted.is_some() { ", " } else { "" });
        match entry.fill() == Some(cell) {
            true => page.put("_"),
            false => spelling.write(&mut page.text, cell)?,
        }
        page.turn()
    })?;
    page.put("\n");
    Ok(())
}
