//! The one answer to which variable dates the records along a dimension.

use anyhow::{Context, Result, anyhow};

use super::{TimeUnits, is_time_units};
use crate::cf::calendar::Calendar;
use crate::cf::models::{fms, mpas, wrf};
use crate::cf::{Reference, Role, View};
use crate::dataset::{Attributes, DataType, DimId, VarId};

#[derive(Clone, Debug)]
pub struct TimeAxis {
    pub dim: DimId,
    /// Numbers in `units`, or dates as text.
    pub var: VarId,
    /// Where the calendar is unknown these only put records in order.
    pub(super) units: TimeUnits,
    /// Why the calendar is unknown.
    pub(super) fault: Option<String>,
    pub(super) ends: Option<Ends>,
    /// Whether the dates are those on which forecasts began, which repeat by design.
    pub(super) is_reference: bool,
}

/// Where each record starts and ends.
#[derive(Clone, Copy, Debug)]
pub(super) enum Ends {
    Bounds(VarId),
    Climatology(VarId),
    Apart([VarId; 2]),
}

/// The claims to be a dimension's time, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TimeEvidence {
    StandardName,
    Axis,
    Coordinate,
    Text,
    Listed,
    Unlisted,
    ReferenceTime,
}

impl TimeAxis {
    /// Fails if the calendar is unknown.
    pub fn units(&self) -> Result<TimeUnits> {
        self.fault.as_ref().map_or(Ok(self.units), |fault| Err(anyhow!("{fault}")))
    }

    pub fn is_climatological(&self) -> bool {
        matches!(self.ends, Some(Ends::Climatology(_)))
    }

    /// The variables that place the records.
    pub fn variables(&self) -> Vec<VarId> {
        let mut all = vec![self.var];
        match self.ends {
            Some(Ends::Bounds(var) | Ends::Climatology(var)) => all.push(var),
            Some(Ends::Apart(pair)) => all.extend(pair),
            None => {}
        }
        all
    }
}

impl Attributes {
    /// Whether the variable is marked as time, in any of the ways that CF allows.
    pub fn is_time(&self) -> bool {
        self.units().is_some_and(|units| is_time_units(&units))
            || self.says("axis", "T")
            || self.says("standard_name", "time")
    }

    /// The calendar's name as the file spells it.
    pub fn calendar_name(&self) -> Option<String> {
        self.word("calendar").or_else(|| fms::calendar(self))
    }

    /// Those of a new time coordinate. `units` are spelt as they are to be written.
    pub fn of_time(units: &str, calendar: Calendar, bounds: &str) -> Self {
        let mut attributes = Self::default();
        attributes.set_text("standard_name", "time");
        attributes.set_text("axis", "T");
        attributes.set_units(units);
        attributes.set_text("calendar", &calendar.to_string());
        Reference::Bounds.set(&mut attributes, bounds);
        attributes
    }

    /// States on bounds the units and calendar of their coordinate.
    pub fn inherit_time_units(&mut self, coordinate: &Self) {
        let inherited = coordinate.iter().filter(|it| ["units", "calendar"].contains(&&*it.name));
        inherited.for_each(|it| self.set(&it.name, it.value.clone()));
    }

    /// Whether both state the same units and calendar, be those readable or not.
    pub fn has_time_labels_of(&self, other: &Self) -> bool {
        (self.units(), self.calendar_name()) == (other.units(), other.calendar_name())
            && self.get("month_lengths") == other.get("month_lengths")
    }
}

impl View {
    pub fn time_axis(&self, dim: DimId) -> Option<&TimeAxis> {
        let find = || (0..self.dimensions.len()).map(|dim| self.find_time_axis(dim)).collect();
        self.time_axes.get_or_init(find)[dim].as_ref()
    }

    /// A variable's time axis, and its place among that variable's dimensions.
    pub fn time_of(&self, var: VarId) -> Option<(usize, &TimeAxis)> {
        let dims = self.variables[var].dims.iter().enumerate();
        let axes = dims.filter_map(|(at, &dim)| Some((at, self.time_axis(dim)?)));
        axes.min_by_key(|(_, axis)| self.claim(axis.var, axis.dim))
    }

    /// The time axis of `dim`, or why it has no dates.
    pub fn dated_axis(&self, dim: DimId) -> Result<&TimeAxis> {
        let name = &self.dimensions[dim].name;
        let undated = || match self.own_coordinate(dim).map(|var| self.time_units(var)) {
            Some(Err(cause)) => cause,
            _ => anyhow!("it has no coordinate"),
        };
        let axis = self.time_axis(dim).ok_or_else(undated);
        axis.and_then(|axis| axis.units().map(|_| axis))
            .with_context(|| format!("{name} has no dates"))
    }

    /// Whether a dimension is time, with dates or without.
    pub fn is_time_dimension(&self, dim: DimId) -> bool {
        self.time_axis(dim).is_some()
            || self.own_coordinate(dim).is_some_and(|var| self.attributes(var).is_time())
            || self.dimensions[dim].name.eq_ignore_ascii_case("time")
    }

    pub fn varies_in_time(&self, var: VarId) -> bool {
        self.variables[var].dims.iter().any(|&dim| self.is_time_dimension(dim))
    }

