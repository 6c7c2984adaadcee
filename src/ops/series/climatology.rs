//! A time axis that is written anew: by `--cb`, or for the periods of `--by`.

use std::str::FromStr;

use anyhow::{Context as _, Error, Result, bail, ensure};

use crate::cf::calendar::{DateTime, Instant, NANOS_PER_DAY};
use crate::cf::{Encoding, MissingRule, Reference, Source};
use crate::dataset::{Attributes, DataType, Dimension, InMemory, Storage, Values, VarId, Variable};
use crate::ops::computed::Computed;
use crate::ops::draft::Draft;
use crate::ops::selection::Selection;
use crate::plan::{Decoded, Gaps, Notices};

/// `--cb=YR_SRT,YR_END,MTH_SRT,MTH_END,TPD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Climatology {
    years: [i32; 2],
    months: [u8; 2],
    /// 0 for monthly data.
    steps_per_day: u32,
}

impl FromStr for Climatology {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Vec<_> = text.split(',').map(|word| word.trim().parse::<i32>().ok()).collect();
        let [Some(first), Some(last), Some(from @ 1..=12), Some(to @ 1..=12), Some(steps @ 0..)] =
            numbers[..]
        else {
            bail!(
                "expected the first and last year, the first and last month and the steps a day, as in 2000,2020,6,8,0"
            );
        };
        ensure!((first, from) <= (last, to), "the climatology ends before it starts");
        Ok(Self {
            years: [first, last],
            months: [from as u8, to as u8],
            steps_per_day: steps as u32,
        })
    }
}

/// The values that replace those of a time coordinate and its bounds.
pub struct NewTimes {
    pub time: VarId,
    /// The input's bounds, if they are selected. Otherwise a variable is made.
    pub bounds: Option<VarId>,
    pub values: Vec<f64>,
    pub cells: Vec<[f64; 2]>,
    pub climatological: bool,
}

impl Climatology {
    /// The axis for an output of `records` records, made from so many files.
    pub fn axis(
        &self,
        first: &Selection,
        time: Option<VarId>,
        records: usize,
        files: usize,
    ) -> Result<NewTimes> {
        let time = time.filter(|time| first.variables.contains(time));
        let time = time
            .context("--cb needs a time coordinate with units such as \"days since 2000-01-01\"")?;
        let steps = self.steps_per_day.max(1);
        ensure!(
            records == steps as usize,
            "--cb describes {steps} records, but the output has {records}"
        );
        let units = first.view().time_units(time)?;
        let calendar = units.calendar;
        let month = |at: usize| {
            calendar.month_number(DateTime::midnight(self.years[at], self.months[at], 1))
        };
        let start = calendar.month_start(month(0))?.0;
        let last_day = calendar.month_start(month(1) + 1)?.0 - NANOS_PER_DAY;
        let at = |day: i128, halves: u32| {
            units.value(Instant(day + NANOS_PER_DAY * i128::from(halves) / (2 * i128::from(steps))))
        };
        let value = |step| match self.steps_per_day {
            0 => at(start + 14 * NANOS_PER_DAY, 0),
            _ => at(start, 2 * step + 1),
        };
        let cell = |step| Ok([at(start, 2 * step)?, at(last_day, 2 * step + 2)?]);
        Ok(NewTimes {
            time,
            bounds: first
                .view()
                .interval_bounds(time)
                .filter(|bounds| first.variables.contains(bounds)),
            values: (0..steps).map(value).collect::<Result<_>>()?,
            cells: (0..steps).map(cell).collect::<Result<_>>()?,
            climatological: !self.is_annual(files),
        })
    }

    /// The `cell_methods` of a variable reduced along `dimension` by `method`.
    pub fn cell_methods(&self, dimension: &str, method: &str, files: usize) -> String {
        let entry = |scope: &str| format!("{dimension}: {method}{scope}");
        match self.steps_per_day {
            _ if self.is_annual(files) => entry(""),
            0 | 1 => [" within years", " over years"].map(entry).join(" "),
            _ => [" within days", " within years", " over years"].map(entry).join(" "),
        }
    }

    /// Four seasons or twelve months make a whole span of years, which has ordinary bounds.
    fn is_annual(&self, files: usize) -> bool {
        self.months == [1, 12] && self.steps_per_day == 0 && matches!(files, 4 | 12)
    }
}

impl NewTimes {
    pub fn replaces(&self, var: VarId) -> bool {
        var == self.time || Some(var) == self.bounds
    }

    /// Adds the time coordinate, with new bounds after it if there were none, or the bounds.
    /// `annotate` may edit the coordinate's attributes.
    pub fn add(
        &self,
        draft: &mut Draft,
        first: &Selection,
        var: VarId,
        notices: &Notices,
        annotate: impl FnOnce(&mut Attributes),
    ) {
        let mut time = first.variable(self.time);
        let name = self.bounds_name(first);
        let bounds = match var == self.time {
            false => Some(first.variable(var)),
            true => self.bounds.is_none().then(|| new_bounds(draft, &time)),
        };
        if var == self.time {
            let [stale, kind] = if self.climatological {
                [Reference::Bounds, Reference::Climatology]
            } else {
                [Reference::Climatology, Reference::Bounds]
            };
            stale.set(&mut time.attributes, "");
            kind.set(&mut time.attributes, &name);
            annotate(&mut time.attributes);
            write(draft, time.clone(), &[self.values.len()], &self.values, notices);
        }
        if let Some(mut bounds) = bounds {
            // NCO states the units on bounds that it renames. Any already stated must be the values'.
            if self.bounds.is_some() && bounds.name != name || bounds.attributes.units().is_some() {
                bounds.attributes.inherit_time_units(&time.attributes);
            }
            bounds.name = name;
            write(draft, bounds, &[self.cells.len(), 2], self.cells.as_flattened(), notices);
        }
    }

    /// Bounds keep their name while they keep their kind.
    fn bounds_name(&self, first: &Selection) -> String {
        let variables = &first.header().variables;
        let time = &variables[self.time];
        let was_climatological = Reference::Climatology.text(&time.attributes).is_some();
        if let Some(bounds) = self.bounds.filter(|_| was_climatological == self.climatological) {
            return variables[bounds].name.clone();
        }
        let mut name = if self.climatological {
            "climatology_bounds".to_owned()
        } else {
            format!("{}_bnds", time.name)
        };
        let others = || first.variables.iter().filter(|&&var| Some(var) != self.bounds);
        while others().any(|&var| variables[var].group == time.group && variables[var].name == name)
        {
            name.insert_str(0, "new_");
        }
        name
    }
}

fn new_bounds(draft: &mut Draft, time: &Variable) -> Variable {
    let ends = draft.add_dimension(Dimension::of_ends(time.group, &draft.dimensions));
    Variable {
        group: time.group,
        name: String::new(),
        ty: DataType::Double,
        dims: vec![time.dims[0], ends],
        attributes: Attributes::default(),
        storage: Storage::default(),
    }
}

fn write(
    draft: &mut Draft,
    mut variable: Variable,
    shape: &[usize],
    values: &[f64],
    notices: &Notices,
) {
    let mut computed = Computed {
        keeps_range: false,
        ..Computed::new(&Encoding::of(&variable, MissingRule::Standard))
    };
    if computed.ty.is_integer() && values.iter().any(|value| value.fract() != 0.0) {
        computed.ty = DataType::Double;
    }
    let label = variable.name.clone();
    let store = computed.describe(&mut variable, &label, notices);
    let field = InMemory::field(shape, Values::from_slice(values));
    draft.transfer(variable, store.encode(Decoded { field, gaps: Gaps::NAN }));
}
