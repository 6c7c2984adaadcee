//! A dimension with the coordinate values and the dates that `-d` searches.

use anyhow::{Context, Result, ensure};

use crate::cf::angle::TURN;
use crate::cf::time::{TimeUnits, Timeline, is_time_units};
use crate::cf::units::Amount;
use crate::cf::{Quantity, Source, View};
use crate::dataset::{Indices, VarId};
use crate::plan::Notices;

pub struct SlicedAxis<'a> {
    pub name: &'a str,
    /// The elements that limits count and search, in that order. A position is an index into these.
    pub pool: Indices,
    /// Needed only for limits by value, and then with a value for each position.
    pub coordinate: Option<Coordinate>,
    /// Needed only for limits by date, and for a statistic over time.
    pub timeline: Option<&'a Timeline>,
    pub is_time: bool,
    /// By position, the repeats that a stride steps over. Empty if there are none.
    pub left_out: Vec<bool>,
    pub as_stored: bool,
    pub notices: &'a Notices,
}

/// Unpacked values, NaN where missing, with what they measure.
pub struct Coordinate {
    pub values: Vec<f64>,
    quantity: Quantity,
    time: Result<TimeUnits, String>,
    /// Whether the values are longitudes in degrees.
    pub is_longitude: bool,
}

impl<'a> SlicedAxis<'a> {
    pub fn new(name: &'a str, pool: Indices, as_stored: bool, notices: &'a Notices) -> Self {
        let (coordinate, timeline, left_out) = (None, None, Vec::new());
        Self { name, pool, coordinate, timeline, is_time: false, left_out, as_stored, notices }
    }

    pub fn len(&self) -> usize {
        self.pool.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pool.is_empty()
    }

    /// Keeps these positions alone, in this order.
    pub fn restrict(&mut self, positions: Indices) {
        if let Some(coordinate) = &mut self.coordinate {
            coordinate.values = positions.iter().map(|at| coordinate.values[at]).collect();
        }
        self.pool = self.elements(&positions);
    }

    /// The elements at these positions.
    pub fn elements(&self, positions: &Indices) -> Indices {
        positions.runs().iter().flat_map(|&run| self.pool.pick(run)).map(|(_, run)| run).collect()
    }

    /// These positions without the repeats.
    pub fn once_each(&self, positions: Indices) -> Indices {
        match self.left_out.is_empty() {
            true => positions,
            false => positions.iter().filter(|&at| !self.left_out[at]).collect(),
        }
    }

    pub fn coordinate(&self) -> Result<&Coordinate> {
        let name = self.name;
        self.coordinate.as_ref().with_context(|| {
            format!("{name} has no coordinate variable; give indices, without decimal points")
        })
    }
}

impl Coordinate {
    /// `values` are those of `var`, in this file or in a series that begins with it.
    pub fn new(view: &View, var: VarId, values: Vec<f64>) -> Self {
        Self {
            values,
            quantity: view.quantity(var),
            time: view.time_units(var).map_err(|cause| format!("{cause:#}")),
            is_longitude: view.is_longitude(var) && view.full_turn(var) == Some(TURN),
        }
    }

    pub fn read(source: &dyn Source, var: VarId) -> Result<Self> {
        let variable = &source.view().variables[var];
        ensure!(
            variable.ty.is_numeric(),
            "{} is not numeric, so it is selected by index",
            variable.name
        );
        Ok(Self::new(source.view(), var, source.numbers(var)?))
    }

    /// A date or an amount in the coordinate's own units.
    pub fn value_of(&self, text: &str) -> Result<f64> {
        let units = self.quantity.text();
        ensure!(
            !units.is_empty(),
            "`{text}` is not a number, and the coordinate has no units to convert it to"
        );
        match is_time_units(units) {
            true => self.time.clone().map_err(anyhow::Error::msg)?.encode_text(text),
            false => Amount::parse(text)?.in_units(units),
        }
    }

    /// The index of the first value with the least `offset`, whatever its sign.
    pub fn nearest(&self, offset: impl Fn(f64) -> f64) -> Option<usize> {
        let distances = self.values.iter().map(|&value| offset(value).abs()).enumerate();
        let present = distances.filter(|(_, distance)| !distance.is_nan());
        present.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    /// The least and the greatest value.
    pub fn extent(&self) -> (f64, f64) {
        let widen = |(low, high): (f64, f64), &value: &f64| (low.min(value), high.max(value));
        self.values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    /// The extent in words, with dates for a time axis.
    pub fn describe(&self) -> String {
        let (low, high) = self.extent();
        if low > high {
            return "it has no values".to_owned();
        }
        let dates = |units: &TimeUnits| {
            Some(format!(" ({} to {})", units.decode(low).ok()?, units.decode(high).ok()?))
        };
        let units = self.quantity.units.as_ref().map(|units| format!(" {units}"));
        let more = self.time.as_ref().ok().and_then(dates).or(units);
        format!("it runs from {low} to {high}{}", more.unwrap_or_default())
    }
}
