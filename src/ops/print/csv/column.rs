//! One column of a table, and its values as text.

use anyhow::Result;

use crate::cf::calendar::IsoPrecision;
use crate::cf::time::{TimeUnits, is_time_units};
use crate::cf::{Marker, MissingRule, Source, unpadded};
use crate::dataset::{
    DataType, DimId, Effort, FieldRef, InMemory, Indices, Region, Span, Values, VarId, Work,
};
use crate::kernel::Statistic;
use crate::ops::Context;
use crate::ops::pieces::InputPiece;
use crate::ops::print::cells::{Cell, PrintedField};
use crate::ops::print::decimal::{push_signed, push_unsigned};
use crate::ops::selection::Selection;
use crate::plan::{Decoded, Reduction, Store, decode, in_parts, reduce};
use crate::with_element;

/// About the longest that a number or a date is.
const FIELD_BYTES: usize = 24;

pub struct CsvColumn {
    pub name: String,
    /// The table's axis for each of its own.
    pub axes: Vec<usize>,
    content: CsvContent,
    /// A pass over values that have a valid range, since a stale one must be known before any row.
    trial: Option<FieldRef>,
}

enum CsvContent {
    /// With the number of the first element.
    Indices(Indices, usize),
    Numbers(Decoded, Option<(TimeUnits, IsoPrecision)>),
    /// With the text that stands for none.
    Text(FieldRef, String),
}

/// The fields of a column in one block of rows, end to end.
pub struct CsvFields {
    text: Vec<u8>,
    /// Where each begins, and where the last ends.
    edges: Vec<usize>,
}

impl CsvFields {
    pub fn get(&self, at: usize) -> &[u8] {
        &self.text[self.edges[at]..self.edges[at + 1]]
    }

    fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.text);
        self.edges.push(self.text.len());
    }
}

impl CsvColumn {
    pub fn of_indices(input: &Selection, dim: DimId, axis: usize, fortran: bool) -> Self {
        Self {
            name: input.header().dimensions[dim].name.clone(),
            axes: vec![axis],
            content: CsvContent::Indices(input.indices(dim).clone(), fortran.into()),
            trial: None,
        }
    }

    pub fn of_variable(
        piece: &InputPiece,
        var: VarId,
        axes: Vec<usize>,
        rule: MissingRule,
        context: &Context,
    ) -> Result<Self> {
        let (view, field, notices) = (piece.input.view(), piece.field(var)?, &context.notices);
        let name = view.label(var);
        if !field.ty().is_numeric() {
            let fill = Marker::Fill.get(view.attributes(var)).and_then(Values::as_text);
            let text = CsvContent::Text(field, fill.unwrap_or_default());
            let content = text_dates(&piece.input, var)?.unwrap_or(text);
            return Ok(Self { name, axes, content, trial: None });
        }
        let encoding = view.encoding(var, rule);
        let values = decode(field, &encoding, &name, notices);
        let is_judged = rule == MissingRule::Standard && encoding.valid.is_some();
        let trial = (is_judged && values.field.elements() > 0).then(|| {
            let all = Reduction::new(values.clone(), (0..axes.len()).collect(), Statistic::Count);
            reduce(&name, all, Store::floats(DataType::Double))
        });
        let units = is_time_units(view.quantity(var).text()).then(|| view.time_units(var));
        let warn =
            |cause| notices.warn(format!("{name} is given as numbers, not dates: {cause:#}"));
        let dates = units.and_then(|units| units.map_err(warn).ok());
        let content = CsvContent::Numbers(values, dates.map(|units| (units, IsoPrecision::Day)));
        Ok(Self { name, axes, content, trial })
    }

    pub fn is_index(&self) -> bool {
        matches!(self.content, CsvContent::Indices(..))
    }

    fn field(&self) -> Option<&FieldRef> {
        match &self.content {
            CsvContent::Indices(..) => None,
            CsvContent::Numbers(Decoded { field, .. }, _) | CsvContent::Text(field, _) => {
                Some(field)
            }
        }
    }

    /// What a plan must compute before the rows are written.
    pub fn fields(&self) -> impl Iterator<Item = &FieldRef> {
        self.field().into_iter().chain(&self.trial)
    }

    /// About the most bytes of one field's text.
    pub fn width(&self) -> usize {
        self.characters().unwrap_or(0).max(FIELD_BYTES)
    }

    /// The length of each string, where they are rows of characters.
    fn characters(&self) -> Option<usize> {
        self.field()?.shape().get(self.axes.len()).copied()
    }

    /// Its own elements in a block of rows.
    fn region(&self, rows: &Region) -> Region {
        let characters = self.characters().map(|len| Span::new(0, len));
        self.axes.iter().map(|&axis| rows[axis]).chain(characters).collect()
    }

