//! Rectilinear grids from NCO's keys and from CDO's names.

use anyhow::{Context as _, Result, bail, ensure};

use super::cells::ensure_countable;
use crate::cf::angle::TURN;
use crate::cf::grid::{AxisMeasure, GaussianLatitudes, MAX_GAUSSIAN_LATITUDES, cells_between};
use crate::dataset::did_you_mean;
use crate::regrid::{GridAxis, GridCells, HorizontalGrid};

const MAX_AXIS_CELLS: usize = 1 << 22;

pub const TITLE_KEYS: [&str; 2] = ["ttl", "grd_ttl"];
pub const GRID_KEYS: [&str; 15] = [
    "ttl", "grd_ttl", "latlon", "lonlat", "lat_nbr", "lon_nbr", "lat_typ", "lon_typ", "lat_drc",
    "snwe", "wesn", "lat_sth", "lat_nrt", "lon_wst", "lon_est",
];

#[derive(Clone, Copy, Default, PartialEq)]
enum LatitudeSpacing {
    #[default]
    Uniform,
    /// The outer centres lie on the outer edges.
    Capped,
    Gaussian,
}

#[derive(Default)]
struct GridDescription {
    /// Of latitudes and longitudes.
    counts: [Option<f64>; 2],
    /// South, north, west and east.
    limits: [Option<f64>; 4],
    spacing: LatitudeSpacing,
    falls: bool,
    /// Where a global grid's longitudes begin.
    origin: f64,
    /// Whether that is the first cell's edge rather than its centre.
    begins_at_edge: bool,
}

pub fn described_grid(keys: &[(String, String)]) -> Result<HorizontalGrid> {
    let mut description = GridDescription::default();
    for (key, value) in keys {
        ensure!(
            GRID_KEYS.contains(&key.as_str()),
            "{key} is no key of a grid{}",
            did_you_mean(key, GRID_KEYS)
        );
        description.set(key, value.trim()).with_context(|| format!("{key}={value}"))?;
    }
    description.grid()
}

impl GridDescription {
    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let fill = |slots: &mut [Option<f64>], order: &[usize]| {
            let number = |text: &str| text.trim().parse().ok().filter(|it: &f64| it.is_finite());
            let numbers: Option<Vec<f64>> = value.split(',').map(number).collect();
            let numbers = numbers.filter(|all| all.len() == order.len()).with_context(|| {
                match order.len() {
                    1 => "expected a number".to_owned(),
                    count => format!("expected {count} numbers with commas between them"),
                }
            })?;
            order.iter().zip(numbers).for_each(|(&at, number)| slots[at] = Some(number));
            anyhow::Ok(())
        };
        match (key, value.to_lowercase().as_str()) {
            ("latlon", _) => fill(&mut self.counts, &[0, 1])?,
            ("lonlat", _) => fill(&mut self.counts, &[1, 0])?,
            ("lat_nbr", _) => fill(&mut self.counts, &[0])?,
            ("lon_nbr", _) => fill(&mut self.counts, &[1])?,
            ("snwe", _) => fill(&mut self.limits, &[0, 1, 2, 3])?,
            ("wesn", _) => fill(&mut self.limits, &[2, 3, 0, 1])?,
            ("lat_sth", _) => fill(&mut self.limits, &[0])?,
            ("lat_nrt", _) => fill(&mut self.limits, &[1])?,
            ("lon_wst", _) => fill(&mut self.limits, &[2])?,
            ("lon_est", _) => fill(&mut self.limits, &[3])?,
            ("lat_typ", "uni" | "uniform" | "eqa" | "rgl") => {
                self.spacing = LatitudeSpacing::Uniform
            }
            ("lat_typ", "cap" | "fv" | "fix" | "yarmulke") => {
                self.spacing = LatitudeSpacing::Capped
            }
            ("lat_typ", "gss" | "gaussian") => self.spacing = LatitudeSpacing::Gaussian,
            ("lat_typ", _) => bail!("expected uni, cap, fv or gss"),
            ("lon_typ", "grn_ctr" | "ctr_grn") => (self.origin, self.begins_at_edge) = (0.0, false),
            ("lon_typ", "grn_wst" | "wst_grn") => (self.origin, self.begins_at_edge) = (0.0, true),
            ("lon_typ", "180_ctr" | "ctr_180") => {
                (self.origin, self.begins_at_edge) = (-180.0, false)
            }
            ("lon_typ", "180_wst" | "wst_180") => {
                (self.origin, self.begins_at_edge) = (-180.0, true)
            }
            ("lon_typ", _) => bail!("expected grn_ctr, grn_wst, 180_ctr or 180_wst"),
            ("lat_drc", "s2n" | "south2north") => self.falls = false,
            ("lat_drc", "n2s" | "north2south") => self.falls = true,
            ("lat_drc", _) => bail!("expected s2n or n2s"),
            _ => {}
        }
        Ok(())
    }

    fn grid(&self) -> Result<HorizontalGrid> {
        let [rows, columns] =
            counts(self.counts[0].unwrap_or(180.0), self.counts[1].unwrap_or(360.0))?;
        let [south, north, west, east] = self.limits;
        let (south, north) = (south.unwrap_or(-90.0), north.unwrap_or(90.0));
        ensure!(
            -90.0 <= south && south < north && north <= 90.0,
            "the latitudes must rise from south to north within -90 and 90, but are {south} and {north}"
        );
        let mut latitude = match self.spacing {
            LatitudeSpacing::Uniform => uniform(south, north - south, rows, true),
            LatitudeSpacing::Capped => {
                ensure!(rows > 1, "a grid with caps needs two latitudes or more");
                capped(south, north, rows)
            }
            LatitudeSpacing::Gaussian => {
                ensure!(
                    north - south == 180.0,
                    "Gaussian latitudes run from pole to pole; leave their limits out"
                );
                gaussian(rows)?
            }
        };
        if self.falls {
            reverse(&mut latitude);
        }
        if west.or(east).is_none() {
            return Ok(rectilinear(
                latitude,
                uniform(self.origin, TURN, columns, self.begins_at_edge),
            ));
        }
        let (west, east) = (west.unwrap_or(0.0), east.unwrap_or(TURN));
        ensure!(
            west < east && east - west <= TURN,
            "the longitudes must rise from west to east by up to 360, but are {west} and {east}"
        );
        Ok(rectilinear(latitude, uniform(west, east - west, columns, true)))
    }
}

