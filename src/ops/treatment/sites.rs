//! The places of `--point`, and those of `--points` from a table as people save it.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use crate::cf::grid::LonLat;

const MAX_SITES: usize = 100_000;
const DELIMITERS: [u8; 5] = *b",;\t| ";
const LONGITUDES: [&str; 5] = ["longitude", "lon", "long", "lng", "x"];
const LATITUDES: [&str; 3] = ["latitude", "lat", "y"];
const NAMES: [&str; 9] =
    ["name", "station", "site", "label", "location", "place", "city", "id", "code"];

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub place: LonLat,
    pub name: Option<String>,
}

impl FromStr for Site {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (longitude, latitude) = text
            .split_once(',')
            .filter(|(_, rest)| !rest.contains(','))
            .context("expected the longitude and the latitude, as in -123.1,49.3")?;
        Ok(Self { place: place(longitude, latitude)?, name: None })
    }
}

impl Site {
    pub fn describe(&self) -> String {
        let [x, y] = self.place;
        self.name.as_ref().map_or(format!("{x},{y}"), |name| format!("{name} ({x},{y})"))
    }
}

fn place(longitude: &str, latitude: &str) -> Result<LonLat> {
    let read = |text: &str, what, sides, limit: f64| {
        let degrees = degrees(text, sides)
            .with_context(|| format!("\"{text}\" is not a {what} in decimal degrees"))?;
        ensure!(degrees.abs() <= limit, "the {what} {degrees} is beyond {limit} degrees");
        Ok(degrees)
    };
    Ok([
        read(longitude, "longitude", ['E', 'W'], 360.0)?,
        read(latitude, "latitude", ['N', 'S'], 90.0)?,
    ])
}

/// `-49.25`, `−49,25` or `49.25° S`.
fn degrees(text: &str, [plus, minus]: [char; 2]) -> Option<f64> {
    let text = text.to_uppercase().replace(['−', '–'], "-").replace(',', ".");
    let number = text
        .trim_matches(|c: char| c.is_whitespace() || [plus, minus, '°', 'º', '\''].contains(&c));
    let value = number.parse().ok().filter(|value: &f64| value.is_finite())?;
    let is_opposite = text.replacen(number, "", 1).contains(minus);
    // A sign beside W or S could repeat that or undo it.
    (!is_opposite || value >= 0.0).then_some(if is_opposite { -value } else { value })
}

#[derive(Clone, Copy)]
struct SiteColumns {
    longitude: usize,
    latitude: usize,
    name: Option<usize>,
}

