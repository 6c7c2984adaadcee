//! What a directory of data holds: variables, years, and which files form one series.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::SystemTime;

use anyhow::{Result, bail};
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use super::limits::{ApiRefusal, DIRECTORY_ENTRIES};
use super::reader;
use super::workspace::visible_entries;
use crate::cf::time::Timeline;
use crate::cf::{Source, View};
use crate::dataset::{Attributes, VarId};
use crate::io::Dataset;
use crate::ops::emergence::{Settings, is_output};
use crate::ops::selection::Selection;
use crate::resources::{locked, parallel_map};

/// A date or a range of dates in a file's name, such as `1950`, `0001-01` or `195001-200512`.
static DATES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[0-9]{4,}(?:[-_][0-9]{2,})*").ok());
/// The characters of an attribute that are shown.
const ATTRIBUTE_CHARACTERS: usize = 20_000;

/// A file's size and time of change.
type CatalogStamp = (u64, Option<SystemTime>);
/// A year, a month, a day, an hour, a minute and a second.
pub type Date = (i32, u8, u8, u8, u8, u8);

pub struct Catalog {
    data: PathBuf,
    known: Mutex<HashMap<PathBuf, (CatalogStamp, Arc<FileSummary>)>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct CatalogVariable {
    name: String,
    long_name: Option<String>,
    units: Option<String>,
    /// Each name with its length, which time lacks.
    dimensions: Vec<(String, Option<usize>)>,
}

struct FileSummary {
    variables: Vec<CatalogVariable>,
    calendar: Option<String>,
    dates: Option<(Date, Date)>,
    steps: usize,
}

struct CatalogFile {
    name: String,
    bytes: u64,
    contents: Arc<FileSummary>,
}

impl Catalog {
    pub fn new(data: &Path) -> Self {
        Self { data: data.to_owned(), known: Mutex::default() }
    }

    /// One directory, given relative to the data directory.
    pub fn list(&self, directory: &str) -> Result<Value> {
        let (files, directory) = (reader(&self.data)?, Path::new(directory));
        files.permit(&Path::new(".").join(directory), false)?;
        if !self.data.join(directory).is_dir() {
            bail!(ApiRefusal::NotFound(format!("directory {}", directory.display())));
        }
        let (mut directories, mut candidates) = (Vec::new(), Vec::new());
        let mut others = BTreeMap::new();
        for entry in visible_entries(&self.data.join(directory))? {
            let name = entry.file_name().to_string_lossy().into_owned();
            match files.metadata(&directory.join(&name)) {
                Some(found) if is_dataset(&name, &found) => {
                    let bytes = if found.is_file() { found.len() } else { 0 };
                    candidates.push((name, (bytes, found.modified().ok())))
                }
                Some(found) if found.is_dir() => directories.push(name),
                _ => drop(others.insert(name, "not a file within the data directory".to_owned())),
            }
        }
        directories.sort();
        candidates.sort();
        let read =
            |(name, stamp): &(String, CatalogStamp)| self.contents(&directory.join(name), *stamp);
        let read: Vec<_> = parallel_map(&candidates, read);
        let mut readable = Vec::new();
        for ((name, (bytes, _)), contents) in candidates.into_iter().zip(read) {
            match contents {
                Ok(contents) => readable.push(CatalogFile { name, bytes, contents }),
                Err(error) => drop(others.insert(name, error.root_cause().to_string())),
            }
        }
        let series = into_series(readable).into_iter();
        let series: Vec<_> = series.map(|files| describe_series(directory, &files)).collect();
        let others: Vec<_> =
            others.iter().map(|(name, reason)| json!({"name": name, "reason": reason})).collect();
        Ok(json!({"directories": directories, "series": series, "others": others}))
    }