    /// What the variable's numbers count, if they are dates. Bounds take their coordinate's units
    /// and calendar, unless they state their own.
    pub fn time_units(&self, var: VarId) -> Result<TimeUnits> {
        let parent = match self.role(var) {
            Role::Bounds(parent) => Some(parent),
            Role::Period(_) => self.time_of(var).map(|(_, axis)| axis.var),
            _ => None,
        };
        let attributes = self.attributes(var);
        let calendar =
            Calendar::stated(attributes).or_else(|| Calendar::stated(self.attributes(parent?)));
        let parse = |units: Option<String>, calendar: Calendar| {
            TimeUnits::in_calendar(&units.context("there is no units attribute")?, calendar)
        };
        let calendar = calendar.transpose()?.unwrap_or_default();
        parse(self.counted_units(var), calendar).or_else(|own| match self.role(var) {
            Role::Bounds(parent) => parse(self.counted_units(parent), calendar),
            _ => Err(own),
        })
    }

    fn counted_units(&self, var: VarId) -> Option<String> {
        let stated = self.attributes(var).units();
        let is_dated = |units: &String| TimeUnits::parse(units, None).is_ok();
        match wrf::is_minutes(self, var) && !stated.as_ref().is_some_and(is_dated) {
            true => wrf::minutes_units(self).or(stated),
            false => stated,
        }
    }

    /// The text variable of this name with one string for each element of `dim`.
    pub(in crate::cf) fn text_along(&self, dim: DimId, name: &str) -> Option<VarId> {
        let var = self.find(self.dimensions[dim].group, name)?;
        match (self.variables[var].ty, &self.variables[var].dims[..]) {
            (DataType::Char, &[along, _]) | (DataType::String, &[along]) if along == dim => {
                Some(var)
            }
            _ => None,
        }
    }

    fn find_time_axis(&self, dim: DimId) -> Option<TimeAxis> {
        let along = self.along(dim).filter(|&var| self.variables[var].dims.len() == 1);
        let all = along.filter_map(|var| self.counted_axis(var, dim)).chain(self.text_axis(dim));
        let ranked = all.filter_map(|axis| Some((self.claim(axis.var, dim)?, axis)));
        let rank = |(claim, axis): &(TimeEvidence, TimeAxis)| {
            (axis.fault.is_some(), *claim, !self.is_coordinate(axis.var))
        };
        let (claim, axis) = ranked.min_by_key(rank)?;
        let is_reference = claim == TimeEvidence::ReferenceTime && !self.is_coordinate(axis.var);
        Some(TimeAxis { is_reference, ..axis })
    }

    /// `None` for dates that are data, such as the day of each station's record high.
    fn claim(&self, var: VarId, dim: DimId) -> Option<TimeEvidence> {
        let (attributes, dimension) = (self.attributes(var), &self.dimensions[dim]);
        let is_listed = || {
            (0..self.variables.len())
                .any(|user| self.referenced(user, Reference::Coordinates).contains(&var))
        };
        let is_named = |name: &str| name.eq_ignore_ascii_case("time");
        Some(match attributes.standard_name().as_deref() {
            Some("time") => TimeEvidence::StandardName,
            Some("forecast_reference_time") => TimeEvidence::ReferenceTime,
            _ if attributes.says("axis", "T") => TimeEvidence::Axis,
            _ if self.is_coordinate(var) => TimeEvidence::Coordinate,
            _ if !self.variables[var].ty.is_numeric() => TimeEvidence::Text,
            _ if is_listed() => TimeEvidence::Listed,
            _ if fms::extent(self, var).is_some() => return None,
            _ if is_named(&dimension.name) || is_named(&self.variables[var].name) => {
                TimeEvidence::Unlisted
            }
            _ => return None,
        })
    }

    fn counted_axis(&self, var: VarId, dim: DimId) -> Option<TimeAxis> {
        let text = self.counted_units(var).filter(|_| self.variables[var].ty.is_numeric())?;
        let (calendar, fault) = match Calendar::stated(self.attributes(var)) {
            Some(Err(cause)) => {
                (Calendar::AllLeap, Some(format!("{}: {cause:#}", self.label(var))))
            }
            stated => (stated.and_then(Result::ok).unwrap_or_default(), None),
        };
        let units =
            is_time_units(&text).then(|| TimeUnits::in_calendar(&text, calendar).ok())??;
        let ends = match self.interval_bounds(var) {
            Some(bounds) if self.bounds(var) == Some(bounds) => Some(Ends::Bounds(bounds)),
            Some(bounds) => Some(Ends::Climatology(bounds)),
            None => fms::period(self, dim).map(Ends::Apart),
        };
        Some(TimeAxis { dim, var, units, fault, ends, is_reference: false })
    }

    fn text_axis(&self, dim: DimId) -> Option<TimeAxis> {
        let (stamps, period) = mpas::dates(self, dim);
        let (var, calendar) = match stamps.or(period.map(|[start, _]| start)) {
            Some(var) => (var, mpas::calendar(self)),
            None => (wrf::dates(self, dim)?, Ok(Calendar::ProlepticGregorian)),
        };
        let fault = calendar.as_ref().err().map(|cause| format!("{}: {cause:#}", self.label(var)));
        let units = TimeUnits::seconds(calendar.unwrap_or(Calendar::AllLeap));
        Some(TimeAxis {
            dim,
            var,
            units,
            fault,
            ends: period.map(Ends::Apart),
            is_reference: false,
        })
    }
}
