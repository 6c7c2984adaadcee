//! The inputs as one series, and the month that each of its records belongs to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::months::YearMonth;
use super::names::DatedName;
use super::sources::{FileChoice, spelt};
use super::{Climo, RecordLength};
use crate::cf::Source;
use crate::cf::calendar::{Calendar, Instant};
use crate::cf::time::{Period, Timeline};
use crate::dataset::DimId;
use crate::ops::Context;
use crate::ops::records::{RecordAverage, RecordInputs, Records};
use crate::ops::request::Request;
use crate::ops::selection::Selection;

/// The share of its days that the records of a month must cover.
const MIN_MONTH_COVER: f64 = 0.95;

pub(super) struct DatedSeries {
    pub inputs: RecordInputs,
    pub dim: DimId,
    /// One of 365 days where the inputs have no dates.
    pub calendar: Calendar,
    /// Those within the command's months, in order of time.
    pub records: Vec<DatedRecord>,
}

#[derive(Clone, Copy)]
pub(super) struct DatedRecord {
    /// Among all records of the inputs.
    pub index: usize,
    /// The first month of a year's record.
    pub month: YearMonth,
    pub days: f64,
}

impl DatedSeries {
    /// `first` is the first of `paths`, with its variables chosen.
    pub fn open(
        climo: &Climo,
        first: Selection,
        paths: &[PathBuf],
        context: &Context,
    ) -> Result<Self> {
        let records = Records {
            request: Request { inputs: paths.to_vec(), ..climo.request.clone() },
            average: Some(RecordAverage::of(climo.averaging())),
            climatology: None,
            drop_overlap: false,
            sorts: false,
            append: false,
        };
        let mut inputs = RecordInputs::starting_with(first, &records, context)?;
        let [axis] = &inputs.axes[..] else {
            bail!(
                "{}: the variables have several record dimensions; choose those of one with -v",
                paths[0].display()
            );
        };
        let (dim, mut lengths) = (axis.dim, axis.choice.lengths.clone());
        if context.treatment.options.times.is_asked() {
            inputs = inputs.with_times_repaired(climo.request.missing, context)?;
            lengths.clear();
        }
        let mut series = Self { inputs, dim, calendar: Calendar::NoLeap, records: Vec::new() };
        if let Ok(timeline) = series.timeline() {
            series.calendar = timeline.units()?.calendar;
        }
        let is_one_each = climo.record_length != RecordLength::Finer
            && lengths.len() == paths.len()
            && lengths.iter().all(|&len| len == 1);
        let months = is_one_each.then(|| series.months_of_files(climo, paths)).transpose()?;
        series.records = match months.flatten() {
            Some(months) => series.by_files(climo, &months),
            None => series.by_dates(climo, context)?,
        };
        series.ensure_complete(climo)?;
        Ok(series)
    }

    pub fn timeline(&self) -> Result<&Timeline> {
        self.inputs.series.timeline(self.dim)
    }

    fn taken(&self) -> impl Iterator<Item = usize> {
        self.inputs.axes[0].choice.indices.iter()
    }

    /// The month of each file of one record, unless its dates are the better guide. Models often
    /// stamp a mean with its end, so a stamp without bounds yields to a name.
    fn months_of_files(&self, climo: &Climo, paths: &[PathBuf]) -> Result<Option<Vec<YearMonth>>> {
        let (timeline, wanted) = (self.timeline().ok(), climo.slots());
        let middle = |record: usize| {
            let bounds = timeline.filter(|it| !it.is_climatological())?.bounds(record)?;
            self.calendar.date_time(bounds.middle()).ok().filter(|_| bounds.nanos() > 0)
        };
        if let FileChoice::Dated(_) = climo.inputs.choice {
            let is_checked =
                climo.record_length == RecordLength::Monthly && !climo.request.as_stored();
            for (record, month) in wanted.iter().enumerate().filter(|_| is_checked) {
                if let Some(date) = middle(record).filter(|date| date.month != month.month()) {
                    bail!(
                        "{} is named for {month}, but its time bounds lie in {}; list the files to go by their dates, or give -n --as-stored to go by their names",
                        paths[record].display(),
                        YearMonth::of(date)
                    );
                }
            }
            return Ok(Some(wanted));
        }
        if climo.record_length == RecordLength::Monthly
            && (0..paths.len()).all(|it| middle(it).is_some())
        {
            return Ok(None);
        }
        let named = paths.iter().map(|path| Some(climo.slot_of(DatedName::of(path)?.1)));
        let named: Option<Vec<YearMonth>> = named.collect();
        if named.as_ref().is_some_and(|named| BTreeSet::from_iter(named).len() == paths.len()) {
            return Ok(named);
        }
        let ends_its_slot = |(record, slot): (usize, &YearMonth)| {
            let end = slot.plus(climo.record_length.months()).start(self.calendar).ok();
            timeline.is_none_or(|timeline| timeline.stamp(record) == end)
        };
        let is_in_order =
            paths.len() == wanted.len() && wanted.iter().enumerate().all(ends_its_slot);
        Ok(is_in_order.then_some(wanted))
    }

