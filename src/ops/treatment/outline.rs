//! Polygons whose edges are straight in longitude and latitude: which places they hold, and how
//! much of a cell.

use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::float::simplify::SimplifyShape;
use i_overlay::float::single::SingleFloatOverlay;

use crate::cf::angle::TURN;
use crate::cf::grid::{LonLat, unwrapped};

pub(super) type Ring = Vec<LonLat>;
/// The outer ring, and then the holes.
pub(super) type Polygon = Vec<Ring>;
/// The south-west and the north-east corner.
type Extent = [LonLat; 2];

const WORLD: Extent = [[-180.0, -90.0], [180.0, 90.0]];
const LEAF_CORNERS: usize = 24;
const MAX_DEPTH: usize = 40;
/// Degrees by which a place is moved north-east, so that one on a border lies on just one side of it.
const NUDGE: f64 = 1e-9;

/// A part of the world, cut into boxes that each hold little of its border.
pub(super) struct Outline {
    pub extent: Extent,
    root: OutlineNode,
}

enum OutlineNode {
    Outside,
    Inside,
    /// Anticlockwise round what is inside.
    Border(Vec<Ring>),
    Halves {
        axis: usize,
        at: f64,
        halves: Box<[OutlineNode; 2]>,
    },
}

fn edges(ring: &[LonLat]) -> impl Iterator<Item = (LonLat, LonLat)> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

fn extent_of<'a>(corners: impl IntoIterator<Item = &'a LonLat>) -> Extent {
    let widen = |[low, high]: Extent, &[x, y]: &LonLat| {
        [[low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)]]
    };
    corners.into_iter().fold([[f64::INFINITY; 2], [f64::NEG_INFINITY; 2]], widen)
}

fn corners_of([[west, south], [east, north]]: Extent) -> Ring {
    vec![[west, south], [east, south], [east, north], [west, north]]
}

/// On the sphere, in any one unit; positive if the ring runs anticlockwise.
fn area(ring: &[LonLat]) -> f64 {
    // Heights from the first corner keep the digits of a small ring.
    let base = ring.first().map_or(0.0, |first| first[1].to_radians().sin());
    let under = |(a, b): (LonLat, LonLat)| {
        let (middle, half) =
            (((a[1] + b[1]) / 2.0).to_radians(), ((b[1] - a[1]) / 2.0).to_radians());
        (a[0] - b[0]) * (middle.sin() * if half == 0.0 { 1.0 } else { half.sin() / half } - base)
    };
    edges(ring).map(under).sum()
}

/// The part of a ring where `side`, which is linear, is not negative.
fn clipped(ring: &[LonLat], side: impl Fn(LonLat) -> f64) -> Ring {
    let mut kept = Vec::new();
    for (a, b) in edges(ring) {
        let (from, to) = (side(a), side(b));
        kept.extend((from >= 0.0).then_some(a));
        if from * to < 0.0 {
            kept.push([0, 1].map(|i| a[i] + (b[i] - a[i]) * (from / (from - to))));
        }
    }
    kept
}

fn left_of(a: LonLat, b: LonLat) -> impl Fn(LonLat) -> f64 {
    move |[x, y]| (b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])
}

/// How often the ring runs anticlockwise round a place.
fn winding(ring: &[LonLat], place: LonLat) -> i32 {
    let crossing = |(a, b): (LonLat, LonLat)| match (a[1] <= place[1], b[1] <= place[1]) {
        (true, false) => i32::from(left_of(a, b)(place) > 0.0),
        (false, true) => -i32::from(left_of(a, b)(place) < 0.0),
        _ => 0,
    };
    edges(ring).map(crossing).sum()
}

/// The ring at every longitude at which it meets the world's map.
fn copies(ring: &[LonLat]) -> impl Iterator<Item = Ring> {
    let [[west, _], [east, _]] = extent_of(ring);
    let turns = ((-180.0 - east) / TURN).floor() as i32 + 1..((180.0 - west) / TURN).ceil() as i32;
    turns.map(move |turns| ring.iter().map(|&[x, y]| [x + f64::from(turns) * TURN, y]).collect())
}

