//! Values in the traditional style: a line each with its coordinates, or in the user's format.

use anyhow::{Context, Result, ensure};

use super::TextBuffer;
use super::cells::{Cell, PrintedField};
use super::decimal::push_unsigned;
use super::format::{PrintFormat, SpecifierKind};
use super::listing::{ListedVariable, Listing};
use super::spelling::{PrintDialect, Spelling};
use crate::dataset::{DataType, Indices, Span, Values};

/// Labels are kept for this many positions of an axis, since every row repeats them.
const KEPT_LABELS: usize = 1 << 15;

/// Refuses a format that does not suit every variable, before anything is printed.
pub fn check(listing: &Listing) -> Result<()> {
    let Some(format) = &listing.options.value_format else { return Ok(()) };
    for entry in listing.entries().filter(|entry| entry.cells.is_some()) {
        let (label, ty) = (listing.header.label(entry.var), listing.variable(entry).ty);
        ensure!(
            !matches!(ty, DataType::User(_)),
            "-s cannot print {label}, of a user-defined type"
        );
        let hint = match listing.header.is_coordinate(entry.var) {
            true => " (-C leaves coordinates out)",
            false => "",
        };
        let sample = Values::unfilled(ty, 1);
        let tried = format.write(&mut Vec::new(), &[Cell::at(&sample, 0).argument()]);
        tried.with_context(|| format!("-s does not suit {ty} variable {label}{hint}"))?;
    }
    Ok(())
}

pub fn print(
    listing: &Listing,
    page: &mut TextBuffer,
    entry: &ListedVariable,
    cells: &PrintedField,
) -> Result<()> {
    let fill = entry.fill().filter(|_| !listing.options.no_blank);
    match &listing.options.value_format {
        Some(format) => formatted(page, cells, format, fill)?,
        None => PrintedTable::new(listing, entry, fill)?.print(page, cells)?,
    }
    page.put("\n");
    Ok(())
}

fn formatted(
    page: &mut TextBuffer,
    cells: &PrintedField,
    format: &PrintFormat,
    fill: Option<Cell>,
) -> Result<()> {
    let kind = format.kinds().next();
    let mut write = |cell: Cell| {
        match (fill == Some(cell), kind) {
            (false, _) => format.write(&mut page.text, &[cell.argument()])?,
            (true, None | Some(SpecifierKind::Text)) => page.put("_, "),
            (true, _) => format.write_blank(&mut page.text),
        }
        page.turn()
    };
    match kind {
        Some(SpecifierKind::Text) => cells.each_item(|cell, _| match cell {
            Cell::Text(text) => write(Cell::Text(before_nul(text))),
            _ => write(cell),
        }),
        _ => cells.each(write),
    }?;
    page.put("\n");
    Ok(())
}

fn before_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

struct PrintedTable<'a> {
    listing: &'a Listing,
    spelling: Spelling<'a>,
    entry: &'a ListedVariable,
    name: &'a str,
    is_char: bool,
    fill: Option<Cell<'a>>,
    /// What ends each line.
    ending: String,
    axes: Vec<TableAxis<'a>>,
    /// Whether lines begin with their coordinates.
    labelled: bool,
}

struct TableAxis<'a> {
    name: &'a str,
    indices: &'a Indices,
    /// Elements between neighbours along this axis, in the stored variable.
    stride: usize,
    coordinate: Option<Values>,
    position: usize,
    /// The label of each position so far, then a last one that is overwritten.
    labels: Vec<RowLabel>,
}

#[derive(Default)]
struct RowLabel {
    offset: usize,
    text: Vec<u8>,
}

impl TableAxis<'_> {
    fn index(&self, position: usize) -> usize {
        self.indices.pick(Span::new(position, 1)).next().map_or(0, |(_, run)| run.start)
    }

    fn label(&self) -> &RowLabel {
        &self.labels[self.position.min(KEPT_LABELS)]
    }
}

