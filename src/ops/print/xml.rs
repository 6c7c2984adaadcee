//! NcML, the netCDF markup language.

use anyhow::Result;

use super::cells::{Cell, PrintedField};
use super::escape::xml_text;
use super::listing::{ListedVariable, Listing};
use super::options::XmlOptions;
use super::spelling::PrintDialect;
use super::{TextBuffer, comments};
use crate::dataset::{Attribute, DataType, GroupId, Header, TypeClass, UserType};

const NAMESPACE: &str = "http://www.unidata.ucar.edu/namespaces/netcdf/ncml-2.2";
/// Separates texts that hold the usual separator.
const SPARE_SEPARATOR: &str = "*|*";
/// All that `--hdn` adds in NcML.
const SHOWN_HIDDEN: [&str; 2] = ["_NoFill", "_ChunkSizes"];

pub fn print(listing: &Listing, options: &XmlOptions, page: &mut TextBuffer) -> Result<()> {
    let mut xml = Xml { listing, options, page };
    xml.page.put("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml.open(0, "ncml:netcdf", &[("xmlns:ncml", NAMESPACE)]);
    if options.location {
        xml.property("location", &format!("file:{}", listing.path.display()));
    }
    xml.page.put(">\n");
    if let Some(summary) = comments::summary(listing) {
        // Two hyphens, as a file's name may hold, would end the comment.
        xml.page.line(1, format!("<!-- {} -->\n", summary.replace("--", "- -")));
    }
    xml.group(Header::ROOT, 1)?;
    page.put("</ncml:netcdf>\n");
    Ok(())
}

struct Xml<'a, 'out> {
    listing: &'a Listing,
    options: &'a XmlOptions,
    page: &'a mut TextBuffer<'out>,
}

impl<'a> Xml<'a, '_> {
    /// Starts a tag, and leaves it open for more properties.
    fn open(&mut self, depth: usize, tag: &str, properties: &[(&str, &str)]) {
        self.page.line(depth, format!("<{tag}"));
        properties.iter().for_each(|(name, value)| self.property(name, value));
    }

    fn property(&mut self, name: &str, value: &str) {
        self.page.put(format!(" {name}=\""));
        xml_text(&mut self.page.text, value.as_bytes());
        self.page.put("\"");
    }

    fn group(&mut self, id: GroupId, depth: usize) -> Result<()> {
        let listing = self.listing;
        let (header, contents) = (&listing.header, &listing.groups[id]);
        contents.types.iter().for_each(|&ty| self.user_type(&header.types[ty], depth));
        for dim in listing.sorted_dimensions(id) {
            let (dimension, len) =
                (&header.dimensions[dim], listing.indices[dim].len().to_string());
            self.open(depth, "ncml:dimension", &[("name", &dimension.name), ("length", &len)]);
            self.page.put(if dimension.unlimited { " isUnlimited=\"true\" />\n" } else { " />\n" });
        }
        contents.entries.iter().try_for_each(|entry| self.variable(entry, depth))?;
        contents.attributes.iter().try_for_each(|attribute| self.attribute(attribute, depth))?;
        for &child in &contents.children {
            self.open(depth, "ncml:group", &[("name", &header.groups[child].name)]);
            self.page.put(">\n");
            self.group(child, depth + 1)?;
            self.page.line(depth, "</ncml:group>\n");
        }
        Ok(())
    }

    fn user_type(&mut self, ty: &UserType, depth: usize) {
        let description = match &ty.class {
            TypeClass::Enum { base, members } => {
                let base = enum_name(*base);
                self.open(depth, "ncml:enumTypedef", &[("name", &ty.name), ("type", &base)]);
                self.page.put(" >\n");
                for (name, value) in members {
                    let key: String = value.numbers().map(|key| key.to_string()).collect();
                    self.page.line(depth + 1, format!("<ncml:enum key=\"{key}\">"));
                    xml_text(&mut self.page.text, name.as_bytes());
                    self.page.put("</ncml:enum>\n");
                }
                return self.page.line(depth, "</ncml:enumTypedef>\n");
            }
            TypeClass::Vlen { base } => format!("{}(*)", self.listing.type_name(*base)),
            TypeClass::Opaque { size } => format!("opaque({size})"),
            TypeClass::Compound { .. } => "compound".to_owned(),
        };
        self.open(depth, "type", &[("name", &ty.name), ("value", &description)]);
        self.page.put(" />\n");
    }

    /// NcML has no unsigned types; `_Unsigned` marks them.
    fn type_name(&self, ty: DataType) -> &'a str {
        match ty {
            DataType::UByte => "byte",
            DataType::UShort => "short",
            DataType::UInt => "int",
            DataType::Int64 | DataType::UInt64 => "long",
            DataType::String => "String",
            _ => self.listing.type_name(ty),
        }
    }

    fn variable(&mut self, entry: &ListedVariable, depth: usize) -> Result<()> {
        let listing = self.listing;
        let variable = listing.variable(entry);
        let mut shape = listing.header.dimension_names(entry.var);
        self.open(depth, "ncml:variable", &[("name", &variable.name)]);
        let class = match variable.ty {
            DataType::User(id) => Some(&listing.header.types[id].class),
            _ => None,
        };
        match class {
            Some(TypeClass::Enum { base, .. }) => self.property("type", &enum_name(*base)),
            Some(TypeClass::Vlen { .. }) => shape.push("*"),
            _ => {}
        }
        self.property(
            if class.is_some() { "typedef" } else { "type" },
            self.type_name(variable.ty),
        );
        self.property("shape", &shape.join(" "));
        let parts = listing.options.parts;
        // NCO writes the closing tag below even after it has closed the element here.
        self.page.put(if parts.data || parts.variable_metadata { ">\n" } else { " />\n" });
        if parts.variable_metadata {
            let hidden = entry.hidden.iter().filter(|item| SHOWN_HIDDEN.contains(&&*item.name));
            for attribute in variable.attributes.iter().chain(hidden) {
                self.attribute(attribute, depth + 1)?;
            }
            if is_unsigned(variable.ty) {
                self.page.line(depth + 1, "<ncml:attribute name=\"_Unsigned\" value=\"true\" />\n");
            }
        }
        if let Some(cells) = &entry.cells {
            self.data(entry, cells, depth + 1)?;
        }
        self.page.line(depth, "</ncml:variable>\n");
        self.page.turn()
    }

    /// Declares the separator of `len` values of a type where NcML needs that, and returns it.
    fn separator(&mut self, ty: DataType, len: usize, clashes: bool) -> &'a str {
        let separator = match is_text(ty) {
            true if clashes => SPARE_SEPARATOR,
            true => &self.options.text_separator,
            false => &self.options.number_separator,
        };
        if ty == DataType::String || (len > 1 && (is_text(ty) || separator != " ")) {
            self.property("separator", separator);
        }
        separator
    }

    fn clashes(&self, cell: Cell) -> bool {
        let separator = self.options.text_separator.as_bytes();
        let holds = |text: &[u8]| text.windows(separator.len().max(1)).any(|at| at == separator);
        matches!(cell, Cell::Text(text) if holds(text))
    }

    fn attribute(&mut self, Attribute { name, value }: &Attribute, depth: usize) -> Result<()> {
        self.open(depth, "ncml:attribute", &[("name", name)]);
        if !is_text(value.ty()) {
            self.property("type", self.type_name(value.ty()));
        }
        if is_unsigned(value.ty()) {
            self.property("isUnsigned", "true");
        }
        let cells = Cell::of_attribute(value);
        let clashes = cells.iter().any(|&cell| self.clashes(cell));
        let separator = match self.separator(value.ty(), value.len(), clashes) {
            // An array of variable length begins with its own comma.
            _ if self.is_ragged(value.ty()) => "",
            separator => separator,
        };
        self.page.put(" value=\"");
        self.listing.spelling(PrintDialect::Xml).join(
            &mut self.page.text,
            cells,
            &escaped(separator),
        )?;
        self.page.put("\" />\n");
        Ok(())
    }

    fn is_ragged(&self, ty: DataType) -> bool {
        let types = &self.listing.header.types;
        matches!(ty, DataType::User(id) if matches!(types[id].class, TypeClass::Vlen { .. }))
    }

    fn data(&mut self, entry: &ListedVariable, cells: &PrintedField, depth: usize) -> Result<()> {
        let ty = self.listing.variable(entry).ty;
        let mut clashes = false;
        if is_text(ty) {
            cells.each_item(|cell, _| {
                clashes |= self.clashes(cell);
                Ok(())
            })?;
        }
        self.open(depth, "ncml:values", &[]);
        let shown = if entry.dates.is_some() { DataType::String } else { ty };
        let separator = escaped(self.separator(shown, cells.elements(), clashes));
        let (spelling, page) = (self.listing.data_spelling(PrintDialect::Xml), &mut *self.page);
        page.put(">");
        cells.each_item(|cell, restarted| {
            if restarted.is_some() {
                page.put(&separator);
            }
            entry.spell(&spelling, &mut page.text, cell)?;
            page.turn()
        })?;
        page.put("</ncml:values>\n");
        Ok(())
    }
}

fn escaped(separator: &str) -> String {
    let mut text = Vec::new();
    xml_text(&mut text, separator.as_bytes());
    String::from_utf8_lossy(&text).into_owned()
}

fn enum_name(base: DataType) -> String {
    format!("enum{}", base.nominal_size())
}

fn is_text(ty: DataType) -> bool {
    matches!(ty, DataType::Char | DataType::String)
}

fn is_unsigned(ty: DataType) -> bool {
    ty.is_integer() && ty.unsigned() == ty
}
