//! From longitudes and latitudes to places on a panel, and back.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};

use super::grid::{MapGrid, nearest_turn};
use super::range::ValueRange;

/// Robinson's table: the length of every fifth parallel, and its distance from the equator.
const PARALLEL_LENGTHS: [f64; 19] = [
    1.0, 0.9986, 0.9954, 0.99, 0.9822, 0.973, 0.96, 0.9427, 0.9216, 0.8962, 0.8679, 0.835, 0.7986,
    0.7597, 0.7186, 0.6732, 0.6213, 0.5722, 0.5322,
];
const PARALLEL_HEIGHTS: [f64; 19] = [
    0.0, 0.062, 0.124, 0.186, 0.248, 0.31, 0.372, 0.434, 0.4958, 0.5571, 0.6176, 0.6769, 0.7346,
    0.7903, 0.8435, 0.8936, 0.9394, 0.9761, 1.0,
];
pub(super) const ROBINSON_ASPECT: f64 = 0.8487 * std::f64::consts::PI / 1.3523;
/// How near to its pole the rim of a polar map may lie.
const MAX_RIM_LATITUDE: f64 = 89.0;
/// The degrees over which a projected line may be drawn straight.
const MAX_STRAIGHT: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MapProjection {
    Equirectangular,
    Robinson,
    /// Stereographic.
    Polar {
        /// 1 for the north and -1 for the south.
        sign: f64,
        /// The degrees from the equator to the rim. `None` stands for the edge of the data.
        rim: Option<f64>,
    },
}

impl FromStr for MapProjection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, latitude) = text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1)));
        let sign = match (name, latitude) {
            ("equirectangular", None) => return Ok(Self::Equirectangular),
            ("robinson", None) => return Ok(Self::Robinson),
            ("north-polar", _) => 1.0,
            ("south-polar", _) => -1.0,
            _ => bail!(
                "expected equirectangular, robinson, north-polar[:LATITUDE] or south-polar[:LATITUDE]"
            ),
        };
        let rim = latitude.map(|text| {
            // In the south, 60 and -60 can only mean the same.
            let degrees = text.parse().ok().map(|it: f64| if sign < 0.0 { it.abs() } else { it });
            degrees.filter(|it| (0.0..=MAX_RIM_LATITUDE).contains(it)).with_context(|| {
                format!("the rim's latitude is from 0 to {MAX_RIM_LATITUDE} degrees")
            })
        });
        Ok(Self::Polar { sign, rim: rim.transpose()? })
    }
}

impl MapGrid {
    /// Makes the axes span what the projection shows.
    pub fn project(&mut self, projection: MapProjection) {
        self.projection = projection;
        let (middle, latitudes) = match projection {
            MapProjection::Equirectangular => return,
            MapProjection::Robinson => {
                ((self.x.value(0.5) / 30.0).round() * 30.0, ValueRange { low: -90.0, high: 90.0 })
            }
            MapProjection::Polar { sign, rim } => {
                let edge = f64::min(sign * self.y.span.low, sign * self.y.span.high);
                let rim = rim.unwrap_or(edge.clamp(0.0, MAX_RIM_LATITUDE));
                (0.0, ValueRange::around([sign * rim, sign * 90.0]))
            }
        };
        self.x.span = ValueRange { low: middle - 180.0, high: middle + 180.0 };
        self.y.span = latitudes;
    }

    /// A place as fractions of the panel from its top left. Past the seam the map carries on
    /// outward, so that a shape across the seam can be drawn at both sides and cut.
    pub(super) fn on_panel(&self, (x, y): (f64, f64)) -> (f64, f64) {
        match self.projection {
            MapProjection::Equirectangular => (self.x.fraction(x), 1.0 - self.y.fraction(y)),
            MapProjection::Robinson => {
                let [length, height] =
                    [&PARALLEL_LENGTHS, &PARALLEL_HEIGHTS].map(|table| at_latitude(table, y));
                (0.5 + (self.x.fraction(x) - 0.5) * length, 0.5 - 0.5 * height.copysign(y))
            }
            MapProjection::Polar { sign, .. } => {
                let radius = 0.5 * from_pole(sign * y) / from_pole(sign * self.rim());
                let (sine, cosine) = x.to_radians().sin_cos();
                (0.5 + radius * sine, 0.5 + sign * radius * cosine)
            }
        }
    }

