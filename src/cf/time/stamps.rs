//! The dates of one file's records, as that file gives them.

use std::path::PathBuf;

use anyhow::Result;

use super::axis::Ends;
use super::{Interval, TimeAxis};
use crate::cf::calendar::{Instant, NANOS_PER_SECOND};
use crate::cf::models::cesm;
use crate::cf::{MissingRule, Role, Source, View};
use crate::dataset::{DataType, VarId};

#[derive(Clone)]
pub struct Stamps {
    pub(super) path: PathBuf,
    pub(super) label: String,
    pub(super) axis: TimeAxis,
    /// In the axis's units, NaN where missing.
    pub(super) values: Vec<f64>,
    /// Each record's start and end, in the same units. Empty where records are instants.
    ends: Vec<[f64; 2]>,
    /// The nanoseconds by which single precision may have moved a time.
    pub(super) blur: i128,
    /// Whether the records are samples, of which any number may share a time.
    pub(super) are_samples: bool,
    /// Why the file's bounds are not used.
    pub(super) remark: Option<String>,
}

impl Stamps {
    /// Whether records are means or instants is judged by the `selected` variables.
    pub fn read(source: &dyn Source, axis: &TimeAxis, selected: &[VarId]) -> Result<Self> {
        let view = source.view();
        let read = |var: VarId| match view.variables[var].ty.is_numeric() {
            true => source.numbers(var),
            false => {
                let value = |text: &String| axis.units.encode_text(text).unwrap_or(f64::NAN);
                Ok(source.texts(var)?.iter().map(value).collect())
            }
        };
        let mut stamps = Self {
            path: source.path().to_owned(),
            label: view.label(axis.var),
            axis: axis.clone(),
            values: read(axis.var)?,
            ends: Vec::new(),
            blur: 0,
            are_samples: !view.is_coordinate(axis.var)
                && view.global().get("featureType").is_some(),
            remark: None,
        };
        if view.encoding(axis.var, MissingRule::Markers).decoded() == DataType::Float {
            let largest = stamps.values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
            let next = f64::from((largest as f32).next_up());
            let [from, to] = [largest, next].map(|value| axis.units.instant(value).ok());
            stamps.blur = from.zip(to).map_or(0, |(from, to)| (to.0 - from.0) / 2);
        }
        let (owner, ends) = match axis.ends {
            Some(Ends::Bounds(_)) if are_instants(view, axis, selected) => return Ok(stamps),
            Some(Ends::Bounds(var) | Ends::Climatology(var)) => {
                (var, read(var)?.as_chunks().0.to_vec())
            }
            Some(Ends::Apart([start, end])) => {
                (start, read(start)?.into_iter().zip(read(end)?).map(<[f64; 2]>::from).collect())
            }
            None => return Ok(stamps),
        };
        // Tools often change the units of a coordinate and not those of its bounds, or the reverse.
        let own = view.time_units(owner).ok().filter(|own| *own != axis.units);
        let rebased = own.map(|own| {
            let rebase = |end: f64| own.rebase(end, &axis.units).unwrap_or(f64::NAN);
            ends.iter().map(|ends| ends.map(rebase)).collect()
        });
        match rebased.into_iter().chain([ends]).find(|ends| stamps.lie_within(ends)) {
            Some(ends) if ends.len() > 1 && ends.iter().all(|[start, end]| start == end) => {}
            Some(ends) => stamps.ends = ends,
            None => {
                let (bounds, time, path) =
                    (view.label(owner), &stamps.label, stamps.path.display());
                stamps.remark = Some(format!(
                    "{bounds} does not enclose {time} in {path}, so records are placed by {time} alone"
                ));
            }
        }
        Ok(stamps)
    }

    fn lie_within(&self, ends: &[[f64; 2]]) -> bool {
        let encloses = |(&value, &[a, b]): (&f64, &[f64; 2])| {
            let slack = (b - a).abs() * 1e-3;
            (value + a + b).is_nan() || (a.min(b) - slack..=a.max(b) + slack).contains(&value)
        };
        self.axis.is_climatological() || self.values.iter().zip(ends).all(encloses)
    }

    pub(super) fn stamp(&self, record: usize) -> Option<Instant> {
        self.instant(self.values[record])
    }

    /// What the bounds say, be they climatological or not.
    pub(super) fn interval(&self, record: usize) -> Option<Interval> {
        let [a, b] = self.ends.get(record)?.map(|end| self.instant(end));
        Some(Interval { start: a?.min(b?), end: a?.max(b?) })
    }

    /// The middle of the record's bounds, since some models stamp a mean with the end of its
    /// interval. Climatological bounds span many years, and there it is the stamp.
    pub(super) fn place(&self, record: usize) -> Option<Instant> {
        let interval = self.interval(record).filter(|_| !self.axis.is_climatological());
        interval.map(Interval::middle).or_else(|| self.stamp(record))
    }

    pub(super) fn has_void(&self) -> bool {
        self.ends.iter().any(|[start, end]| start == end)
    }

    /// Whether each record is later than the one before, judged without working out any date.
    pub(super) fn rise(&self) -> bool {
        self.values.is_sorted_by(|a, b| a < b)
            && self.ends.is_sorted_by(|[a, b], [c, d]| a + b < c + d)
    }

    /// On the whole hour, minute or second where single precision explains the rest.
    fn instant(&self, value: f64) -> Option<Instant> {
        let Instant(nanos) = self.axis.units.instant(value).ok()?;
        if self.blur == 0 || value.fract() == 0.0 {
            return Some(Instant(nanos));
        }
        let nearest = |seconds: i128| {
            let grain = seconds * NANOS_PER_SECOND;
            (nanos + grain / 2).div_euclid(grain) * grain
        };
        let mut rounded = [3600, 60, 1].into_iter().map(nearest);
        Some(Instant(rounded.find(|round| (round - nanos).abs() <= self.blur).unwrap_or(nanos)))
    }
}

/// Whether every selected variable along the axis holds instants, whatever bounds the file has.
fn are_instants(view: &View, axis: &TimeAxis, selected: &[VarId]) -> bool {
    let names = [&view.dimensions[axis.dim].name, &view.variables[axis.var].name, "time"];
    let unmarked_are = cesm::is_atmosphere(view);
    let is_instant = |&var: &VarId| match view.attributes(var).last_method(&names) {
        Some(method) => method == "point",
        None => unmarked_are,
    };
    let is_data = |var: &&VarId| {
        view.role(**var) == Role::Data && view.variables[**var].dims.contains(&axis.dim)
    };
    let mut data = selected.iter().filter(is_data).peekable();
    data.peek().is_some() && data.all(is_instant)
}