    fn by_files(&self, climo: &Climo, months: &[YearMonth]) -> Vec<DatedRecord> {
        let record = |index: usize| {
            let month = months[index];
            DatedRecord { index, month, days: self.days_of_slot(climo, month) }
        };
        let mut records = Vec::from_iter(self.taken().map(record));
        records.retain(|record| climo.span.has(record.month));
        records.sort_by_key(|record| record.month);
        records
    }

    fn days_of_slot(&self, climo: &Climo, slot: YearMonth) -> f64 {
        (0..climo.record_length.months()).map(|later| slot.plus(later).days(self.calendar)).sum()
    }

    fn by_dates(&self, climo: &Climo, context: &Context) -> Result<Vec<DatedRecord>> {
        let timeline = self.timeline().context(
            "the records need dates, unless there is one file of one record for each month",
        )?;
        timeline.remark().inspect(|remark| context.notices.warn(*remark));
        let taken = Vec::from_iter(self.taken());
        let lengths = timeline.periods(Period::Month, &taken)?.lengths;
        let mut placed: Vec<(Instant, DatedRecord)> = Vec::new();
        for (index, days) in taken.into_iter().zip(lengths) {
            let place = timeline.place(index)?;
            let month = climo.slot_of(YearMonth::of(self.calendar.date_time(place)?));
            // The first record that CAM writes has no length, and is no mean.
            if climo.span.has(month) && days > 0.0 {
                placed.push((place, DatedRecord { index, month, days }));
            }
        }
        placed.sort_by_key(|(place, _)| *place);
        if let Some([(place, one), (_, other)]) = placed.array_windows().find(|[a, b]| a.0 == b.0) {
            bail!(
                "{} and {} both hold {}; give the files of one run",
                timeline.path(one.index).display(),
                timeline.path(other.index).display(),
                timeline.date(*place)
            );
        }
        let mut records = Vec::from_iter(placed.into_iter().map(|(_, record)| record));
        // A lone record tells no length, and a model's first month may begin a step late.
        let is_alone = |month: &&mut [DatedRecord]| {
            month.len() == 1 && climo.record_length != RecordLength::Finer
        };
        for month in records.chunk_by_mut(|a, b| a.month == b.month).filter(is_alone) {
            let whole = self.days_of_slot(climo, month[0].month);
            if timeline.len() == 1 || (0.8..1.2).contains(&(month[0].days / whole)) {
                month[0].days = whole;
            }
        }
        Ok(records)
    }

    fn ensure_complete(&self, climo: &Climo) -> Result<()> {
        let held = BTreeSet::from_iter(self.records.iter().map(|record| record.month));
        let absent = Vec::from_iter(climo.slots().into_iter().filter(|it| !held.contains(it)));
        let span = self.timeline().ok().and_then(|timeline| {
            let span = timeline.span()?;
            Some(format!(
                "; they run from {} to {}",
                timeline.date(span.start),
                timeline.date(span.end)
            ))
        });
        ensure!(
            absent.is_empty(),
            "the inputs have no record of {}{}",
            spelt(&absent),
            span.unwrap_or_default()
        );
        for records in self.records.chunk_by(|a, b| a.month == b.month) {
            let (month, days) = (records[0].month, records.iter().map(|it| it.days).sum::<f64>());
            let longest = records.iter().fold(0.0, |most: f64, record| most.max(record.days));
            let whole = self.days_of_slot(climo, month);
            // Records of several days do not end with the month.
            let slack = if records.len() > 1 { longest - 1.0 } else { 0.0 }.max(0.0);
            let files = || self.inputs.first.path().display();
            ensure!(
                days + slack >= MIN_MONTH_COVER * whole,
                "the inputs cover only {days:.1} of the {whole} days of {month}"
            );
            ensure!(
                records.len() == 1 || days <= 1.5 * whole,
                "the inputs cover {month} more than once; give only files like {}",
                files()
            );
        }
        Ok(())
    }
}
