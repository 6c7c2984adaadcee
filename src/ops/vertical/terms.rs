//! Reads the variables that place levels, from the input or from another file, in pascals or metres.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};

use crate::cf::levels::LevelMeasure;
use crate::cf::time::Timeline;
use crate::cf::{Alignment, DimensionPairs, Places, Source};
use crate::dataset::{DataType, DimId, FieldRef, Header, Indices, Region, Span, VarId};
use crate::kernel::levels::known_range;
use crate::ops::Context;
use crate::ops::selection::Selection;
use crate::plan::{self, Gaps};

/// No pressure in the Earth's air is more hectopascals.
const MAX_HECTOPASCALS: f64 = 1100.0;
/// Larger positions are gaps that no attribute declares.
const MAX_POSITION: f64 = 1e20;
const SAMPLE_COLUMNS: usize = 4096;

/// A file that has terms for the levels of `input`, which may be that input itself.
#[derive(Clone)]
pub struct TermFile<'a> {
    /// With no hyperslab.
    pub whole: Selection,
    pub input: &'a Selection,
    pub context: &'a Context,
    pub is_input: bool,
    /// Whether it only gives a grid, and so need not have the input's times.
    pub is_template: bool,
}

/// Doubles with NaN in the gaps, cut as the input is.
#[derive(Clone)]
pub struct TermField {
    pub field: FieldRef,
    pub axes: Vec<TermAxis>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TermAxis {
    Levels,
    Along(DimId),
    /// Of length 1, and unknown to the input.
    Single,
}

impl TermField {
    pub fn levels(&self) -> usize {
        let axis = self.axes.iter().position(|&axis| axis == TermAxis::Levels);
        axis.map_or(1, |axis| self.field.shape()[axis])
    }

    /// The field over a variable of the input whose levels are along `axis`. `None` if the
    /// variable lacks one of its dimensions.
    pub fn over(&self, input: &Selection, var: VarId, axis: usize) -> Option<FieldRef> {
        let mut shape = input.shape(var);
        let mut axes = vec![None; shape.len()];
        shape[axis] = 1;
        for (own, (&role, &len)) in self.axes.iter().zip(self.field.shape()).enumerate() {
            let at = match role {
                TermAxis::Levels => Some(axis),
                TermAxis::Along(dim) => input.axes_among(&[dim], var).map(|at| at[0]),
                TermAxis::Single => None,
            };
            match at {
                Some(at) => (axes[at], shape[at]) = (Some(own), len),
                None => (len == 1).then_some(())?,
            }
        }
        Some(plan::arrange(self.field.clone(), &shape, &axes))
    }
}

impl<'a> TermFile<'a> {
    pub fn of_input(input: &'a Selection, context: &'a Context) -> Self {
        Self { whole: input.uncut(), input, context, is_input: true, is_template: false }
    }

    pub fn open(&self, path: &Path, is_template: bool) -> Result<Self> {
        if path == self.input.path() && !is_template {
            return Ok(self.clone());
        }
        let whole = Selection::whole(self.context.files.open(path)?, Vec::new());
        Ok(Self { whole, is_input: false, is_template, ..*self })
    }

    pub fn find(&self, name: &str) -> Option<VarId> {
        self.whole.view().find(Header::ROOT, name)
    }

    /// What messages call the variable. They begin with the input's name.
    pub fn label(&self, var: VarId) -> String {
        let label = self.whole.view().label(var);
        if self.is_input { label } else { format!("{label} of {}", self.whole.path().display()) }
    }

    /// Every value of a small variable, none of which may be missing.
    pub fn numbers(&self, var: VarId) -> Result<Vec<f64>> {
        self.ensure_numeric(var)?;
        let numbers = self.whole.numbers(var)?;
        let is_whole = numbers.iter().all(|number| number.abs() < MAX_POSITION);
        ensure!(is_whole && !numbers.is_empty(), "{} has missing values", self.label(var));
        Ok(numbers)
    }

    fn ensure_numeric(&self, var: VarId) -> Result<()> {
        let is_numeric = self.whole.view().variables[var].ty.is_numeric();
        ensure!(is_numeric, "{} is not numeric", self.label(var));
        Ok(())
    }

    /// The greatest magnitude in the first columns of a variable, unless they are all missing.
    pub fn magnitude(&self, var: VarId) -> Result<Option<f64>> {
        self.ensure_numeric(var)?;
        // An input's records may be means that are yet to be computed, so its file stands for them.
        let file = Selection::whole(self.context.files.open(self.whole.path())?, Vec::new());
        let (view, own, mut room) = (file.view(), self.whole.view(), SAMPLE_COLUMNS);
        let is_alike = |&it: &VarId| view.attributes(it).units() == own.attributes(var).units();
        let Some(var) = view.twin(own, var).filter(is_alike) else { return Ok(None) };
        let levels = view.level_axis_of(var).map(|axis| axis.dim);
        let mut region = Region::whole(&file.shape(var));
        for (span, &dim) in region.iter_mut().zip(&view.variables[var].dims).rev() {
            if Some(dim) != levels {
                *span =
                    Span::new(0, span.len.min(if view.is_time_dimension(dim) { 1 } else { room }));
                room = (room / span.len.max(1)).max(1);
            }
        }
        let mut sample = file.numbers_in(var, &region)?;
        sample.retain(|value| value.abs() < MAX_POSITION);
        let [least, greatest] = known_range(&sample);
        Ok((least <= greatest).then(|| greatest.max(-least)))
    }

