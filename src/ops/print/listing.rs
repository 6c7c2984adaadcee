//! What is to be printed, gathered by group for every style to walk.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::cells::{Cell, PrintedField};
use super::dates::Dates;
use super::hidden;
use super::options::{PrintOptions, Style};
use super::spelling::{PrintDialect, Spelling};
use crate::cf::{Marker, Source, View};
use crate::dataset::{
    Attributes, DataType, DimId, Effort, FieldRef, GroupId, Header, Indices, Region, TypeId,
    Values, VarId, Variable, Work,
};
use crate::ops::Context;
use crate::ops::selection::Selection;

pub struct Listing {
    pub path: PathBuf,
    pub header: Arc<Header>,
    pub options: PrintOptions,
    pub view: View,
    /// For each dimension of the header.
    pub indices: Vec<Indices>,
    /// For each group of the header.
    pub groups: Vec<GroupListing>,
    /// For the traditional style: each dimension's coordinate, as seen from a group.
    pub coordinates: HashMap<(GroupId, DimId), Option<(VarId, FieldRef)>>,
}

/// What is shown of one group.
#[derive(Default)]
pub struct GroupListing {
    pub types: Vec<TypeId>,
    /// In the file's order.
    pub dimensions: Vec<DimId>,
    /// By name.
    pub entries: Vec<ListedVariable>,
    pub attributes: Attributes,
    /// In the file's order.
    pub children: Vec<GroupId>,
}

/// A variable to print.
pub struct ListedVariable {
    pub var: VarId,
    /// What `--hdn` adds to its attributes.
    pub hidden: Attributes,
    /// `None` unless data is printed.
    pub cells: Option<PrintedField>,
    pub dates: Option<Dates>,
    fill: Option<Values>,
}

impl ListedVariable {
    pub fn fill(&self) -> Option<Cell<'_>> {
        self.fill.as_ref().and_then(|fill| Cell::all(fill).next())
    }

    /// Spells a value, as a date if `--cal` applies to it. A missing date is empty.
    pub fn spell(&self, spelling: &Spelling, out: &mut Vec<u8>, cell: Cell) -> Result<()> {
        let Some((dates, number)) = self.dates.as_ref().zip(cell.number()) else {
            return spelling.write(out, cell);
        };
        match dates.text(number.to_f64()) {
            _ if self.fill() == Some(cell) => spelling.write(out, Cell::Text(b"")),
            Some(date) => spelling.write(out, Cell::Text(date.as_bytes())),
            None => spelling.write(out, cell),
        }
    }
}

impl Listing {
    pub fn new(selection: &Selection, options: PrintOptions, context: &Context) -> Result<Self> {
        let mut listing = Self {
            path: selection.dataset.path.clone(),
            header: selection.dataset.header.clone(),
            options,
            view: View::new(selection.dataset.header.clone()),
            indices: (0..selection.header().dimensions.len())
                .map(|dim| selection.indices(dim).clone())
                .collect(),
            groups: selection
                .dataset
                .header
                .groups
                .iter()
                .map(|_| GroupListing::default())
                .collect(),
            coordinates: HashMap::new(),
        };
        listing.add_groups(selection)?;
        listing.add_variables(selection, context)?;
        Ok(listing)
    }

    fn shows_hidden(&self) -> bool {
        self.options.hidden && self.header.format.is_hdf5()
    }

    fn add_groups(&mut self, selection: &Selection) -> Result<()> {
        let header = selection.header();
        let mut used = vec![self.options.all_dimensions; header.dimensions.len()];
        let mut shown = vec![false; header.groups.len()];
        let variables = || selection.variables.iter().map(|&var| &header.variables[var]);
        variables().flat_map(|variable| &variable.dims).for_each(|&dim| used[dim] = true);
        let chosen = variables().map(|variable| variable.group).chain(selection.groups.clone());
        for group in chosen.chain([Header::ROOT]).flat_map(|group| header.ancestors(group)) {
            shown[group] = true;
        }
        for (id, group) in header.groups.iter().enumerate().filter(|&(id, _)| shown[id]) {
            if let Some(parent) = group.parent {
                self.groups[parent].children.push(id);
            }
            if self.options.parts.group_metadata {
                self.groups[id].attributes = group.attributes.clone();
            }
        }
        let takes_hidden = match self.options.style {
            Style::Cdl | Style::CdlThenTraditional | Style::Json { .. } => true,
            Style::Traditional => !header.groups[Header::ROOT].attributes.0.is_empty(),
            Style::Xml(_) => false,
        };
        if self.options.parts.group_metadata && self.shows_hidden() && takes_hidden {
            let hidden = hidden::of_file(header.format, selection.dataset.provenance()?);
            self.groups[Header::ROOT].attributes.0.extend(hidden.0);
        }
        for (id, dimension) in header.dimensions.iter().enumerate().filter(|&(id, _)| used[id]) {
            self.groups[dimension.group].dimensions.push(id);
        }
        for (id, ty) in header.types.iter().enumerate() {
            self.groups[ty.group].types.push(id);
        }
        Ok(())
    }