fn words(heading: &str) -> Vec<String> {
    heading
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

impl SiteColumns {
    fn of_header(row: &StringRecord) -> Result<Option<Self>> {
        let headings: Vec<Vec<String>> = row.iter().map(words).collect();
        let all_of = |names: &[&str]| {
            let with = |name: &&str| {
                Vec::from_iter(
                    (0..row.len()).filter(|&at| headings[at].iter().any(|it| it == name)),
                )
            };
            names.iter().map(with).find(|found| !found.is_empty()).unwrap_or_default()
        };
        let (longitude, latitude) = match (&all_of(&LONGITUDES)[..], &all_of(&LATITUDES)[..]) {
            (xs, ys) if xs.is_empty() || ys.is_empty() || xs.iter().any(|x| ys.contains(x)) => {
                return Ok(None);
            }
            (&[x], &[y]) => (x, y),
            _ => {
                bail!("several columns could hold the longitude or the latitude; leave one of each")
            }
        };
        let says = |at: usize, sides: [&str; 2]| {
            headings[at].iter().any(|word| sides.contains(&word.as_str()))
        };
        ensure!(
            !says(longitude, ["w", "west"]) && !says(latitude, ["s", "south"]),
            "the heading counts degrees west or south; give degrees east and north, negative for west and south"
        );
        let is_other = |at: &usize| ![longitude, latitude].contains(at);
        let name = NAMES.iter().find_map(|name| all_of(&[name]).into_iter().find(is_other));
        Ok(Some(Self { longitude, latitude, name }))
    }

    /// Without a header, only numbers beyond 90 tell which of two columns holds longitudes.
    fn of_numbers(rows: &[StringRecord]) -> Option<Self> {
        let column = |at| {
            rows.iter().map(|row| degrees(row.get(at)?, ['+'; 2])).collect::<Option<Vec<f64>>>()
        };
        let numeric: Vec<_> =
            (0..rows.first()?.len()).filter_map(|at| Some((at, column(at)?))).collect();
        let is_wide = |values: &[f64]| values.iter().any(|value| value.abs() > 90.0);
        let (longitude, latitude) =
            match &numeric[..] {
                [(a, first), (b, second)] if is_wide(first) != is_wide(second) => {
                    if is_wide(first) { (*a, *b) } else { (*b, *a) }
                }
                _ => return None,
            };
        Some(Self {
            longitude,
            latitude,
            name: (0..rows[0].len()).find(|at| ![longitude, latitude].contains(at)),
        })
    }

    fn site(self, row: &StringRecord, width: usize) -> Result<Site> {
        ensure!(
            row.iter().skip(width).all(str::is_empty),
            "it has more fields than the header; put quotes round any name or number that holds the separator"
        );
        let field = |at| row.get(at).unwrap_or_default();
        let name = self.name.map(field).filter(|name| !name.is_empty()).map(String::from);
        Ok(Site { place: place(field(self.longitude), field(self.latitude))?, name })
    }
}

fn rows(text: &str, delimiter: u8) -> Result<Vec<StringRecord>> {
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for row in reader.records() {
        let mut row = row?;
        if delimiter == b' ' {
            let position = row.position().cloned();
            row = row.iter().filter(|field| !field.is_empty()).collect();
            row.set_position(position);
        }
        rows.extend(row.iter().any(|field| !field.is_empty()).then_some(row));
        // The margin is for a title and a header.
        ensure!(rows.len() <= MAX_SITES + 100, "the limit is {MAX_SITES} points");
    }
    Ok(rows)
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Site>> {
    let (text, _, is_faulty) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_faulty && !text.contains('\0'), "it is not UTF-8 text; save it as CSV UTF-8");
    let line = |row: &StringRecord| {
        // The reader's position is before any blank lines that it skipped.
        let (before, rest) =
            text.as_bytes().split_at(row.position().map_or(0, |it| it.byte() as usize));
        let blanks = rest.iter().take_while(|byte| b"\r\n".contains(byte));
        format!("line {}", 1 + before.iter().chain(blanks).filter(|&&byte| byte == b'\n').count())
    };
    let sites = |columns: SiteColumns, rows: &[StringRecord], header: Option<&StringRecord>| {
        let width = header.map_or(usize::MAX, StringRecord::len);
        let rows = rows.iter().filter(|row| header.is_none_or(|header| !row.iter().eq(header)));
        let mut sites: Vec<Site> = rows
            .map(|row| columns.site(row, width).with_context(|| line(row)))
            .collect::<Result<_>>()?;
        // A spreadsheet may end with the sums of its columns.
        sites.pop_if(|last| {
            last.name.as_ref().is_some_and(|name| ["total", "sum"].contains(&&*name.to_lowercase()))
        });
        ensure!(!sites.is_empty(), "there are no points below the header");
        Ok(sites)
    };
    for delimiter in DELIMITERS {
        let rows = rows(&text, delimiter)?;
        for (at, row) in rows.iter().enumerate() {
            if let Some(columns) = SiteColumns::of_header(row).with_context(|| line(row))? {
                return sites(columns, &rows[at + 1..], Some(row));
            }
        }
    }
    for delimiter in DELIMITERS {
        let rows = rows(&text, delimiter)?;
        if let Some(columns) = SiteColumns::of_numbers(&rows) {
            return sites(columns, &rows, None);
        }
    }
    bail!("no line names the columns; begin with one such as name,lon,lat")
}
