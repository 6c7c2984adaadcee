//! The output file: maps and yearly series on the input's coordinates, with CF metadata.

use anyhow::Result;

use super::maps::{MapVariable, Units};
use super::method::EmergenceStatus;
use super::parameters::YearRange;
use super::settings::PREFIX;
use crate::cf::calendar::DateTime;
use crate::cf::time::TimeUnits;
use crate::cf::{Encoding, Marker, MissingRule, Quantity, Reference, Source};
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, FieldRef, Header, InMemory, Number, Storage, Values,
    VarId, Variable,
};
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{Decoded, Gaps, Notices, Output, Store};

const FLOAT_FILL: f64 = 1e20;

pub struct Document<'a> {
    draft: Draft<'a>,
    input: &'a Selection,
    notices: &'a Notices,
    /// The dimensions of a map, and the attributes that place its cells.
    cells: Vec<DimId>,
    placing: Attributes,
    years: Option<DimId>,
}

fn variable(name: &str, ty: DataType, dims: Vec<DimId>, attributes: Attributes) -> Variable {
    Variable {
        group: Header::ROOT,
        name: name.to_owned(),
        ty,
        dims,
        attributes,
        storage: Storage::default(),
    }
}

fn labelled(long_name: &str, quantity: &Quantity) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.set_long_name(long_name);
    quantity.write(&mut attributes);
    attributes
}

impl<'a> Document<'a> {
    /// Starts with whatever locates the cells of `var`, which are its dimensions other than `time`.
    pub fn new(
        request: &'a Request,
        context: &'a Context,
        input: &'a Selection,
        var: VarId,
        time: Option<DimId>,
    ) -> Result<Self> {
        let (header, mut draft) = (input.header(), Draft::new(request, context, input));
        draft.kept_groups.clear();
        for dimension in &mut draft.dimensions {
            (dimension.group, dimension.unlimited) = (Header::ROOT, false);
        }
        draft.groups[Header::ROOT]
            .attributes
            .0
            .retain(|attribute| !attribute.name.starts_with(PREFIX));
        let source = &header.variables[var];
        let cells: Vec<DimId> =
            source.dims.iter().copied().filter(|&dim| Some(dim) != time).collect();

        // Files often leave the places of their stations out of a variable's `coordinates`.
        let (scope, locates) = (input.view(), input.view().locators());
        let is_on_cells =
            |other: VarId| header.variables[other].dims.iter().all(|dim| cells.contains(dim));
        let is_unlisted = |&other: &VarId| {
            let Variable { group, dims, .. } = &header.variables[other];
            locates[other]
                && *group == source.group
                && !dims.is_empty()
                && is_on_cells(other)
                && !request.extraction.no_associated
        };
        let unlisted: Vec<VarId> = (0..locates.len()).filter(is_unlisted).collect();
        let bounds = unlisted.iter().flat_map(|&other| scope.referenced(other, Reference::Bounds));
        let mut copied: Vec<VarId> =
            input.variables.iter().chain(&unlisted).copied().chain(bounds).collect();
        copied.retain(|&other| {
            other != var && header.variables[other].dims.iter().all(|&dim| Some(dim) != time)
        });
        copied.sort();
        copied.dedup();
        for &other in &copied {
            let slot = draft.copy(other)?;
            draft.variable_mut(slot).group = Header::ROOT;
        }

        let mut auxiliary = [scope.referenced(var, Reference::Coordinates), unlisted].concat();
        auxiliary.retain(|&other| copied.contains(&other) && !header.is_coordinate(other));
        auxiliary.sort();
        auxiliary.dedup();
        let names: Vec<&str> =
            auxiliary.iter().map(|&other| header.variables[other].name.as_str()).collect();
        let mut placing = Attributes::default();
        Reference::Coordinates.set(&mut placing, &names.join(" "));
        for reference in [Reference::GridMapping, Reference::CellMeasures] {
            if scope.referenced(var, reference).iter().any(|other| copied.contains(other)) {
                reference
                    .set(&mut placing, &reference.text(&source.attributes).unwrap_or_default());
            }
        }
        Ok(Self { draft, input, notices: &context.notices, cells, placing, years: None })
    }

    pub fn global(&mut self) -> &mut Attributes {
        &mut self.draft.groups[Header::ROOT].attributes
    }