/// `None` for what is no name of a grid.
pub fn named_grid(name: &str) -> Option<Result<HorizontalGrid>> {
    let name = name.to_lowercase();
    let whole = |text: &str| {
        text.bytes().all(|it| it.is_ascii_digit()).then(|| text.parse::<f64>().ok())?
    };
    let number = |text: &str| text.parse::<f64>().ok().filter(|it| it.is_finite());
    if let Some(step) = name.strip_prefix("global_") {
        return Some(of_step(number(step)?, false));
    }
    if let Some(step) = name.strip_prefix("zonal_") {
        return Some(of_step(number(step)?, true));
    }
    if let Some(half) = name.strip_prefix(['f', 'n']) {
        return Some(full_gaussian(whole(half)?));
    }
    let (columns, rows) = name.strip_prefix('r')?.split_once('x')?;
    Some(counts(whole(rows)?, whole(columns)?).map(|[rows, columns]| {
        let has_caps = rows % 2 == 1 && rows > 1;
        let latitude =
            if has_caps { capped(-90.0, 90.0, rows) } else { uniform(-90.0, 180.0, rows, true) };
        rectilinear(latitude, uniform(0.0, TURN, columns, false))
    }))
}

/// Cells of `step` degrees from the south pole and the date line, whether or not it divides the globe.
fn of_step(step: f64, is_zonal: bool) -> Result<HorizontalGrid> {
    ensure!(step > 0.0 && step <= 180.0, "the step must be above 0 and at most 180 degrees");
    let width = if is_zonal { TURN } else { step };
    let [rows, columns] = counts((180.0 / step).round(), (TURN / width).round())?;
    let mut latitude = uniform(-90.0, step * rows as f64, rows, true);
    latitude.edges[rows - 1][1] = latitude.edges[rows - 1][1].min(90.0);
    Ok(rectilinear(latitude, uniform(-180.0, width * columns as f64, columns, true)))
}

fn full_gaussian(half: f64) -> Result<HorizontalGrid> {
    let [rows, columns] = counts(2.0 * half, 4.0 * half)?;
    let mut latitude = gaussian(rows)?;
    // CDO's cells, although their areas are not the Gaussian weights.
    latitude.edges =
        AxisMeasure::Latitude.halfway_edges(&latitude.centres).unwrap_or(latitude.edges);
    reverse(&mut latitude);
    Ok(rectilinear(latitude, uniform(0.0, TURN, columns, false)))
}

fn counts(rows: f64, columns: f64) -> Result<[usize; 2]> {
    let is_count = |it: f64| (1.0..=MAX_AXIS_CELLS as f64).contains(&it) && it.fract() == 0.0;
    ensure!(
        is_count(rows) && is_count(columns),
        "a grid needs from 1 to {MAX_AXIS_CELLS} whole latitudes and longitudes, not {rows} and {columns}"
    );
    ensure_countable(rows as usize * columns as usize)?;
    Ok([rows as usize, columns as usize])
}

fn uniform(start: f64, span: f64, count: usize, begins_at_edge: bool) -> GridAxis {
    let first = if begins_at_edge { 0.0 } else { -0.5 };
    // One rounding gives the numbers that a user would type, such as 0.05.
    let at = |steps: f64| (start * count as f64 + span * (first + steps)) / count as f64;
    let edges = Vec::from_iter((0..=count).map(|edge| at(edge as f64)));
    GridAxis {
        centres: (0..count).map(|cell| at(cell as f64 + 0.5)).collect(),
        edges: cells_between(&edges),
    }
}

fn capped(south: f64, north: f64, count: usize) -> GridAxis {
    let mut axis = uniform(south, north - south, count - 1, false);
    axis.centres.push(north);
    axis.edges.push([axis.edges[count - 2][1], north]);
    axis.edges[0][0] = south;
    axis
}

fn gaussian(count: usize) -> Result<GridAxis> {
    ensure!(
        count <= MAX_GAUSSIAN_LATITUDES,
        "a Gaussian grid has at most {MAX_GAUSSIAN_LATITUDES} latitudes"
    );
    let GaussianLatitudes { centres, edges } = GaussianLatitudes::new(count);
    Ok(GridAxis { centres, edges: cells_between(&edges) })
}

fn reverse(axis: &mut GridAxis) {
    axis.centres.reverse();
    axis.edges.reverse();
}

fn rectilinear(latitude: GridAxis, longitude: GridAxis) -> HorizontalGrid {
    let shape = vec![latitude.centres.len(), longitude.centres.len()];
    HorizontalGrid {
        shape,
        cells: GridCells::Rectilinear { latitude, longitude },
        mask: None,
        areas: None,
    }
}