    /// The pascals or metres in one of the variable's units, if it states any.
    pub fn stated_scale(&self, var: VarId, measure: LevelMeasure) -> Result<Option<f64>> {
        let Some(units) = self.whole.view().attributes(var).units() else { return Ok(None) };
        match LevelMeasure::of_units(&units) {
            Some((found, scale)) if found == measure => Ok(Some(scale)),
            _ => bail!(
                "{} is in \"{units}\", which cannot be converted to {}; correct its units with ncatted",
                self.label(var),
                measure.units()
            ),
        }
    }

    /// The same, or else what the values show. A small pressure `at_ground` can only be in hectopascals.
    pub fn scale(&self, var: VarId, measure: LevelMeasure, at_ground: bool) -> Result<f64> {
        if let Some(scale) = self.stated_scale(var, measure)? {
            return Ok(scale);
        }
        let (label, notices) = (self.label(var), &self.context.notices);
        if measure == LevelMeasure::Length {
            notices.warn(format!("{label} has no units, and is taken to be in metres"));
            return Ok(1.0);
        }
        if self.magnitude(var)?.is_none_or(|greatest| greatest > MAX_HECTOPASCALS) {
            return Ok(1.0);
        }
        ensure!(
            at_ground,
            "{label} has no units, and could be in Pa or hPa; state them with ncatted"
        );
        notices.warn(format!("{label} has no units, and is taken to be in hPa"));
        Ok(100.0)
    }

    /// `function` of the variable's values. `levels` are its vertical dimension, with the indices to take.
    pub fn field(
        &self,
        var: VarId,
        levels: Option<(DimId, &Indices)>,
        function: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Result<TermField> {
        self.ensure_numeric(var)?;
        let (view, label) = (self.whole.view(), self.label(var));
        let dims = &view.variables[var].dims;
        let axis = |&dim: &DimId| match levels {
            Some((own, _)) if own == dim => Ok(TermAxis::Levels),
            _ if self.is_input => Ok(TermAxis::Along(dim)),
            _ => self.counterpart(dim).with_context(|| format!("{label} does not fit the input")),
        };
        let axes = dims.iter().map(axis).collect::<Result<Vec<_>>>()?;
        let pair = |(axis, &dim): (&TermAxis, &DimId)| match axis {
            TermAxis::Along(ours) if !self.is_input => Some((*ours, dim)),
            _ => None,
        };
        let orders = self.orders(&axes.iter().zip(dims).filter_map(pair).collect(), &label)?;
        let indices = |axis: &TermAxis| match (axis, levels) {
            (TermAxis::Along(dim), _) => match orders.order(*dim) {
                Some(order) => self.input.indices(*dim).iter().map(|index| order[index]).collect(),
                None => self.input.indices(*dim).clone(),
            },
            (TermAxis::Levels, Some((_, indices))) => indices.clone(),
            _ => Indices::all(1),
        };
        let stored = plan::select(self.whole.field(var)?, axes.iter().map(indices).collect());
        let encoding = view.encoding(var, self.context.treatment.options.missing);
        let values = plan::decode(stored, &encoding, &label, &self.context.notices);
        let known = move |value: f64| {
            let result = function(value);
            if value.abs() < MAX_POSITION && result.is_finite() { result } else { f64::NAN }
        };
        Ok(TermField { field: values.remarked(DataType::Double, Gaps::NAN).map(known).field, axes })
    }

    /// What a dimension of this other file is to the input.
    pub fn counterpart(&self, dim: DimId) -> Result<TermAxis> {
        let (ours, theirs) = (self.input.view(), self.whole.view());
        let (dimension, is_time) = (&theirs.dimensions[dim], theirs.is_time_dimension(dim));
        let time = || (0..ours.dimensions.len()).find(|&it| is_time && ours.is_time_dimension(it));
        let found = ours.find_dimension(Header::ROOT, &dimension.name).or_else(time);
        let (name, len) = (&dimension.name, dimension.len);
        match found.map(|found| (found, ours.dimensions[found].len)) {
            Some((found, own)) if own == len => Ok(TermAxis::Along(found)),
            Some(_) if len == 1 && self.is_template => Ok(TermAxis::Single),
            Some((_, own)) => bail!("its {name} has {len} elements, and the input's has {own}"),
            None if len == 1 => Ok(TermAxis::Single),
            None => bail!("the input has no dimension {name}"),
        }
    }

    /// Refuses other places than the input's, and other times, and finds the order of its places.
    fn orders(&self, pairs: &DimensionPairs, label: &str) -> Result<Alignment> {
        let (input, view) = (self.input.uncut(), self.input.view());
        let has_all =
            |&&var: &&VarId| pairs.keys().all(|dim| view.variables[var].dims.contains(dim));
        let user = self
            .input
            .variables
            .iter()
            .filter(has_all)
            .max_by_key(|&&var| view.variables[var].dims.len());
        let Some(&user) = user.filter(|_| !pairs.is_empty() && !self.input.is_as_stored()) else {
            return Ok(Default::default());
        };
        for (&ours, &theirs) in pairs.iter().filter(|_| !self.is_template) {
            let times =
                Timeline::read(&input, ours, &[])?.zip(Timeline::read(&self.whole, theirs, &[])?);
            let Some((ours, theirs)) = times else { continue };
            let differs = |record| {
                ours.stamp(record)
                    .zip(theirs.stamp(record))
                    .is_some_and(|(a, b)| (a.seconds() - b.seconds()).abs() > 1.0)
            };
            ensure!(
                !(0..ours.len()).any(differs),
                "{label} has other times than the input; give --as-stored to match records by position"
            );
        }
        let user = [user];
        let places = Places::new(&input, &user, &[]);
        let alignment = places.align(&self.whole, pairs)?;
        if let Some(&var) = alignment.differing.first() {
            return Err(places.refusal(var, &self.whole));
        }
        alignment.remarks.iter().for_each(|remark| self.context.notices.warn(remark));
        Ok(alignment)
    }
}
