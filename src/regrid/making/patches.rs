//! Bilinear weights from a curvilinear grid or a mesh.
//!
//! Four neighbouring centres of a curvilinear grid make a patch. Triangles of centres make those of
//! a mesh, and close what the rows and columns leave open, such as a pole or a tripolar fold.

use anyhow::Result;

use super::centres::{SourceCentres, curvilinear_shape, placed_cells};
use super::delaunay::triangles;
use super::nodes::MIN_WEIGHT;
use super::rows::rows_at_centres;
use super::separable::share;
use super::tree::{BoxTree, SpaceBox};
use super::vectors::{chord, tangent_axes};
use crate::cf::grid::sphere::{self, Point, dot, minus};
use crate::regrid::{HorizontalGrid, SparseRows};

/// Cells that touch are no farther apart than the sum of their reaches. Beyond this many times
/// that, there is a hole between them.
const MAX_APART: f64 = 1.4;
/// A step of this many times the reach of either cell leads to a junk place.
const MAX_JUMP: f64 = 8.0;
/// The share of a patch by which single precision may put a place outside the grid's edge.
const MAX_MISS: f64 = 1e-3;
const MAX_NEWTON_STEPS: usize = 12;

/// Cells in order round it. A triangle repeats its last.
type CentrePatch = [u32; 4];

pub fn from_centres(source: &HorizontalGrid, destination: &HorizontalGrid) -> Result<SparseRows> {
    let mut centres = SourceCentres::new(source, false)?;
    let patches = patches(&mut centres)?;
    let point = |cell: u32| centres.points[cell as usize];
    let corners = |[a, b, c, d]: CentrePatch| [point(a), point(b), point(c), point(d)];
    let about = |at: usize| SpaceBox::about(&corners(patches[at]), MAX_MISS);
    let tree = BoxTree::new((0..).zip(patches.iter().map(|patch| point(patch[0]))), about);
    rows_at_centres(destination, |[longitude, latitude], found| {
        let target = sphere::point([latitude, longitude]);
        let (wanted, axes, mut best) = (SpaceBox::at(target), tangent_axes(target), None);
        tree.all_about(&wanted, |at| {
            let (corners, is_triangle) = (corners(patches[at]), patches[at][2] == patches[at][3]);
            if about(at).meets(&wanted)
                && let Some((weights, miss)) = weigh(corners, target, axes, is_triangle)
            {
                // Where patches overlap: inside before beside, four sides before three, then the smaller.
                let rank = (miss > MIN_WEIGHT, is_triangle, chord(corners[0], corners[2]), at);
                if best.is_none_or(|(other, _)| rank < other) {
                    best = Some((rank, weights));
                }
            }
            true
        });
        let Some(((.., at), weights)) = best else { return };
        for (cell, weight) in patches[at].iter().zip(weights) {
            if source.is_active(*cell as usize) {
                share(centres.twins.of(cell).iter().copied(), weight, found);
            }
        }
    })
}

fn patches(centres: &mut SourceCentres) -> Result<Vec<CentrePatch>> {
    let SourceCentres { grid, points, reaches, .. } = centres;
    let are_near = |a: u32, b: u32, may_be_apart: bool| {
        let (a, b) = (a as usize, b as usize);
        let step = chord(points[a], points[b]);
        step <= MAX_JUMP * reaches[a].min(reaches[b])
            && (may_be_apart || step <= MAX_APART * (reaches[a] + reaches[b]))
    };
    let (mut patches, mut uses) = (Vec::new(), vec![0u8; points.len()]);
    if let Some([rows, columns]) = curvilinear_shape(grid) {
        for (row, column) in (0..rows - 1).flat_map(|row| (0..columns).map(move |it| (row, it))) {
            let next = (column + 1) % columns;
            let patch = [column, next, columns + next, columns + column];
            let patch = patch.map(|it| (row * columns + it) as u32);
            // The last column joins the first only in a grid that goes round.
            let is_sound = |side: usize| are_near(patch[side], patch[(side + 1) % 4], next > 0);
            if (next > 0 || columns > 3) && (0..4).all(is_sound) {
                patch.iter().for_each(|&cell| uses[cell as usize] += 1);
                patches.push(patch);
            }
        }
    }
    let rim = || Vec::from_iter(placed_cells(points).filter(|&cell| uses[cell as usize] < 4));
    for [a, b, c] in centres.triangles.take().map_or_else(|| triangles(points, &rim()), Ok)? {
        if are_near(a, b, false) && are_near(b, c, false) && are_near(c, a, false) {
            patches.push([a, b, c, c]);
        }
    }
    Ok(patches)
}

/// The weights with which a patch's corners add up to a vector along `target`, and by what share of
/// the patch that lies outside it.
fn weigh(
    corners: [Point; 4],
    target: Point,
    axes: [Point; 2],
    is_triangle: bool,
) -> Option<([f64; 4], f64)> {
    let flat = corners.map(|corner| axes.map(|axis| dot(minus(corner, target), axis)));
    let triangle = |[a, b, c]: [usize; 3]| {
        let mut weights = [0.0; 4];
        for [at, from, to] in [[a, b, c], [b, c, a], [c, a, b]] {
            weights[at] = determinant(flat[from], flat[to]);
        }
        // A triangle with no area has weights that are all rounding.
        let whole: f64 = weights.iter().sum();
        let scale: f64 = flat.as_flattened().iter().map(|it| it * it).sum();
        let weights = weights.map(|it| it / whole);
        let miss = -weights.into_iter().fold(0.0, f64::min);
        let height: f64 = corners.iter().zip(weights).map(|(&it, w)| w * dot(it, target)).sum();
        (whole.abs() > 1e-9 * scale && miss <= MAX_MISS && height > 0.0).then_some((weights, miss))
    };
    let halves = [[0, 1, 2], [0, 2, 3]].into_iter().filter_map(triangle);
    let (linear, miss) = halves.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let weights = if is_triangle { linear } else { bilinear(flat).unwrap_or(linear) };
    let weights = weights.map(|it| if it < MIN_WEIGHT { 0.0 } else { it });
    let whole: f64 = weights.iter().sum();
    Some((weights.map(|it| it / whole), miss))
}

fn determinant(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

/// The weights of the origin in a quadrilateral, by Newton's method, which may fail unless that is
/// convex.
fn bilinear([a, b, c, d]: [[f64; 2]; 4]) -> Option<[f64; 4]> {
    let (mut s, mut t) = (0.5, 0.5);
    let twist = [0, 1].map(|i| a[i] - b[i] + c[i] - d[i]);
    for _ in 0..MAX_NEWTON_STEPS {
        let along_s = [0, 1].map(|i| b[i] - a[i] + t * twist[i]);
        let along_t = [0, 1].map(|i| d[i] - a[i] + s * twist[i]);
        let place = [0, 1].map(|i| a[i] + s * along_s[i] + t * (d[i] - a[i]));
        let jacobian = determinant(along_s, along_t);
        let steps =
            [determinant(place, along_t), determinant(along_s, place)].map(|it| it / jacobian);
        (s, t) = (s - steps[0], t - steps[1]);
        if steps[0].abs() + steps[1].abs() < 1e-9 {
            let weights = [(1.0 - s) * (1.0 - t), s * (1.0 - t), s * t, (1.0 - s) * t];
            return weights.iter().all(|&it| it > -2.0 * MAX_MISS).then_some(weights);
        }
    }
    None
}
