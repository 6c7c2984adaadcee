//! Times that occur more than once in a series, and which records a statistic then takes.

use super::{Frequency, Spacing, Timeline};
use crate::cf::calendar::Instant;

/// Nanoseconds by which one time may differ when files count it from other origins.
const NOISE: i128 = 1_000_000;

/// Each kind but the first comes with words for the user, which name both files.
pub enum Repeats {
    /// No time repeats, or only among samples that share one.
    None,
    /// Every time occurs equally often, as those of an ensemble's members do.
    Members(String),
    /// A run begins again before the one before it has ended, which supplies those times.
    /// Each record to leave out comes with its supplier.
    Restarts(Vec<(usize, usize)>, String),
    /// The files do not say which records are meant.
    Ambiguous(String),
}

impl Repeats {
    pub fn words(self) -> Option<String> {
        match self {
            Self::None => None,
            Self::Members(words) | Self::Restarts(_, words) | Self::Ambiguous(words) => Some(words),
        }
    }
}

impl Timeline {
    /// Judges `records`, in that order, by their places.
    pub fn repeats(&self, records: impl Iterator<Item = usize>) -> Repeats {
        if self.rises() || self.files[0].axis.is_reference {
            return Repeats::None;
        }
        let is_void = self.voids();
        let timed = records.filter(|&record| !is_void(record));
        self.repeats_at(&timed.filter_map(|it| Some((it, self.places()[it]?))).collect::<Vec<_>>())
    }

    /// Judges records, in the order given, by the time that each comes with.
    pub fn repeats_at(&self, timed: &[(usize, Instant)]) -> Repeats {
        if timed.is_sorted_by(|a, b| a.1.0 + NOISE < b.1.0) {
            return Repeats::None;
        }
        let firsts = self.firsts(timed);
        let repeated = || (0..timed.len()).filter(|&at| firsts[at] != at);
        let words = |at: usize, count: usize| {
            let (earlier, later) = (timed[firsts[at]].0, self.path(timed[at].0).display());
            let others = if count > 1 {
                format!(", as are {} more of its times", count - 1)
            } else {
                String::new()
            };
            format!("{}: {} is repeated in {later}{others}", self.label(), self.describe(earlier))
        };
        let mut counts = vec![0_usize; timed.len()];
        firsts.iter().for_each(|&first| counts[first] += 1);
        let file = |at: usize| self.file(timed[at].0);
        let mut shares = vec![None; self.files.len()];
        let mut is_sample = |at: usize| {
            file(at) == file(firsts[at])
                && *shares[file(at)].get_or_insert_with(|| self.shares_times(file(at)))
        };
        let repeats: Vec<usize> = repeated().filter(|&at| !is_sample(at)).collect();
        let Some(&first) = repeats.first() else { return Repeats::None };
        if counts.iter().all(|&count| count == 0 || count == counts[0]) {
            return Repeats::Members(words(first, repeats.len()));
        }

        // Each record's run, and each run's first and last time.
        let (mut runs, mut spans) = (Vec::with_capacity(timed.len()), Vec::<[Instant; 2]>::new());
        for at in 0..timed.len() {
            let time = timed[firsts[at]].1;
            match spans.last_mut() {
                Some([_, last]) if time > *last || (firsts[at] != at && is_sample(at)) => {
                    *last = time.max(*last)
                }
                _ => spans.push([time; 2]),
            }
            runs.push(spans.len() - 1);
        }
        let is_restart = |&at: &usize| {
            let ([start, end], [earlier_start, earlier_end]) =
                (spans[runs[at]], spans[runs[firsts[at]]]);
            start > earlier_start && end >= earlier_end
        };
        match repeats.iter().find(|at| !is_restart(at)) {
            Some(&at) => Repeats::Ambiguous(words(at, repeats.len())),
            None => {
                let pairs = repeats.iter().map(|&at| (timed[at].0, timed[firsts[at]].0)).collect();
                Repeats::Restarts(pairs, words(first, repeats.len()))
            }
        }
    }

    /// The records whose time no earlier one has.
    pub fn distinct(&self) -> Vec<usize> {
        let timed: Vec<_> =
            (0..self.len()).filter_map(|it| Some((it, self.places()[it]?))).collect();
        let mut is_kept = vec![true; self.len()];
        for (at, first) in self.firsts(&timed).into_iter().enumerate() {
            is_kept[timed[at].0] = first == at;
        }
        (0..self.len()).filter(|&record| is_kept[record]).collect()
    }

    /// In words, the first place among `records`, which rise, where time fails to advance from
    /// one file to a later one.
    pub fn overlap(&self, records: impl Iterator<Item = usize>) -> Option<String> {
        if self.rises() || self.files[0].axis.is_reference {
            return None;
        }
        let timed: Vec<_> = records.filter_map(|it| Some((it, self.places()[it]?))).collect();
        let mut faults = timed.windows(2).filter(|pair| {
            self.file(pair[0].0) != self.file(pair[1].0) && pair[1].1.0 <= pair[0].1.0 + NOISE
        });
        let &[(before, from), (record, to)] = faults.next()? else { return None };
        let others = match faults.count() {
            0 => String::new(),
            count => format!(", and likewise at {count} more of the files"),
        };
        let fault = if to.0 + NOISE < from.0 { "runs backwards" } else { "repeats" };
        let (label, before, record) = (self.label(), self.describe(before), self.describe(record));
        Some(format!("{label} {fault} from {before} to {record}{others}"))
    }

    /// For each position, the first that has the same time.
    fn firsts(&self, timed: &[(usize, Instant)]) -> Vec<usize> {
        let steps = timed.windows(2).filter(|pair| self.file(pair[0].0) == self.file(pair[1].0));
        let least =
            steps.map(|pair| (pair[1].1.0 - pair[0].1.0).abs()).filter(|&step| step > 0).min();
        let blur = self.files.iter().map(|file| 2 * file.blur).fold(NOISE, i128::max);
        let tolerance = least.map_or(NOISE, |least| blur.min(least / 4));
        let mut order: Vec<usize> = (0..timed.len()).collect();
        order.sort_by_key(|&at| timed[at].1);
        let mut firsts = vec![0; timed.len()];
        for same in order.chunk_by(|&a, &b| timed[b].1.0 - timed[a].1.0 <= tolerance) {
            let first = same.iter().copied().min().unwrap_or(0);
            same.iter().for_each(|&at| firsts[at] = first);
        }
        firsts
    }

    /// Whether equal times within a file are several samples, as in a swath, rather than one twice.
    fn shares_times(&self, file: usize) -> bool {
        let (records, stamps) = (self.records_of(file), &self.files[file]);
        let places: Vec<Instant> =
            self.places()[records.clone()].iter().flatten().copied().collect();
        let standing = places.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let spacing = Spacing::of(self.calendar(), places);
        let is_calendar = matches!(spacing.frequency, Frequency::Monthly | Frequency::Yearly);
        let is_regular = spacing.is_even || (spacing.is_regular && is_calendar);
        let has_means = self.bounds(records.start).is_some_and(|bounds| bounds.nanos() > 0);
        stamps.are_samples || !(has_means || (is_regular && 3 * standing <= records.len()))
    }
}