    fn add_variables(&mut self, selection: &Selection, context: &Context) -> Result<()> {
        let header = selection.header();
        let (options, scope) = (&self.options, selection.view());
        // NCO's traditional style reads the units, and so the dates, only if it prints them.
        let dates =
            options.dates.filter(|_| options.parts.units || options.style != Style::Traditional);
        let mut dates = dates
            .map_or(Ok(HashMap::new()), |style| Dates::find(scope, &selection.variables, style))?;
        let has_table = matches!(options.style, Style::Traditional | Style::CdlThenTraditional);
        let mut chosen = selection.variables.clone();
        chosen.sort_by_key(|&var| &header.variables[var].name);
        for var in chosen {
            let variable = &header.variables[var];
            let plain_style = has_table || options.style == Style::Cdl;
            if matches!(variable.ty, DataType::User(_)) && plain_style && !options.user_types {
                let label = header.label(var);
                context.notices.warn(format!("{label} has a user-defined type; --udt prints it"));
                continue;
            }
            for &dim in variable.dims.iter().filter(|_| has_table) {
                if let Slot::Vacant(slot) = self.coordinates.entry((variable.group, dim)) {
                    let found = scope.coordinate(variable.group, dim);
                    let found = found.map(|var| selection.field(var).map(|field| (var, field)));
                    slot.insert(found.transpose()?);
                }
            }
            let field = options.parts.data.then(|| selection.field(var)).transpose()?;
            let entry = ListedVariable {
                var,
                hidden: match self.shows_hidden() {
                    true => hidden::of_variable(variable),
                    false => Attributes::default(),
                },
                cells: field.map(PrintedField::new),
                dates: dates.remove(&var),
                fill: fill_value(variable),
            };
            self.groups[variable.group].entries.push(entry);
        }
        Ok(())
    }

    pub fn entries(&self) -> impl Iterator<Item = &ListedVariable> {
        self.groups.iter().flat_map(|contents| &contents.entries)
    }

    pub fn variable(&self, entry: &ListedVariable) -> &Variable {
        &self.header.variables[entry.var]
    }

    /// The units of a variable or, for bounds, of their coordinate.
    pub fn units(&self, entry: &ListedVariable) -> Option<String> {
        let units = (self.variable(entry).attributes.stored_units())
            .or_else(|| self.view.attributes(self.view.bounded(entry.var)).stored_units())
            .filter(|units| units.ty() == DataType::Char);
        units.and_then(Values::as_text).filter(|units| !units.is_empty())
    }

    /// How many values of a variable are selected, and the bytes that each takes in memory.
    pub fn size(&self, entry: &ListedVariable) -> (usize, usize) {
        let variable = self.variable(entry);
        let count = variable.dims.iter().map(|&dim| self.indices[dim].len()).product();
        (count, variable.ty.size().unwrap_or(size_of::<usize>()))
    }

    /// A group's dimensions in the order of their names.
    pub fn sorted_dimensions(&self, group: GroupId) -> Vec<DimId> {
        let mut dimensions = self.groups[group].dimensions.clone();
        dimensions.sort_by_key(|&dim| &self.header.dimensions[dim].name);
        dimensions
    }

    /// A type's name in CDL, before escaping.
    pub fn type_name(&self, ty: DataType) -> &str {
        match ty {
            DataType::User(id) => &self.header.types[id].name,
            _ => ty.name(),
        }
    }

    /// The spelling of attributes, which `--fmt_val` does not change.
    pub fn spelling(&self, dialect: PrintDialect) -> Spelling<'_> {
        Spelling { dialect, types: &self.header.types, floats: None }
    }

    pub fn data_spelling(&self, dialect: PrintDialect) -> Spelling<'_> {
        Spelling { floats: self.options.float_format.as_ref(), ..self.spelling(dialect) }
    }

    pub fn work(&self) -> Work {
        let mut work = Work::default();
        for (entry, cells) in
            self.entries().filter_map(|entry| Some((entry, entry.cells.as_ref()?)))
        {
            cells.cost(Effort::PrintElements, &mut work);
            let variable = self.variable(entry);
            for &dim in &variable.dims {
                if let Some(Some((_, field))) = self.coordinates.get(&(variable.group, dim)) {
                    field.cost(&Region::whole(field.shape()), &mut work);
                }
            }
        }
        work
    }
}

/// `_FillValue` in the variable's own type. Printing knows no other mark of missing data.
fn fill_value(variable: &Variable) -> Option<Values> {
    let fill = Marker::Fill.get(&variable.attributes)?;
    match fill.ty() == variable.ty {
        true => Some(fill.clone()),
        false => Values::from_numbers(variable.ty, &[fill.number(0)?]),
    }
}