/// Polygons of outer rings and holes. A hole that nothing holds was drawn the wrong way round.
pub(super) fn nested(outer: Vec<Ring>, holes: Vec<Ring>) -> Vec<Polygon> {
    let mut sized: Vec<(f64, Extent, Ring)> =
        outer.into_iter().map(|ring| (area(&ring).abs(), extent_of(&ring), ring)).collect();
    sized.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut polygons: Vec<Polygon> = sized.iter().map(|it| vec![it.2.clone()]).collect();
    for hole in holes {
        let [low, high] = extent_of(&hole);
        let holds = |(_, [from, to], ring): &(f64, Extent, Ring)| {
            (0..2).all(|i| from[i] <= low[i] && high[i] <= to[i])
                && hole.iter().any(|&it| winding(ring, it) != 0)
        };
        match sized.iter().position(holds) {
            Some(at) => polygons[at].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}

impl Outline {
    /// The union of the polygons.
    pub fn new<'a>(polygons: impl Iterator<Item = &'a Polygon>) -> Self {
        let filled = |ring: &Ring| {
            let all: Vec<Ring> = copies(&unwrapped(ring, true)).collect();
            all.overlay_as::<i64>(&corners_of(WORLD), OverlayRule::Intersect, FillRule::NonZero)
                .concat()
        };
        let mut rings: Vec<Ring> = Vec::new();
        for (outer, holes) in polygons.filter_map(|polygon| polygon.split_first()) {
            let (outer, holes) = (filled(outer), Vec::from_iter(holes.iter().flat_map(filled)));
            rings.extend(match holes.is_empty() || outer.is_empty() {
                true => outer,
                false => outer
                    .overlay_as::<i64>(&holes, OverlayRule::Difference, FillRule::NonZero)
                    .concat(),
            });
        }
        if rings.len() > 1 {
            rings = rings.simplify_shape_as::<i64>(FillRule::NonZero).concat();
        }
        let extent = extent_of(rings.iter().flatten());
        Self { root: OutlineNode::new(rings, extent, 0), extent }
    }

    pub fn holds(&self, [x, y]: LonLat) -> bool {
        let place = [(x + NUDGE + 180.0).rem_euclid(TURN) - 180.0, (y + NUDGE).min(90.0 - NUDGE)];
        let mut is_inside = false;
        self.visit([place; 2], &mut |node, _| match node {
            OutlineNode::Border(rings) => {
                is_inside = rings.iter().map(|ring| winding(ring, place)).sum::<i32>() > 0
            }
            node => is_inside = matches!(node, OutlineNode::Inside),
        });
        is_inside
    }

    /// False if it holds all or none of the least box round an [`unwrapped`] cell.
    pub fn may_cut(&self, cell: &[LonLat]) -> bool {
        let (mut any_in, mut any_out) = (false, false);
        for copy in copies(&corners_of(extent_of(cell))) {
            let [low, high] = extent_of(&copy);
            any_out |= (0..2).any(|i| {
                low[i].max(WORLD[0][i]) < self.extent[0][i]
                    || high[i].min(WORLD[1][i]) > self.extent[1][i]
            });
            self.visit([low, high], &mut |node, _| {
                any_in |= !matches!(node, OutlineNode::Outside);
                any_out |= !matches!(node, OutlineNode::Inside);
            });
        }
        any_in && any_out
    }

    /// The share of an [`unwrapped`] cell's area that it holds.
    pub fn share(&self, cell: &[LonLat]) -> f64 {
        let mut inside = 0.0;
        for copy in copies(cell) {
            // Signed triangles from one corner make up any polygon.
            for pair in copy[1..].windows(2) {
                let sign = left_of(copy[0], pair[0])(pair[1]);
                let triangle = if sign > 0.0 {
                    [copy[0], pair[0], pair[1]]
                } else {
                    [copy[0], pair[1], pair[0]]
                };
                let within = |ring: &Ring| {
                    area(
                        &edges(&triangle)
                            .fold(ring.clone(), |ring, (a, b)| clipped(&ring, left_of(a, b))),
                    )
                };
                self.visit(extent_of(&triangle), &mut |node, extent| {
                    inside += sign.signum()
                        * match node {
                            _ if sign == 0.0 => 0.0,
                            OutlineNode::Inside => within(&corners_of(extent)),
                            OutlineNode::Border(rings) => rings.iter().map(within).sum(),
                            _ => 0.0,
                        }
                });
            }
        }
        // What is less than single precision can place is rounding.
        match inside / area(cell) {
            share if share > 1.0 - 1e-7 => 1.0,
            share if share > 1e-7 => share,
            _ => 0.0,
        }
    }

    /// Shows each undivided box that meets `asked`.
    fn visit(&self, asked: Extent, show: &mut dyn FnMut(&OutlineNode, Extent)) {
        if (0..2).all(|i| asked[0][i] <= self.extent[1][i] && asked[1][i] >= self.extent[0][i]) {
            self.root.visit(self.extent, asked, show);
        }
    }
}

fn halved(extent: Extent, axis: usize, at: f64) -> [Extent; 2] {
    let mut halves = [extent; 2];
    (halves[0][1][axis], halves[1][0][axis]) = (at, at);
    halves
}

impl OutlineNode {
    /// `rings` lie within `extent`.
    fn new(mut rings: Vec<Ring>, extent: Extent, depth: usize) -> Self {
        let [low, high] = extent;
        let is_on_side = |(a, b): (LonLat, LonLat)| {
            (0..2).any(|i| {
                [low[i], high[i]]
                    .iter()
                    .any(|side| (a[i] - side).abs() + (b[i] - side).abs() < NUDGE / 100.0)
            })
        };
        rings.retain(|ring| ring.len() > 2);
        let inner =
            rings.iter().flat_map(|ring| edges(ring)).filter(|&edge| !is_on_side(edge)).count();
        if inner == 0 {
            let middle = [0, 1].map(|i| (low[i] + high[i]) / 2.0);
            return if rings.iter().map(|ring| winding(ring, middle)).sum::<i32>() > 0 {
                Self::Inside
            } else {
                Self::Outside
            };
        }
        // A few levels even for a plain border spare most cells any clipping.
        if depth == MAX_DEPTH || (inner <= LEAF_CORNERS && depth >= 10) {
            return Self::Border(rings);
        }
        let axis = usize::from(high[1] - low[1] > high[0] - low[0]);
        let at = (low[axis] + high[axis]) / 2.0;
        let half = |which: usize| {
            let sign = if which == 0 { -1.0 } else { 1.0 };
            let part =
                rings.iter().map(|ring| clipped(ring, |it| sign * (it[axis] - at))).collect();
            Self::new(part, halved(extent, axis, at)[which], depth + 1)
        };
        Self::Halves { axis, at, halves: Box::new([0, 1].map(half)) }
    }

    fn visit(&self, extent: Extent, asked: Extent, show: &mut dyn FnMut(&Self, Extent)) {
        let &Self::Halves { axis, at, ref halves } = self else { return show(self, extent) };
        let meets = [asked[0][axis] < at, asked[1][axis] >= at];
        for (half, extent) in
            halves.iter().zip(halved(extent, axis, at)).zip(meets).filter(|it| it.1).map(|it| it.0)
        {
            half.visit(extent, asked, show);
        }
    }
}
