//! The records of one or more files in time: where each lies, and how long it is.

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use super::interval::Interval;
use super::{Spacing, Stamps, TimeUnits};
use crate::cf::Source;
use crate::cf::calendar::{Calendar, Instant};
use crate::dataset::{DimId, VarId};
use crate::resources::parallel_map;

/// Fewer records are placed sooner than another thread starts.
const MIN_SHARED_RECORDS: usize = 4096;

/// Records are numbered through the files in their order.
pub struct Timeline {
    pub(super) files: Vec<Stamps>,
    /// The record just after each file's last.
    ends: Vec<usize>,
    places: OnceLock<Vec<Option<Instant>>>,
    spacing: OnceLock<Spacing>,
}

impl Timeline {
    /// The files, of which there is at least one, must share a calendar.
    pub fn new(files: Vec<Stamps>) -> Result<Self> {
        let (first, mut end) = (&files[0], 0);
        for file in &files {
            let [ours, theirs] = [first, file].map(|it| it.axis.units.calendar);
            ensure!(
                ours == theirs,
                "{} has the calendar {theirs} in {} but {ours} in {}; if one is mislabelled, correct it with ncatted",
                first.label,
                file.path.display(),
                first.path.display()
            );
        }
        let ends = files.iter().map(|file| {
            end += file.values.len();
            end
        });
        Ok(Self { ends: ends.collect(), files, places: OnceLock::new(), spacing: OnceLock::new() })
    }

    /// That of one file's `dim`, if it has a time axis. See [`Stamps::read`] for `selected`.
    pub fn read(source: &dyn Source, dim: DimId, selected: &[VarId]) -> Result<Option<Self>> {
        let read = |axis| Self::new(vec![Stamps::read(source, axis, selected)?]);
        source.view().time_axis(dim).map(read).transpose()
    }

    pub fn len(&self) -> usize {
        self.ends[self.ends.len() - 1]
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What messages call the time variable.
    pub fn label(&self) -> &str {
        &self.files[0].label
    }

    /// The first file's. Fails if the calendar of any is unknown.
    pub fn units(&self) -> Result<TimeUnits> {
        for file in &self.files {
            file.axis.units().with_context(|| file.path.display().to_string())?;
        }
        Ok(self.files[0].axis.units)
    }

    pub(super) fn calendar(&self) -> Calendar {
        self.files[0].axis.units.calendar
    }

    pub fn is_climatological(&self) -> bool {
        self.files.iter().all(|file| file.axis.is_climatological())
    }

    /// A line for the user, if a file's bounds cannot place its records.
    pub fn remark(&self) -> Option<&str> {
        self.files.iter().find_map(|file| file.remark.as_deref())
    }

    /// The position among the files of the one that holds a record.
    pub fn file(&self, record: usize) -> usize {
        self.ends.partition_point(|&end| end <= record)
    }

    pub fn records_of(&self, file: usize) -> Range<usize> {
        self.ends[file] - self.files[file].values.len()..self.ends[file]
    }

    pub fn path(&self, record: usize) -> &Path {
        &self.files[self.file(record)].path
    }

    fn locate(&self, record: usize) -> (&Stamps, usize) {
        let file = self.file(record);
        (&self.files[file], record - self.records_of(file).start)
    }

    /// The record's own time, unless that is missing.
    pub fn stamp(&self, record: usize) -> Option<Instant> {
        let (file, record) = self.locate(record);
        file.stamp(record)
    }

    /// What the record's bounds say, if it has any.
    pub fn bounds(&self, record: usize) -> Option<Interval> {
        let (file, record) = self.locate(record);
        file.interval(record)
    }

    /// Where each record lies: the middle of its bounds, or else its stamp.
    pub fn places(&self) -> &[Option<Instant>] {
        let place = |record| {
            let (file, record) = self.locate(record);
            file.place(record)
        };
        self.places.get_or_init(|| {
            let mut places = vec![None; self.len()];
            let runs = places.chunks_mut(MIN_SHARED_RECORDS).zip((0..).step_by(MIN_SHARED_RECORDS));
            parallel_map(runs, |(run, first)| {
                run.iter_mut().zip(first..).for_each(|(slot, record)| *slot = place(record));
            });
            places
        })
    }

    /// The place of a record that must have one.
    pub fn place(&self, record: usize) -> Result<Instant> {
        self.places()[record].with_context(|| {
            let ((file, own), label) = (self.locate(record), self.label());
            let value = file.values[own];
            format!(
                "{label} in {}: {value:?}, at index {own}, is not a usable time",
                file.path.display()
            )
        })
    }

    /// The earliest place and the latest.
    pub fn span(&self) -> Option<Interval> {
        let points =
            self.places().iter().flatten().map(|&place| Interval { start: place, end: place });
        points.reduce(Interval::hull)
    }

    /// Whether each record is later than the one before. The usual series is told so at little cost.
    pub fn rises(&self) -> bool {
        let files = || self.files.iter().filter(|file| !file.values.is_empty());
        let follows = |(before, after): (&Stamps, &Stamps)| {
            let (last, first) = (before.place(before.values.len() - 1), after.place(0));
            last.zip(first).is_some_and(|(last, first)| last.0 + before.blur + after.blur < first.0)
        };
        files().all(Stamps::rise) && files().zip(files().skip(1)).all(follows)
    }

    /// A function that tells whether a record has no length although others have, as the first that
    /// CAM writes. Such a record is no mean, and has no weight among means.
    pub fn voids(&self) -> impl Fn(usize) -> bool {
        let length = |record| self.bounds(record).map(Interval::nanos);
        let any_void = self.files.iter().any(Stamps::has_void);
        let has_means = any_void && (0..self.len()).any(|record| length(record) > Some(0));
        move |record| has_means && length(record) == Some(0)
    }

    pub fn spacing(&self) -> &Spacing {
        self.spacing.get_or_init(|| {
            let (is_void, places) = (self.voids(), self.places().iter().enumerate());
            let places =
                places.filter(|(record, _)| !is_void(*record)).filter_map(|(_, place)| *place);
            Spacing::of(self.calendar(), places.collect())
        })
    }

    /// The interval that each of these records stands for, and whether its bounds say so.
    pub(super) fn extents(&self, records: &[usize]) -> Result<Vec<(Interval, bool)>> {
        let (inferred, is_void) = (self.spacing().intervals(), self.voids());
        let within_year = self.climatological_extents();
        let extent = |&record: &usize| {
            let place = self.place(record)?;
            Ok(match self.bounds(record) {
                _ if self.locate(record).0.axis.is_climatological() => {
                    (within_year(record)?.map_or_else(|| inferred(place), Ok)?, false)
                }
                Some(bounds) if bounds.nanos() > 0 || is_void(record) => (bounds, true),
                _ => (inferred(place)?, false),
            })
        };
        records.iter().map(extent).collect()
    }

    /// `2000-01-16 in a.nc`
    pub(super) fn describe(&self, record: usize) -> String {
        let (file, own) = self.locate(record);
        let date = file.stamp(own).filter(|_| file.axis.fault.is_none());
        let date = date.and_then(|stamp| self.calendar().date_time(stamp).ok());
        let date = date.map_or_else(|| file.values[own].to_string(), |date| date.brief());
        format!("{date} in {}", file.path.display())
    }

    /// An instant as messages give it.
    pub fn date(&self, instant: Instant) -> String {
        self.calendar().date_time(instant).map(|date| date.brief()).unwrap_or_default()
    }
}
