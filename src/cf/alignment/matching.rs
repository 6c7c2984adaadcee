//! Pairs off the points of two lists, by label or by value.

use std::collections::HashMap;

use crate::cf::angle::{TURN, shorter_turn};

/// The share of their spacing within which two coordinates are the same points.
pub const SPACING_SHARE: f64 = 0.01;
/// Twice the rounding of single precision, as a share of the value.
pub const PRECISION: f64 = 2.0 * f32::EPSILON as f64;

pub enum Match {
    Same,
    /// The other list's index of each point.
    Reordered(Vec<usize>),
    Different,
}

/// `None` unless `order` takes every index once.
pub fn inverse(order: &[usize]) -> Option<Vec<usize>> {
    let mut inverse = vec![None; order.len()];
    for (at, &index) in order.iter().enumerate() {
        *inverse.get_mut(index)? = Some(at);
    }
    inverse.into_iter().collect()
}

/// `None` if labels repeat, and so name nothing.
pub fn labels(ours: &[String], theirs: &[String]) -> Option<Match> {
    let places: HashMap<&String, usize> = theirs.iter().zip(0..).collect();
    if places.len() < theirs.len() {
        return None;
    }
    let order: Option<Vec<usize>> = ours.iter().map(|label| places.get(label).copied()).collect();
    Some(match order.filter(|order| inverse(order).is_some()) {
        Some(_) if ours == theirs => Match::Same,
        order => order.map_or(Match::Different, Match::Reordered),
    })
}

/// Two coordinates of one length, NaN where missing. Longitudes have a `turn`.
pub fn axis(ours: &[f64], theirs: &[f64], turn: Option<f64>) -> Match {
    let distance = |a: f64, b: f64| turn.map_or(a - b, |turn| shorter_turn(a - b, turn)).abs();
    let key = |value: f64| turn.map_or(value, |turn| value.rem_euclid(turn));
    let sorted = |values: &[f64]| {
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by(|&a, &b| key(values[a]).total_cmp(&key(values[b])));
        order
    };
    // Levels are often far closer at one end than at the other, so each point has its own spacing.
    let mut spacings = vec![f64::INFINITY; ours.len()];
    for pair in sorted(ours).windows(2) {
        let step = distance(ours[pair[0]], ours[pair[1]]);
        if step > PRECISION * ours[pair[1]].abs() {
            pair.iter().for_each(|&at| spacings[at] = spacings[at].min(step));
        }
    }
    let is_at = |at: usize, value: f64| {
        let spacing = if spacings[at].is_finite() { spacings[at] } else { 0.0 };
        let rounding = PRECISION * ours[at].abs().max(value.abs());
        distance(ours[at], value) <= (SPACING_SHARE * spacing).max(rounding.min(spacings[at] / 4.0))
    };
    if (0..ours.len()).all(|at| is_at(at, theirs[at]) || (ours[at] + theirs[at]).is_nan()) {
        return Match::Same;
    }
    let candidates = sorted(theirs);
    let nearest = |at: usize| {
        let after = candidates.partition_point(|&it| key(theirs[it]) < key(ours[at]));
        let around =
            [after, after + candidates.len() - 1].map(|it| candidates[it % candidates.len()]);
        around.into_iter().find(|&it| is_at(at, theirs[it]))
    };
    let Some(order) = (0..ours.len()).map(nearest).collect::<Option<Vec<usize>>>() else {
        return Match::Different;
    };
    // A grid may hold one meridian twice, as 0 and 360, where the other has -180 and 180.
    let unused = ours.len() - order.iter().collect::<std::collections::HashSet<_>>().len();
    let closes = |values: &[f64]| distance(values[0], values[values.len() - 1]) <= PRECISION * TURN;
    match unused == 0 || (unused == 1 && turn.is_some() && closes(ours) && closes(theirs)) {
        true => Match::Reordered(order),
        false => Match::Different,
    }
}

/// Whether two places, each a latitude and a longitude, are within `tolerance` degrees of arc.
pub fn is_near([y, x]: [f64; 2], [other_y, other_x]: [f64; 2], tolerance: f64) -> bool {
    let east = shorter_turn(x - other_x, TURN).abs();
    (y - other_y).abs() <= tolerance
        && (east <= tolerance || east * y.to_radians().cos() <= tolerance)
}

/// The index among `theirs` of each of `ours`, if they are the same places.
pub fn places(ours: &[[f64; 2]], theirs: &[[f64; 2]], tolerance: f64) -> Option<Vec<usize>> {
    let columns = (TURN / tolerance).floor().max(1.0);
    let square =
        |[y, x]: [f64; 2]| [(y / tolerance).floor() as i64, (x / TURN * columns).floor() as i64];
    let wrapped = |[row, column]: [i64; 2]| [row, column.rem_euclid(columns as i64)];
    let mut squares: HashMap<[i64; 2], Vec<usize>> = HashMap::new();
    for (index, &place) in theirs.iter().enumerate() {
        squares.entry(wrapped(square(place))).or_default().push(index);
    }
    let nearest = |&place: &[f64; 2]| {
        let [row, column] = square(place);
        let around = (0..9)
            .map(|at| wrapped([row.saturating_add(at / 3 - 1), column.saturating_add(at % 3 - 1)]));
        let near = around.filter_map(|square| squares.get(&square)).flatten().copied();
        let distance = |&it: &usize| {
            (theirs[it][0] - place[0]).hypot(shorter_turn(theirs[it][1] - place[1], TURN))
        };
        near.filter(|&it| is_near(place, theirs[it], tolerance))
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    ours.iter()
        .map(nearest)
        .collect::<Option<Vec<usize>>>()
        .filter(|order| inverse(order).is_some())
}
