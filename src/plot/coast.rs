//! Coastlines, from the 1:50m land polygons of Natural Earth (naturalearthdata.com), which are in
//! the public domain. `docs/images/coastlines.py` writes the data and describes their form.

use super::canvas::{Canvas, INK, Rect};
use super::colour::WHITE;
use super::grid::MapGrid;

const LINES: &[u8] = include_bytes!("coastlines.bin");
const END_OF_LINE: [u8; 4] = [0x00, 0x80, 0x00, 0x80];
/// In units of the layout. Finer detail would only thicken the line.
const MIN_STEP: f64 = 0.8;

pub fn draw(canvas: &mut Canvas, grid: &MapGrid, area: Rect) {
    let degrees = |bytes| f64::from(i16::from_le_bytes(bytes)) / 100.0;
    let mut strokes = Vec::new();
    for line in LINES.as_chunks().0.split(|&point| point == END_OF_LINE) {
        let places: Vec<_> =
            line.iter().map(|&[a, b, c, d]| (degrees([a, b]), degrees([c, d]))).collect();
        let Some(longitudes) = grid.longitudes_shown(&places) else { continue };
        for turn in grid.turns(longitudes) {
            let points = places.iter().map(|&(x, y)| area.at(grid.on_panel((x + turn, y))));
            strokes.extend(parts_within(&coarsened(points.collect()), area));
        }
    }
    // The pale edge shows the coast on the dark end of a colour map.
    canvas.strokes(&strokes, WHITE, 1.5, 0.45);
    canvas.strokes(&strokes, INK, 0.6, 1.0);
}

/// The line without points that are close to the one before. A speck of an island vanishes.
fn coarsened(mut points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    let last = points.last().copied();
    points.dedup_by(|next, kept| (next.0 - kept.0).hypot(next.1 - kept.1) < MIN_STEP);
    if points.len() > 1 {
        points.extend(last);
    }
    points
}

/// The runs of sides that may touch `area`, so that a regional map does not hold the whole world.
fn parts_within(points: &[(f64, f64)], area: Rect) -> Vec<Vec<(f64, f64)>> {
    let may_touch = |a: &(f64, f64), b: &(f64, f64)| {
        a.0.max(b.0) >= area.left
            && a.0.min(b.0) <= area.right()
            && a.1.max(b.1) >= area.top
            && a.1.min(b.1) <= area.bottom()
    };
    points.chunk_by(may_touch).filter(|run| run.len() > 1).map(<[_]>::to_vec).collect()
}