    /// Adds a step for each year, along the input's time dimension and in its `units`.
    pub fn add_years(&mut self, period: YearRange, dim: DimId, mut units: TimeUnits) -> Result<()> {
        let view = self.input.view();
        let mut spelling = view.quantity(view.dated_axis(dim)?.var).text().to_owned();
        // Dates that the input gives as text have no units to follow.
        if TimeUnits::in_calendar(&spelling, units.calendar).ok() != Some(units) {
            spelling = format!("days since {:04}-01-01", period.first);
            units = TimeUnits::in_calendar(&spelling, units.calendar)?;
        }
        self.draft.dimensions[dim].len = period.count();
        let name = self.draft.dimensions[dim].name.clone();
        let ends = self.draft.add_dimension(Dimension {
            group: Header::ROOT,
            name: "year_ends".into(),
            len: 2,
            unlimited: false,
        });
        let first_of = |year, month| units.encode(DateTime::midnight(year, month, 1));
        let middles = period.years().map(|year| first_of(year, 7)).collect::<Result<Vec<_>>>()?;
        let bounds = period
            .years()
            .flat_map(|year| [first_of(year, 1), first_of(year + 1, 1)])
            .collect::<Result<Vec<_>>>()?;

        let bounds_name = format!("{name}_bnds");
        let count = period.count();
        self.draft.transfer(
            variable(
                &name,
                DataType::Double,
                vec![dim],
                Attributes::of_time(&spelling, units.calendar, &bounds_name),
            ),
            InMemory::field(&[count], Values::from_slice(&middles)),
        );
        self.draft.transfer(
            variable(&bounds_name, DataType::Double, vec![dim, ends], Attributes::default()),
            InMemory::field(&[count, 2], Values::from_slice(&bounds)),
        );
        if name != "year" {
            let years = Values::from_slice(&period.years().collect::<Vec<_>>());
            self.draft.transfer(
                variable("year", DataType::Int, vec![dim], labelled("year", &Quantity::default())),
                InMemory::field(&[count], years),
            );
        }
        self.years = Some(dim);
        Ok(())
    }

    pub fn add_map(&mut self, map: &MapVariable, index: &Quantity, values: FieldRef) {
        let year = Quantity { is_difference: true, ..Quantity::in_units("year") };
        let quantity = match map.units {
            Units::None => Quantity::default(),
            Units::Named(units) => Quantity::in_units(units),
            Units::Index => index.clone(),
            Units::IndexDifference => index.difference(),
            Units::IndexPerYear => {
                index.clone().or(Quantity::in_units("1")).difference().times(&year, -1)
            }
        };
        let mut variable =
            variable(map.name, map.ty, self.cells.clone(), labelled(map.long_name, &quantity));
        if map.name == MapVariable::STATUS.name {
            let codes = Values::from_slice(&EmergenceStatus::ALL.map(|status| status as i8));
            variable.attributes.set_categories(codes, "no_data no_emergence upward downward");
        }
        variable.attributes.0.extend(self.placing.0.clone());
        self.add(variable, values);
    }

    /// Adds floats by year, for each cell if `values` has more than that one axis.
    pub fn add_series(
        &mut self,
        name: &str,
        long_name: &str,
        quantity: &Quantity,
        values: FieldRef,
    ) {
        let cells = self.cells.iter().take(values.shape().len() - 1);
        let mut variable = variable(
            name,
            DataType::Float,
            self.years.iter().chain(cells).copied().collect(),
            labelled(long_name, quantity),
        );
        if variable.dims.len() > self.cells.len() {
            variable.attributes.0.extend(self.placing.0.clone());
        }
        let listed = Reference::Coordinates.text(&variable.attributes).unwrap_or_default();
        Reference::Coordinates.set(&mut variable.attributes, format!("year {listed}").trim_end());
        self.add(variable, values);
    }

    /// `values` has NaN where it is missing.
    fn add(&mut self, mut variable: Variable, values: FieldRef) {
        let fill = match variable.ty {
            DataType::Byte => None,
            DataType::Int => variable.ty.default_fill(),
            _ => Some(Number::Float(FLOAT_FILL)),
        };
        if let Some(fill) = fill.and_then(|fill| Values::from_numbers(variable.ty, &[fill])) {
            Marker::Fill.set(&mut variable.attributes, fill);
        }
        let store = Store::new(
            Encoding::of(&variable, MissingRule::Standard),
            &variable.name,
            self.notices,
        );
        self.draft.transfer(variable, store.encode(Decoded { field: values, gaps: Gaps::NAN }));
    }

    pub fn finish(mut self, title: &str, summary: &str) -> Result<Output> {
        self.global().declare_conventions();
        for (name, text) in [("title", title), ("summary", summary)] {
            self.global().set_text(name, text);
        }
        self.draft.finish()
    }
}