    /// The inverse of [`MapGrid::on_panel`]; `None` outside the map's outline.
    pub(super) fn place_at(&self, (across, down): (f64, f64)) -> Option<(f64, f64)> {
        let (right, up) = (across - 0.5, 0.5 - down);
        match self.projection {
            MapProjection::Equirectangular => {
                Some((self.x.value(across), self.y.value(1.0 - down)))
            }
            MapProjection::Robinson => {
                let (height, table) = (2.0 * up.abs(), &PARALLEL_HEIGHTS);
                let row = table[1..table.len() - 1].partition_point(|&it| it <= height);
                let latitude =
                    5.0 * (row as f64 + (height - table[row]) / (table[row + 1] - table[row]));
                let east = right / at_latitude(&PARALLEL_LENGTHS, latitude);
                (east.abs() <= 0.5).then(|| (self.x.value(0.5 + east), latitude.copysign(up)))
            }
            MapProjection::Polar { sign, .. } => {
                let radius = 2.0 * right.hypot(up);
                (radius <= 1.0).then(|| {
                    let angle = 2.0 * (radius * from_pole(sign * self.rim())).atan().to_degrees();
                    (right.atan2(-sign * up).to_degrees(), sign * (90.0 - angle))
                })
            }
        }
    }

    /// The latitude of a polar map's rim.
    pub(super) fn rim(&self) -> f64 {
        if self.y.span.high > MAX_RIM_LATITUDE { self.y.span.low } else { self.y.span.high }
    }

    /// Like [`MapGrid::on_panel`] for a marker, which is drawn once or not at all.
    pub(super) fn marker_on_panel(&self, (x, y): (f64, f64)) -> Option<(f64, f64)> {
        let is_projected = self.projection != MapProjection::Equirectangular;
        let x = if is_projected { nearest_turn(x, self.x.value(0.5)) } else { x };
        (x.is_finite() && self.y.span.holds(y)).then(|| self.on_panel((x, y)))
    }

    /// A line through places, with enough points between them to follow the projection's curves.
    pub(super) fn trace(&self, places: &[(f64, f64)]) -> Vec<(f64, f64)> {
        let mut points = Vec::with_capacity(places.len());
        for pair in places.windows(2) {
            let (from, east, north) = (pair[0], pair[1].0 - pair[0].0, pair[1].1 - pair[0].1);
            let steps = match self.projection {
                MapProjection::Equirectangular => 1.0,
                _ => (east.abs().max(north.abs()).min(360.0) / MAX_STRAIGHT).ceil(),
            };
            let along = (0..steps as usize).map(|step| step as f64 / steps);
            points.extend(along.map(|it| self.on_panel((from.0 + it * east, from.1 + it * north))));
        }
        points.extend(places.last().map(|&last| self.on_panel(last)));
        points
    }

    /// The map's edge on the panel, ending where it starts.
    pub(super) fn outline(&self) -> Vec<(f64, f64)> {
        let (ValueRange { low: west, high: east }, ValueRange { low: south, high: north }) =
            (self.x.span, self.y.span);
        match self.projection {
            MapProjection::Polar { .. } => self.trace(&[(west, self.rim()), (east, self.rim())]),
            _ => self.trace(&[
                (west, south),
                (east, south),
                (east, north),
                (west, north),
                (west, south),
            ]),
        }
    }

    /// The turns to add to a shape that covers `longitudes`, one for each time that it shows.
    pub(super) fn turns(&self, longitudes: ValueRange) -> impl Iterator<Item = f64> + use<> {
        let (span, is_polar) =
            (self.x.span, matches!(self.projection, MapProjection::Polar { .. }));
        let nearest = nearest_turn(longitudes.low, self.x.value(0.5)) - longitudes.low;
        let shows = move |&turn: &f64| {
            longitudes.low + turn <= span.high && longitudes.high + turn >= span.low
        };
        let turns = [nearest, nearest - 360.0, nearest + 360.0].into_iter().filter(shows);
        turns.take(if is_polar { 1 } else { 3 })
    }
}

fn at_latitude(table: &[f64; 19], latitude: f64) -> f64 {
    let rows = latitude.abs().min(90.0) / 5.0;
    let row = (rows as usize).min(table.len() - 2);
    table[row] + (rows - row as f64) * (table[row + 1] - table[row])
}

/// The distance from the North Pole on a stereographic map. The other pole would be infinitely far.
fn from_pole(latitude: f64) -> f64 {
    ((90.0 - latitude.clamp(-60.0, 90.0)) / 2.0).to_radians().tan()
}
