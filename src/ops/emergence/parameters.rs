//! The choices of an analysis. They are set by name from text, so that flags, the attributes of a
//! saved output and a web form share one parser.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

/// The most years that an index may span, and that a projection may run.
pub const MAX_YEARS: usize = 30_000;

/// Calendar years, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct YearRange {
    pub first: i32,
    pub last: i32,
}

impl YearRange {
    pub fn years(&self) -> RangeInclusive<i32> {
        self.first..=self.last
    }

    pub fn count(&self) -> usize {
        self.last.abs_diff(self.first) as usize + 1
    }
}

impl FromStr for YearRange {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let years = text
            .split_once(',')
            .and_then(|(first, last)| first.trim().parse().ok().zip(last.trim().parse().ok()));
        let (first, last) = years.context("expected two years, such as 1950,1999")?;
        ensure!(first <= last, "the first year is after the last");
        Ok(Self { first, last })
    }
}

impl fmt::Display for YearRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{}", self.first, self.last)
    }
}

/// Declares an enum whose values are typed, saved and listed by name.
macro_rules! named_choices {
    ($(#[$doc:meta])* $kind:ident { $($choice:ident = $name:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $($choice),+ }

        impl $kind {
            pub const NAMES: &[&str] = &[$($name),+];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::str::FromStr for $kind {
            type Err = anyhow::Error;

            fn from_str(text: &str) -> anyhow::Result<Self> {
                match text.trim() {
                    $($name => Ok(Self::$choice),)+
                    _ => anyhow::bail!("expected one of {}", Self::NAMES.join(", ")),
                }
            }
        }
    };
}
pub(super) use named_choices;

named_choices! {
    /// How a yearly series gives a year of emergence.
    Method { Trend = "trend", Snr = "snr", Ks = "ks", Departure = "departure" }
}

named_choices! {
    /// How the history period gives the range that a place is used to.
    Band { Range = "range", Percentile = "percentile" }
}

impl Method {
    /// The names of the parameters that this method reads.
    pub fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Trend => &[
                "method",
                "history",
                "tolerance",
                "band",
                "climatology",
                "trend",
                "confidence",
                "start",
                "years",
            ],
            Self::Snr => &["method", "history", "ratio"],
            Self::Ks => &["method", "history", "confidence", "ks-window", "min-years"],
            Self::Departure => &["method", "history", "min-years"],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    pub method: Method,
    pub history: YearRange,
    pub tolerance: f64,
    pub band: Band,
    pub climatology: YearRange,
    pub trend: YearRange,
    pub confidence: f64,
    pub start: i32,
    pub years: usize,
    pub ratio: f64,
    pub ks_window: usize,
    /// The least number of years with data after the date, for `ks` and `departure`.
    pub min_years: usize,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            method: Method::Trend,
            history: YearRange { first: 1950, last: 1999 },
            tolerance: 0.8,
            band: Band::Range,
            climatology: YearRange { first: 1980, last: 2009 },
            trend: YearRange { first: 2006, last: 2099 },
            confidence: 0.95,
            start: 2001,
            years: 200,
            ratio: 2.0,
            ks_window: 20,
            min_years: 10,
        }
    }
}

impl Parameters {
    /// Sets the parameter that the flag `--name` sets.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        self.parse(name, text).with_context(|| format!("--{name} {text}"))
    }

    fn parse(&mut self, name: &str, text: &str) -> Result<()> {
        match name {
            "method" => self.method = text.parse()?,
            "history" => self.history = text.parse()?,
            "tolerance" => self.tolerance = number(text, 0.0..=1.0)?,
            "band" => self.band = text.parse()?,
            "climatology" => self.climatology = text.parse()?,
            "trend" => self.trend = text.parse()?,
            "confidence" => self.confidence = number(text, 0.01..=0.999_999)?,
            "start" => self.start = number(text, -1_000_000..=1_000_000)?,
            "years" => self.years = number(text, 1..=MAX_YEARS)?,
            "ratio" => self.ratio = number(text, 0.0..=1000.0)?,
            "ks-window" => self.ks_window = number(text, 2..=100)?,
            "min-years" => self.min_years = number(text, 0..=MAX_YEARS)?,
            _ => bail!("no such parameter"),
        }
        Ok(())
    }

    /// Every parameter's name, with text that [`Parameters::set`] reads back exactly.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        vec![
            ("method", self.method.name().into()),
            ("history", self.history.to_string()),
            ("tolerance", self.tolerance.to_string()),
            ("band", self.band.name().into()),
            ("climatology", self.climatology.to_string()),
            ("trend", self.trend.to_string()),
            ("confidence", self.confidence.to_string()),
            ("start", self.start.to_string()),
            ("years", self.years.to_string()),
            ("ratio", self.ratio.to_string()),
            ("ks-window", self.ks_window.to_string()),
            ("min-years", self.min_years.to_string()),
        ]
    }

    /// The periods that the method reads, by the name of their flag.
    pub(super) fn periods(&self) -> Vec<(&'static str, YearRange)> {
        let all =
            [("history", self.history), ("climatology", self.climatology), ("trend", self.trend)];
        all.into_iter().filter(|(name, _)| self.method.parameters().contains(name)).collect()
    }
}

pub(super) fn number<T: FromStr + PartialOrd + fmt::Display>(
    text: &str,
    allowed: RangeInclusive<T>,
) -> Result<T> {
    let value = text.trim().parse().ok().filter(|value| allowed.contains(value));
    value
        .with_context(|| format!("expected a number from {} to {}", allowed.start(), allowed.end()))
}
