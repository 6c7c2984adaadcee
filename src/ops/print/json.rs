//! NCO-JSON.

use anyhow::Result;

use super::TextBuffer;
use super::cells::{Cell, PrintedField};
use super::escape::json_text;
use super::listing::{ListedVariable, Listing};
use super::spelling::PrintDialect;
use crate::dataset::{Attribute, GroupId, Header, TypeClass, UserType};

pub fn print(listing: &Listing, nested: bool, page: &mut TextBuffer) -> Result<()> {
    let mut json = Json { listing, nested, page, depth: 0, first: true };
    json.group(Header::ROOT)?;
    page.put("\n");
    Ok(())
}

struct Json<'a, 'out> {
    listing: &'a Listing,
    nested: bool,
    page: &'a mut TextBuffer<'out>,
    depth: usize,
    /// Whether the innermost open object has no member yet.
    first: bool,
}

impl Json<'_, '_> {
    fn text(&mut self, text: &str) {
        json_text(&mut self.page.text, text.as_bytes());
    }

    fn key(&mut self, name: &str) {
        self.page.put(if std::mem::take(&mut self.first) { "" } else { ",\n" });
        self.page.line(self.depth, "");
        self.text(name);
    }

    fn member(&mut self, name: &str) {
        self.key(name);
        self.page.put(": ");
    }

    fn object(&mut self, members: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.page.put("{\n");
        (self.depth, self.first) = (self.depth + 1, true);
        members(self)?;
        (self.depth, self.first) = (self.depth - 1, false);
        self.page.put("\n");
        self.page.line(self.depth, "}");
        self.page.turn()
    }

    /// A member that is an object with one member for each item, unless there are none.
    fn section<T>(
        &mut self,
        name: &str,
        items: &[T],
        mut member: impl FnMut(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        self.member(name);
        self.object(|json| items.iter().try_for_each(|item| member(json, item)))
    }

    fn group(&mut self, id: GroupId) -> Result<()> {
        let listing = self.listing;
        let (header, contents) = (&listing.header, &listing.groups[id]);
        self.object(|json| {
            json.section("types", &contents.types, |json, &ty| json.user_type(&header.types[ty]))?;
            json.section("dimensions", &contents.dimensions, |json, &dim| {
                json.member(&header.dimensions[dim].name);
                json.page.put(listing.indices[dim].len().to_string());
                Ok(())
            })?;
            json.section("variables", &contents.entries, |json, entry| {
                json.member(&listing.variable(entry).name);
                json.object(|json| json.variable(entry))
            })?;
            json.section("attributes", &contents.attributes.0, Self::attribute)?;
            json.section("groups", &contents.children, |json, &child| {
                json.member(&header.groups[child].name);
                json.group(child)
            })
        })
    }

    fn user_type(&mut self, ty: &UserType) -> Result<()> {
        let listing = self.listing;
        let description = match &ty.class {
            TypeClass::Enum { members, .. } => {
                self.member(&ty.name);
                return self.object(|json| {
                    members.iter().try_for_each(|(name, value)| {
                        json.attribute(&Attribute { name: name.clone(), value: value.clone() })
                    })
                });
            }
            TypeClass::Compound { members, .. } => {
                return self.section(&ty.name, members, |json, member| {
                    json.member(&member.name);
                    json.text(listing.type_name(member.ty));
                    Ok(())
                });
            }
            TypeClass::Vlen { base } => format!("{}(*)", listing.type_name(*base)),
            TypeClass::Opaque { size } => format!("opaque({size})"),
        };
        self.key(&description);
        self.page.put(" : ");
        self.text(&ty.name);
        Ok(())
    }

    fn variable(&mut self, entry: &ListedVariable) -> Result<()> {
        let listing = self.listing;
        let variable = listing.variable(entry);
        if !variable.dims.is_empty() {
            self.member("shape");
            let names = listing.header.dimension_names(entry.var);
            self.array(names.iter().map(|name| Cell::Text(name.as_bytes())).collect())?;
        }
        self.member("type");
        self.text(listing.type_name(variable.ty));
        // NCO shows hidden attributes only beside ordinary ones.
        if listing.options.parts.variable_metadata && !variable.attributes.0.is_empty() {
            let all: Vec<_> = variable.attributes.iter().chain(entry.hidden.iter()).collect();
            self.section("attributes", &all, |json, attribute| json.attribute(attribute))?;
        }
        entry.cells.as_ref().map_or(Ok(()), |cells| self.data(entry, cells))
    }

    fn attribute(&mut self, attribute: &Attribute) -> Result<()> {
        self.member(&attribute.name);
        let cells = Cell::of_attribute(&attribute.value);
        match cells[..] {
            [cell] => self.listing.spelling(PrintDialect::Json).write(&mut self.page.text, cell),
            _ => self.array(cells),
        }
    }

    fn array(&mut self, cells: Vec<Cell>) -> Result<()> {
        self.page.put("[");
        self.listing.spelling(PrintDialect::Json).join(&mut self.page.text, cells, ", ")?;
        self.page.put("]");
        Ok(())
    }

    fn data(&mut self, entry: &ListedVariable, cells: &PrintedField) -> Result<()> {
        self.member("data");
        if cells.elements() == 0 {
            self.page.put("[]");
            return Ok(());
        }
        let spelling = self.listing.data_spelling(PrintDialect::Json);
        let (nested, page) = (self.nested, &mut *self.page);
        let rank = cells.item_shape().len();
        let brackets = if nested { rank } else { rank.min(1) };
        page.put("[".repeat(brackets));
        cells.each_item(|cell, restarted| {
            match restarted {
                None => {}
                Some(axes) if nested && axes > 0 => {
                    page.text.extend(std::iter::repeat_n(b']', axes));
                    page.put(", ");
                    page.text.extend(std::iter::repeat_n(b'[', axes));
                }
                Some(_) => page.put(", "),
            }
            entry.spell(&spelling, &mut page.text, cell)?;
            page.turn()
        })?;
        page.put("]".repeat(brackets));
        Ok(())
    }
}