    fn contents(&self, name: &Path, stamp: CatalogStamp) -> Result<Arc<FileSummary>> {
        // A store's directory does not show its changes.
        let is_current = |old: &&(CatalogStamp, _)| old.0 == stamp && stamp.0 > 0;
        if let Some((_, contents)) = locked(&self.known).get(name).filter(is_current) {
            return Ok(contents.clone());
        }
        let contents = Arc::new(FileSummary::of(&reader(&self.data)?.open(name)?));
        let mut known = locked(&self.known);
        if known.len() >= DIRECTORY_ENTRIES {
            known.clear();
        }
        known.insert(name.to_owned(), (stamp, contents.clone()));
        Ok(contents)
    }
}

impl FileSummary {
    fn of(dataset: &Dataset) -> Self {
        let header = &View::new(dataset.header.clone());
        let (locates, mut time) = (header.locators(), None);
        let mut describe = |var: VarId| {
            let axis = header.time_of(var);
            time = time.or(axis.map(|(_, axis)| (var, axis)));
            let dimensions = header.dimension_names(var).into_iter().zip(header.shape(var));
            let dimensions = dimensions.enumerate().map(|(at, (name, len))| {
                (name.to_owned(), axis.is_none_or(|(axis, _)| axis != at).then_some(len))
            });
            let attributes = header.attributes(var);
            CatalogVariable {
                name: header.label(var),
                long_name: attributes.long_name().or_else(|| attributes.standard_name()),
                units: attributes.units(),
                dimensions: dimensions.collect(),
            }
        };
        let data = (0..locates.len()).filter(|&var| !locates[var]);
        let mut variables: Vec<_> = data.map(&mut describe).collect();
        variables.sort_by_key(|variable| std::cmp::Reverse(variable.dimensions.len()));
        Self {
            variables,
            calendar: time.and_then(|(_, axis)| header.attributes(axis.var).calendar_name()),
            dates: time.and_then(|(var, _)| first_and_last(dataset, var)),
            steps: time.map_or(0, |(_, axis)| header.dimensions[axis.dim].len),
        }
    }
}

/// Where the first and the last record of `var` lie. `None` for times that do not decode, which is
/// no reason to hide the file.
pub fn first_and_last(dataset: &Dataset, var: VarId) -> Option<(Date, Date)> {
    let mut ends = Selection::whole(dataset.clone(), Vec::new());
    let dim = ends.view().time_of(var)?.1.dim;
    ends.set_indices(dim, [0, ends.length(dim).checked_sub(1)?].into_iter().collect());
    let timeline = Timeline::read(&ends, dim, &[var]).ok()??;
    let date = |record| {
        let date = timeline.units().ok()?.calendar.date_time(timeline.place(record).ok()?).ok()?;
        Some((date.year, date.month, date.day, date.hour, date.minute, date.second))
    };
    Some((date(0)?, date(1)?))
}

/// Whether an entry is read as one, as a file or a Zarr store is.
pub fn is_dataset(name: &str, entry: &std::fs::Metadata) -> bool {
    entry.is_file() || (entry.is_dir() && name.ends_with(".zarr"))
}

/// Those of the files under `directory` that `toe` wrote with their index and their maps.
pub fn outputs_of_toe(directory: &Path, names: Vec<String>) -> Vec<String> {
    let check = |name: String| {
        let header = reader(directory).ok()?.open(name.as_ref()).ok()?.header;
        (is_output(&header) && matches!(Settings::saved(&header), Ok(Some(_)))).then_some(name)
    };
    parallel_map(names, check).into_iter().flatten().collect()
}

/// A name with `*` for its last date.
fn pattern(name: &str) -> String {
    match DATES.as_ref().and_then(|dates| dates.find_iter(name).last()) {
        Some(date) => format!("{}*{}", &name[..date.start()], &name[date.end()..]),
        None => name.to_owned(),
    }
}

/// Files form a series if their names differ only in a date, they have the same variables, grid and
/// calendar, and they follow each other in time.
fn into_series(files: Vec<CatalogFile>) -> Vec<Vec<CatalogFile>> {
    let mut alike: HashMap<_, Vec<CatalogFile>> = HashMap::new();
    for file in files {
        let FileSummary { variables, calendar, .. } = &*file.contents;
        let key = (pattern(&file.name), variables.clone(), calendar.clone());
        alike.entry(key).or_default().push(file);
    }
    let by_time =
        |files| super::series::into_series(files, &|file: &CatalogFile| file.contents.dates);
    let mut series: Vec<_> = alike.into_values().flat_map(by_time).collect();
    series.sort_by(|a, b| a[0].name.cmp(&b[0].name));
    series
}

fn describe_series(directory: &Path, files: &[CatalogFile]) -> Value {
    let years = |file: &CatalogFile| file.contents.dates.map(|(first, last)| (first.0, last.0));
    let (first, last) = (&files[0], &files[files.len() - 1]);
    let gap = |pair: &[CatalogFile]| {
        let (earlier, later) = years(&pair[0]).zip(years(&pair[1]))?;
        (later.0 > earlier.1 + 1).then_some((earlier.1 + 1, later.0 - 1))
    };
    let describe = |file: &CatalogFile| json!({"path": directory.join(&file.name), "bytes": file.bytes, "years": years(file)});
    json!({
        "name": if files.len() > 1 { pattern(&first.name) } else { first.name.clone() },
        "years": years(first).zip(years(last)).map(|(first, last)| (first.0, last.1)),
        "gaps": files.windows(2).filter_map(gap).collect::<Vec<_>>(),
        "steps": files.iter().map(|file| file.contents.steps).sum::<usize>(),
        "calendar": first.contents.calendar,
        "bytes": files.iter().map(|file| file.bytes).sum::<u64>(),
        "variables": first.contents.variables,
        "files": files.iter().map(describe).collect::<Vec<_>>(),
    })
}

/// The header of one file under `directory`.
pub fn describe_file(directory: &Path, name: &str) -> Result<Value> {
    let header = reader(directory)?.open(name.as_ref())?.header;
    let attributes = |attributes: &Attributes| {
        let pairs = attributes.iter().map(|attribute| {
            let numbers = || attribute.value.numbers().map(|number| number.to_string());
            let text = attribute.value.as_text();
            let text = text.unwrap_or_else(|| numbers().collect::<Vec<_>>().join(", "));
            (attribute.name.clone(), text.chars().take(ATTRIBUTE_CHARACTERS).collect::<String>())
        });
        pairs.collect::<Vec<_>>()
    };
    let variables = header.variables.iter().enumerate().map(|(var, variable)| {
        json!({
            "name": header.label(var),
            "type": variable.ty.name(),
            "dimensions": header.dimension_names(var).into_iter().zip(header.shape(var)).collect::<Vec<_>>(),
            "attributes": attributes(&variable.attributes),
        })
    });
    Ok(json!({
        "attributes": attributes(&header.groups[0].attributes),
        "variables": variables.collect::<Vec<_>>(),
        "emergence": matches!(Settings::saved(&header), Ok(Some(_))),
    }))
}
