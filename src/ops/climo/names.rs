//! What the inputs and the outputs are called, and where they lie.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::months::YearMonth;
use crate::ops::named_files::is_netcdf_name;

/// The names of files that each hold a month or a year.
#[derive(Clone, Debug)]
pub struct DatedName {
    before: String,
    /// What stands between the year and the month.
    between: &'static str,
    after: String,
}

/// The directories of outputs on the inputs' grid and on the new one.
#[derive(Clone, Debug)]
pub struct Folders {
    pub native: PathBuf,
    /// `None` for the same.
    pub regridded: Option<PathBuf>,
}

impl DatedName {
    /// `BEFORE` `YYYY-MM` `AFTER`
    pub fn new(before: String, after: &str) -> Self {
        Self { before, between: "-", after: after.to_owned() }
    }

    /// The pattern of a name that ends in `YYYYMM`, or in `YYYY-MM` with any day and time, and
    /// its month.
    pub fn of(name: &Path) -> Option<(Self, YearMonth)> {
        static DATE: LazyLock<Regex> = LazyLock::new(|| {
            let date =
                r"(?:([0-9]{4,6})-([0-9]{2})(?:-[0-9]{2})?(?:[-_][0-9.]+)?|([0-9]{4})([0-9]{2}))";
            Regex::new(&format!(r"{date}\.[a-z0-9]+$")).expect("the expression is valid")
        });
        let name = name.file_name().filter(|_| is_netcdf_name(name))?.to_str()?;
        let found = DATE.captures(name)?;
        let (year, month) = found.get(1).zip(found.get(2)).or(found.get(3).zip(found.get(4)))?;
        let (before, after) = (&name[..year.start()], &name[month.end()..]);
        let number = month.as_str().parse().ok().filter(|month| (1..=12).contains(month))?;
        let between = if year.end() == month.start() { "" } else { "-" };
        let is_whole = !before.ends_with(|letter: char| letter.is_ascii_digit());
        let pattern = Self { before: before.to_owned(), between, after: after.to_owned() };
        is_whole.then_some((pattern, YearMonth::new(year.as_str().parse().ok()?, number)))
    }

    /// What precedes the date.
    pub fn prefix(&self) -> &str {
        self.before.trim_end_matches(['.', '_', '-'])
    }

    pub fn name(&self, month: YearMonth) -> String {
        let Self { before, between, after } = self;
        format!("{before}{:04}{between}{:02}{after}", month.year(), month.month())
    }
}

/// What a map's name says of its destination: `b_aave` in `map_a_to_b_aave.20200101.nc`.
pub fn grid_suffix(map: Option<&Path>) -> String {
    let name = map.and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
    let Some((_, grid)) = name.rsplit_once("_to_") else { return "rgr".to_owned() };
    let is_date = |text: &str| text.len() >= 6 && text.bytes().all(|byte| byte.is_ascii_digit());
    grid.rsplit_once('.')
        .filter(|(_, last)| is_date(last))
        .map_or(grid, |(grid, _)| grid)
        .to_owned()
}

impl Folders {
    /// That of regridded outputs, unless it is the other.
    pub fn apart(&self) -> Option<&Path> {
        fn steps(path: &Path) -> impl Iterator<Item = Component<'_>> {
            path.components().filter(|step| *step != Component::CurDir)
        }
        self.regridded.as_deref().filter(|regridded| steps(regridded).ne(steps(&self.native)))
    }

    /// The file for a `stem`. A regridded one has the `suffix` of its grid, which it takes only
    /// where it lies beside the other.
    pub fn path(&self, stem: &str, suffix: Option<&str>) -> PathBuf {
        match (suffix, self.apart()) {
            (None, _) => self.native.join(format!("{stem}.nc")),
            (Some(_), Some(apart)) => apart.join(format!("{stem}.nc")),
            (Some(suffix), None) => self.native.join(format!("{stem}_{suffix}.nc")),
        }
    }
}
