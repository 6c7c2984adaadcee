//! A prediction as text.

use std::fmt::{self, Display, Formatter};

use super::{Operations, Prediction, Usage};

/// Three digits and a decimal prefix: `1.14 G`.
fn prefixed(value: u64) -> String {
    let thousands = ((value as f64 * 1.0005).max(1.0).log10() / 3.0) as usize;
    match value as f64 / 1000f64.powi(thousands as i32) {
        _ if thousands == 0 => format!("{value} "),
        scaled => {
            format!("{} {}", three_digits(scaled), ["", "k", "M", "G", "T", "P", "E"][thousands])
        }
    }
}

fn three_digits(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 99.95) + usize::from(value < 9.995))
}

pub fn format_bytes(bytes: u64) -> String {
    prefixed(bytes) + "B"
}

pub fn format_seconds(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1.0 => (seconds * 1e3, "ms"),
        ..120.0 => (seconds, "s"),
        ..7200.0 => (seconds / 60.0, "min"),
        _ => (seconds / 3600.0, "h"),
    };
    format!("{} {unit}", three_digits(value))
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Display for Prediction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let terms =
            self.terms.named().into_iter().filter(|(_, seconds)| *seconds >= 0.005 * self.seconds);
        let terms: Vec<String> =
            terms.map(|(name, seconds)| format!("{name} {}", format_seconds(seconds))).collect();
        let each = if self.ranks > 1 {
            format!("each of {}", plural(self.ranks, "rank"))
        } else {
            "one process".to_owned()
        };
        writeln!(
            f,
            "time     {} ({} to {}) with {} in {each}",
            format_seconds(self.seconds),
            format_seconds(self.seconds_range[0]),
            format_seconds(self.seconds_range[1]),
            plural(self.threads, "thread")
        )?;
        writeln!(f, "         {}", terms.join(", "))?;
        writeln!(f, "memory   {} at the peak, in {each}", format_bytes(self.peak_memory_bytes))?;
        writeln!(
            f,
            "cache    holds {:.0}% of the input; {} if it held none",
            100.0 * self.cached_fraction,
            format_seconds(self.cold_seconds)
        )?;
        if self.fetch_requests > 0 {
            let requests = plural(self.fetch_requests as usize, "request");
            writeln!(f, "fetch    {} in {requests}", format_bytes(self.fetch_bytes))?;
        }
        match &self.calibrated {
            Some(when) => writeln!(f, "speeds   measured {when}")?,
            None => {
                writeln!(f, "speeds   built-in defaults; `nccost calibrate` measures this machine")?
            }
        }
        if let Some(batch) = self.batch {
            writeln!(
                f,
                "batch    --ntasks={} --cpus-per-task={} --time={:02}:{:02}:00 --mem-per-cpu={}M (extrapolated, with margins)",
                self.ranks,
                self.threads,
                batch.minutes / 60,
                batch.minutes % 60,
                (batch.memory_per_rank_bytes >> 20).div_ceil(self.threads as u64),
            )?;
        }
        self.uncounted.iter().try_for_each(|what| writeln!(f, "not counted: {what}"))?;
        writeln!(f)?;
        self.table(f)
    }
}

impl Prediction {
    fn table(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let count = |value| prefixed(value).trim_end().to_owned();
        let row = |name: &str,
                   [elements, read, written, flops, int_ops]: [u64; 5],
                   published: Option<Operations>,
                   marks: [bool; 2]| {
            let model = published.map_or(["-".to_owned(), "-".to_owned()], |model| {
                [model.flops, model.int_ops].map(count)
            });
            let own = [
                name.to_owned(),
                count(elements),
                format_bytes(read),
                format_bytes(written),
                count(flops),
                count(int_ops),
            ];
            own.into_iter()
                .chain(model)
                .chain(marks.map(|mark| if mark { "yes" } else { "" }.to_owned()))
                .collect::<Vec<_>>()
        };
        let heads = [
            "variable",
            "elements",
            "read",
            "written",
            "flops",
            "int ops",
            "published flops",
            "published int ops",
            "WRU",
            "MRV",
        ];
        let mut rows = vec![heads.map(String::from).to_vec()];
        for v in &self.variables {
            rows.push(row(
                &v.name,
                [v.elements, v.read_bytes, v.write_bytes, v.flops, v.int_ops],
                v.published,
                [v.wru, v.mrv],
            ));
        }
        let elements = self.variables.iter().map(|variable| variable.elements).sum();
        rows.push(row(
            "total",
            [elements, self.read_bytes, self.write_bytes, self.flops, self.int_ops],
            self.published,
            [false; 2],
        ));
        let columns = if self.published.is_some() { heads.len() } else { 6 };
        let widths: Vec<usize> = (0..columns)
            .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
            .collect();
        for row in rows {
            let cells =
                row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("  {cell:>width$}"));
            writeln!(
                f,
                "{}",
                format!("{:<1$}{2}", row[0], widths[0], cells.collect::<String>()).trim_end()
            )?;
        }
        Ok(())
    }

    /// The prediction beside what a run used.
    pub fn beside(&self, used: &Usage) -> String {
        let bytes =
            |name, predicted, measured| [name, format_bytes(predicted), format_bytes(measured)];
        let rows = [
            ["", "predicted", "measured"].map(String::from),
            ["time".to_owned(), format_seconds(self.seconds), format_seconds(used.seconds)],
            bytes("read".to_owned(), self.read_bytes, used.read_bytes),
            bytes("written".to_owned(), self.write_bytes, used.write_bytes),
            bytes("memory".to_owned(), self.peak_memory_bytes, used.peak_memory_bytes),
        ];
        let fetched = [
            bytes("fetched".to_owned(), self.fetch_bytes, used.fetch_bytes),
            [
                "requests".to_owned(),
                self.fetch_requests.to_string(),
                used.fetch_requests.to_string(),
            ],
        ];
        rows.iter()
            .chain(fetched.iter().filter(|_| used.fetch_requests > 0))
            .map(|[name, predicted, measured]| format!("{name:<8}{predicted:>10}{measured:>10}\n"))
            .collect()
    }
}