impl<'a> PrintedTable<'a> {
    fn new(
        listing: &'a Listing,
        entry: &'a ListedVariable,
        fill: Option<Cell<'a>>,
    ) -> Result<Self> {
        let (header, options, variable) =
            (&listing.header, &listing.options, listing.variable(entry));
        let labelled = !options.no_coordinates && !header.is_coordinate(entry.var);
        let shape = header.shape(entry.var);
        let axis = |(axis, &dim): (usize, &usize)| {
            let coordinate = listing.coordinates[&(variable.group, dim)].as_ref();
            let coordinate = coordinate.filter(|_| labelled).map(|(_, field)| field.read_all());
            Ok(TableAxis {
                name: &header.dimensions[dim].name,
                indices: &listing.indices[dim],
                stride: shape[axis + 1..].iter().product(),
                coordinate: coordinate.transpose()?,
                position: 0,
                labels: Vec::new(),
            })
        };
        let units = listing.units(entry).unwrap_or_else(|| "(no units)".to_owned());
        Ok(Self {
            listing,
            spelling: listing.spelling(PrintDialect::TableData),
            entry,
            name: &variable.name,
            is_char: variable.ty == DataType::Char,
            fill: fill.filter(|fill| !matches!(fill, Cell::Text(_) | Cell::Char(_))),
            ending: format!(" {}\n", if options.parts.units { &units } else { "" }),
            axes: variable.dims.iter().enumerate().map(axis).collect::<Result<_>>()?,
            labelled,
        })
    }

    fn print(mut self, page: &mut TextBuffer, cells: &PrintedField) -> Result<()> {
        let walked = cells.item_shape().len();
        cells.each_item(|cell, restarted| {
            match restarted {
                None => (0..self.axes.len()).try_for_each(|axis| self.go(axis, 0))?,
                Some(restarted) => {
                    let moved = walked - 1 - restarted;
                    self.go(moved, self.axes[moved].position + 1)?;
                    (moved + 1..walked).try_for_each(|axis| self.go(axis, 0))?;
                }
            }
            self.line(page, cell)?;
            page.turn()
        })
    }

    /// Moves along an axis, and makes the label there unless it is kept.
    fn go(&mut self, axis: usize, position: usize) -> Result<()> {
        self.axes[axis].position = position;
        if position < self.axes[axis].labels.len().min(KEPT_LABELS) {
            return Ok(());
        }
        let labels = &mut self.axes[axis].labels;
        let spare = if labels.len() > KEPT_LABELS { labels.pop() } else { None };
        let mut text = spare.unwrap_or_default().text;
        text.clear();
        let current = &self.axes[axis];
        let (index, named) = (current.index(position), !self.listing.options.no_names);
        if self.labelled && named {
            self.subscripted(&mut text, current.name, index, None);
        }
        if let Some(coordinate) = &current.coordinate {
            text.extend(named.then_some(b'='));
            self.spelling.write(&mut text, Cell::at(coordinate, position))?;
        }
        if !text.is_empty() {
            text.push(b' ');
        }
        let offset = index * current.stride;
        let labels = &mut self.axes[axis].labels;
        labels.truncate(KEPT_LABELS);
        labels.push(RowLabel { offset, text });
        Ok(())
    }

    /// `name[first]` or `name[first--last]`.
    fn subscripted(&self, out: &mut Vec<u8>, name: &str, first: usize, last: Option<usize>) {
        let fortran = self.listing.options.fortran;
        out.extend_from_slice(name.as_bytes());
        out.push(if fortran { b'(' } else { b'[' });
        push_unsigned(out, first as u64 + u64::from(fortran));
        if let Some(last) = last {
            out.extend(b"--");
            push_unsigned(out, last as u64 + u64::from(fortran));
        }
        out.push(if fortran { b')' } else { b']' });
    }

    fn line(&self, page: &mut TextBuffer, cell: Cell) -> Result<()> {
        let options = &self.listing.options;
        let labels = self.axes.iter().map(TableAxis::label);
        match options.fortran {
            true => labels.clone().rev().for_each(|label| page.put(&label.text)),
            false => labels.clone().for_each(|label| page.put(&label.text)),
        }
        let offset = labels.map(|label| label.offset).sum();
        let row = match cell {
            Cell::Text(row) if self.is_char => Some(row),
            _ => None,
        };
        let named = !options.no_names || (row.is_some() && !self.axes.is_empty());
        match (self.axes.last(), row) {
            _ if !named => {}
            (None, _) => page.put(format!("{} = ", self.name)),
            (Some(axis), row) => {
                // A row of characters runs to its terminator, or else to its end.
                let last = row.map(|row| axis.index(before_nul(row).len().min(row.len() - 1)));
                let last = last.map(|last| offset + last - axis.index(0));
                self.subscripted(&mut page.text, self.name, offset, last);
                page.put("=");
            }
        }
        match row {
            Some(row) => {
                let quote: &[u8] = if row.contains(&0) { b"\"" } else { b"'" };
                page.put([quote, before_nul(row), quote].concat());
            }
            None if self.fill == Some(cell) && self.entry.dates.is_none() => page.put("_"),
            None => self.entry.spell(&self.spelling, &mut page.text, cell)?,
        }
        page.put(if named { &self.ending } else { "\n" });
        Ok(())
    }
}
