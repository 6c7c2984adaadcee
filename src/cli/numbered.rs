//! `-n`: a series of file names from the first name and a rule for counting.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

const MAX_FILES: usize = 1_000_000;
const MAX_DIGITS: usize = 18;

/// `COUNT[,DIGITS[,STEP[,MAX[,MIN[,yyyymm]]]]]`.
#[derive(Debug)]
pub(super) struct Numbering {
    count: usize,
    digits: usize,
    step: i64,
    /// After the first of these the number starts again at the second.
    wrap: Option<(i64, i64)>,
    /// Only the last two digits wrap, and doing so counts up the year before them.
    year_month: bool,
}

impl FromStr for Numbering {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fields: Vec<&str> = text.split(',').collect();
        let number = |place: usize| {
            let field = fields.get(place);
            field
                .map(|field| {
                    field
                        .parse::<i32>()
                        .map(i64::from)
                        .with_context(|| format!("`{field}` is not a whole number"))
                })
                .transpose()
        };
        let year_month = match fields.get(5..).unwrap_or_default() {
            [] => false,
            ["yyyymm"] => true,
            _ => bail!("expected COUNT,DIGITS,STEP,MAX,MIN and then only `yyyymm`"),
        };
        let within = |value: i64, most| {
            usize::try_from(value).ok().filter(|value| (1..=most).contains(value))
        };
        let minimum = number(4)?.unwrap_or(1);
        Ok(Self {
            count: within(number(0)?.unwrap_or(1), MAX_FILES)
                .with_context(|| format!("the number of files must be from 1 to {MAX_FILES}"))?,
            digits: within(number(1)?.unwrap_or(3), MAX_DIGITS)
                .with_context(|| format!("the number of digits must be from 1 to {MAX_DIGITS}"))?,
            step: number(2)?.unwrap_or(1),
            wrap: number(3)?.filter(|&maximum| maximum != 0).map(|maximum| (maximum, minimum)),
            year_month,
        })
    }
}

impl Numbering {
    /// All the names, starting with `first`, whose number stands last or just before its extension.
    pub(super) fn names(&self, first: &Path) -> Result<Vec<PathBuf>> {
        let name = first.as_os_str().as_bytes();
        let extension = first
            .extension()
            .map(OsStrExt::as_bytes)
            .filter(|text| !text.iter().all(u8::is_ascii_digit));
        let (stem, suffix) = name.split_at(name.len() - extension.map_or(0, |text| text.len() + 1));
        let (prefix, digits) = stem.split_at(stem.len().saturating_sub(self.digits));
        ensure!(
            digits.len() == self.digits && digits.iter().all(u8::is_ascii_digit),
            "-n needs {} digits at the end of {}, before any extension",
            self.digits,
            first.display()
        );
        let start = String::from_utf8_lossy(digits).parse()?;
        let numbers = std::iter::successors(Some(start), |&number| Some(self.after(number)));
        let name_of = |number: i64| {
            ensure!(number >= 0, "-n counts below zero from {}", first.display());
            let digits = format!("{number:0width$}", width = self.digits);
            Ok(OsString::from_vec([prefix, digits.as_bytes(), suffix].concat()).into())
        };
        numbers.take(self.count).map(name_of).collect()
    }

    fn after(&self, number: i64) -> i64 {
        let Some((maximum, minimum)) = self.wrap else { return number + self.step };
        // Only as many digits wrap as the maximum has; those before them are kept, or are the year.
        let period =
            if self.year_month { 100 } else { 10_i64.pow(maximum.unsigned_abs().ilog10() + 1) };
        match number % period + self.step > maximum {
            true => (number / period + i64::from(self.year_month)) * period + minimum,
            false => number + self.step,
        }
    }
}
