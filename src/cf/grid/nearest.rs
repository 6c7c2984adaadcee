//! The cell that is nearest to a place on the sphere, unless that lies outside the grid.

use anyhow::Result;

use super::cells::{CellBlock, EdgedAxis};
use super::sphere::{self, Point, SLACK};
use super::surface::{LonLat, Surface};
use crate::cf::Source;
use crate::cf::angle::{TURN, shorter_turn};

/// Where cells have no corners, the spread of this many near ones tells how far they reach.
const NEIGHBOURS: usize = 7;
/// The degrees that a cell reaches where nothing tells its size.
const LONE_REACH: f64 = 1.0;
/// One cell in so many gives a first bound on the distances.
const SAMPLE: usize = 61;

#[derive(Clone, Copy)]
struct NearCell {
    distance: f64,
    centre: LonLat,
    cell: usize,
}

impl NearCell {
    fn new(from: Point, centre: LonLat, cell: usize) -> Self {
        Self { distance: distance(from, vector(centre)), centre, cell }
    }

    /// Ties go by place, so that the order in which a file holds its cells does not matter.
    fn rank(&self) -> [i64; 3] {
        [self.distance, self.centre[1], self.centre[0].rem_euclid(TURN)]
            .map(|it| (it * 1e9).round() as i64)
    }
}

fn vector([longitude, latitude]: LonLat) -> Point {
    sphere::point([latitude, longitude])
}

/// In degrees.
fn distance(a: Point, b: Point) -> f64 {
    let chord = sphere::minus(a, b);
    2.0 * (sphere::dot(chord, chord).sqrt() / 2.0).min(1.0).asin().to_degrees()
}

impl Surface {
    /// For each place the number of its cell, or `None` if it lies outside the grid.
    pub fn nearest(&self, source: &dyn Source, places: &[LonLat]) -> Result<Vec<Option<usize>>> {
        let axes = self.own_axes(source)?;
        if let Some(axes) = axes.as_ref().filter(|_| self.has_axes()) {
            return Ok(places.iter().map(|&place| on_axes(axes, place)).collect());
        }
        let (mut bounds, mut found) = (vec![180.0; places.len()], Vec::new());
        for stride in [SAMPLE, 1] {
            found = vec![Vec::new(); places.len()];
            for block in self.blocks(source, [-90.0, 90.0], false)? {
                search(&block?, stride, places, &mut bounds, &mut found);
            }
        }
        let columns: usize = self.shape(source)[1..].iter().product();
        let judge = |near: Vec<NearCell>| {
            let Some(best) = near.first() else { return Ok(None) };
            let row = best.cell / columns;
            let block = self.block(source, axes.as_ref(), row..row + 1, true)?;
            let at = best.cell - block.first;
            let around = match block.encloses_centre(at) {
                true => block.corners(at).to_vec(),
                false => near[1..].iter().map(|it| it.centre).collect(),
            };
            let reaches = around.into_iter().map(|it| distance(vector(best.centre), vector(it)));
            let reach = reaches.reduce(f64::max).unwrap_or(LONE_REACH);
            Ok((best.distance <= 1.05 * reach + SLACK).then_some(best.cell))
        };
        found.into_iter().map(judge).collect()
    }
}

/// Adds the block's cells to the nearest that are `found`, of which none lies beyond its bound.
fn search(
    block: &CellBlock,
    stride: usize,
    places: &[LonLat],
    bounds: &mut [f64],
    found: &mut [Vec<NearCell>],
) {
    let centres = &block.centres;
    let known = (0..centres.len())
        .step_by(stride)
        .filter(|&at| (centres[at][0] + centres[at][1]).is_finite());
    let mut order: Vec<(usize, Point)> = known.map(|at| (at, vector(centres[at]))).collect();
    order.sort_by(|a, b| centres[a.0][1].total_cmp(&centres[b.0][1]));
    for ((&place, bound), near) in places.iter().zip(bounds).zip(found) {
        let (from, reach) = (vector(place), *bound + SLACK);
        let (start, least) = (
            order.partition_point(|it| centres[it.0][1] < place[1] - reach),
            reach.min(180.0).to_radians().cos(),
        );
        let band = order[start..].iter().take_while(|it| centres[it.0][1] <= place[1] + reach);
        for &(at, to) in band.filter(|it| sphere::dot(from, it.1) >= least - 1e-12) {
            if distance(from, to) <= *bound + SLACK {
                let cell = NearCell::new(from, centres[at], block.first + at);
                near.insert(near.partition_point(|it| it.rank() <= cell.rank()), cell);
                near.truncate(NEIGHBOURS);
                *bound = near.get(NEIGHBOURS - 1).map_or(*bound, |it| it.distance);
            }
        }
    }
}

fn on_axes([rows, columns]: &[EdgedAxis; 2], [x, y]: LonLat) -> Option<usize> {
    let extent = |axis: &EdgedAxis, at: usize| {
        axis.edges
            .as_ref()
            .map_or([-LONE_REACH, LONE_REACH].map(|it| axis.centres[at] + it), |edges| edges[at])
    };
    let has_column = (0..columns.centres.len())
        .map(|at| extent(columns, at))
        .any(|[west, east]| (x - west + SLACK).rem_euclid(TURN) <= east - west + 2.0 * SLACK);
    // The outer edges of a global grid often stop just short of the poles.
    let has_row = (0..rows.centres.len()).map(|at| extent(rows, at)).any(|[south, north]| {
        let reach = |edge: f64| if 90.0 - edge < (north - south) / 2.0 { 90.0 } else { edge };
        (-reach(-south) - SLACK..=reach(north) + SLACK).contains(&y)
    });
    let best = |cells: &mut dyn Iterator<Item = NearCell>| {
        cells.filter(|it| !(it.centre[0] + it.centre[1]).is_nan()).min_by_key(NearCell::rank)
    };
    let across = |(cell, &centre): (usize, &f64)| NearCell {
        distance: shorter_turn(centre - x, TURN).abs(),
        centre: [centre, y],
        cell,
    };
    let column = best(&mut columns.centres.iter().enumerate().map(across))?;
    let along = |(row, &centre): (usize, &f64)| {
        NearCell::new(
            vector([x, y]),
            [column.centre[0], centre],
            row * columns.centres.len() + column.cell,
        )
    };
    best(&mut rows.centres.iter().enumerate().map(along))
        .filter(|_| has_column && has_row)
        .map(|it| it.cell)
}