    /// Prepares for blocks like the `first`, of which so many `columns` are read in turn.
    pub fn expect_blocks(&mut self, first: &Region, columns: usize) {
        let first = self.region(first);
        if let CsvContent::Numbers(Decoded { field, .. }, _) = &mut self.content {
            *field = in_parts(&self.name, field.clone(), &first, columns);
        }
    }

    pub fn cost(&self, rows: &Region, work: &mut Work) {
        self.field().inspect(|field| field.cost(&self.region(rows), work));
        work.add(Effort::PrintElements, self.axes.iter().map(|&axis| rows[axis].len).product());
    }

    /// Reads any dates, to find the precision that spells them all.
    pub fn survey_dates(&mut self) -> Result<()> {
        let CsvContent::Numbers(values, Some((units, precision))) = &mut self.content else {
            return Ok(());
        };
        let marker = values.gaps.marker.map(|marker| marker.to_f64());
        PrintedField::new(values.field.clone()).each(|cell| {
            let value = cell.number().map(|it| it.to_f64()).filter(|&it| Some(it) != marker);
            if let Some(date) = value.and_then(|value| units.decode(value).ok()) {
                *precision = IsoPrecision::of(date).max(*precision);
            }
            Ok(())
        })
    }

    /// The text of its own elements in a block of rows.
    pub fn spell(&self, rows: &Region) -> Result<CsvFields> {
        let region = self.region(rows);
        let count: usize = self.axes.iter().map(|&axis| rows[axis].len).product();
        let mut edges = Vec::with_capacity(count + 1);
        edges.push(0);
        let mut fields = CsvFields { text: Vec::with_capacity(count * self.width()), edges };
        match &self.content {
            CsvContent::Indices(indices, first) => {
                for index in indices.pick(region[0]).flat_map(|(_, run)| run.indices()) {
                    fields.push(|out| push_unsigned(out, (index + first) as u64));
                }
            }
            CsvContent::Numbers(Decoded { field, gaps }, dates) => {
                let values = field.read(&region)?.into_native();
                with_element!(values.ty(), T => {
                    let test = gaps.test::<T>();
                    for &value in values.as_slice::<T>() {
                        fields.push(|out| if !test(value).0 { push_value(out, value.into(), dates) });
                    }
                }, else unreachable!("only numbers are decoded"));
            }
            CsvContent::Text(..) if region.elements() == 0 => fields.edges.resize(count + 1, 0),
            CsvContent::Text(field, fill) => {
                let values = field.read(&region)?;
                let mut push = |bytes: &[u8]| {
                    let text = unpadded(bytes);
                    fields.push(|out| match values.ty() {
                        DataType::Char => push_text(out, text.trim_end_matches(&**fill)),
                        _ => push_text(out, if text == *fill { "" } else { &text }),
                    });
                };
                match values.ty() {
                    DataType::Char => values.bytes().chunks(values.len() / count).for_each(push),
                    _ => values.items().iter().for_each(|item| push(item)),
                }
            }
        }
        Ok(fields)
    }
}

/// A time axis that a model writes as text in a format of its own, if all of it can be read.
fn text_dates(input: &Selection, var: VarId) -> Result<Option<CsvContent>> {
    let axis = input.view().time_of(var).filter(|(_, axis)| axis.var == var);
    let Some(units) = axis.and_then(|(_, axis)| axis.units().ok()) else { return Ok(None) };
    let times: Result<Vec<f64>> =
        input.texts(var)?.iter().map(|it| units.encode_text(it)).collect();
    Ok(times.ok().map(|times| {
        let field = InMemory::field(&[times.len()], Values::from_slice(&times));
        CsvContent::Numbers(Decoded::complete(field), Some((units, IsoPrecision::Day)))
    }))
}

/// A float takes the fewest digits that read back to it. A time that is no date stays a number.
#[inline]
fn push_value(out: &mut Vec<u8>, cell: Cell, dates: &Option<(TimeUnits, IsoPrecision)>) {
    if let Some((units, precision)) = dates
        && let Some(date) = cell.number().and_then(|value| units.decode(value.to_f64()).ok())
    {
        return precision.write(out, date);
    }
    match cell {
        Cell::Signed(value) => push_signed(out, value),
        Cell::Unsigned(value) => push_unsigned(out, value),
        Cell::Single(value) => out.extend_from_slice(zmij::Buffer::new().format(value).as_bytes()),
        Cell::Double(value) => out.extend_from_slice(zmij::Buffer::new().format(value).as_bytes()),
        Cell::Char(_) | Cell::Text(_) | Cell::User(..) => unreachable!("only numbers are decoded"),
    }
}

/// A spreadsheet would run text that starts like a formula, in quotes or not.
pub fn push_text(out: &mut Vec<u8>, text: &str) {
    if text.starts_with(['=', '+', '-', '@']) {
        out.push(b'\'');
    }
    out.extend_from_slice(text.as_bytes());
}
