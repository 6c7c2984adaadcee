//! The meridians and parallels of a projected map, with their labels and the map's outline.

use super::canvas::{Anchor, Canvas, FAINT_INK, INK, Rect, SMALL};
use super::grid::MapGrid;
use super::projection::MapProjection;
use super::range::ValueRange;
use super::ticks;

/// The room that labels take beside a projected map, and above or below it.
pub const MARGIN_BESIDE: f64 = 48.0;
pub const MARGIN_ABOVE: f64 = 22.0;

pub fn draw(canvas: &mut Canvas, grid: &MapGrid, area: Rect) {
    let is_polar = matches!(grid.projection, MapProjection::Polar { .. });
    let (ValueRange { low: west, high: east }, latitudes) = (grid.x.span, grid.y.span);
    // Labels stand around the rim, or along the short line that is the South Pole.
    let labelled_length = area.width * if is_polar { 2.2 } else { 0.53 };
    let most = [12, 6, 4].into_iter().find(|&most| labelled_length / most as f64 > 50.0);
    let mut meridians = ticks::longitudes(grid.x.span, most.unwrap_or(2));
    meridians.retain(|tick| !is_polar || tick.value > west);
    let most = if is_polar { (area.height / 80.0).min(4.0) } else { (area.height / 22.0).min(6.0) };
    let mut parallels = ticks::latitudes(latitudes, (most as usize).max(2));
    parallels.retain(|tick| latitudes.low < tick.value && tick.value < latitudes.high);

    let upright =
        meridians.iter().map(|it| [(it.value, latitudes.low), (it.value, latitudes.high)]);
    let level = parallels.iter().map(|it| [(west, it.value), (east, it.value)]);
    let lines: Vec<_> = upright.chain(level).map(|ends| area.all_at(grid.trace(&ends))).collect();
    canvas.strokes(&lines, FAINT_INK, 0.5, 0.5);
    canvas.strokes(&[area.all_at(grid.outline())], INK, 1.0, 1.0);

    let at = |place| area.at(grid.on_panel(place));
    for tick in meridians {
        let place = if is_polar {
            let (x, y) = grid.on_panel((tick.value, grid.rim()));
            let (rim_x, rim_y) = area.at((x, y));
            (rim_x + (x - 0.5) * 50.0, rim_y + (y - 0.5) * 26.0)
        } else {
            (at((tick.value, -90.0)).0, area.bottom() + 13.0)
        };
        canvas.text(place, Anchor::Middle, SMALL, INK, &tick.label);
    }
    for tick in parallels {
        if is_polar {
            canvas.text_over_data(at((165.0, tick.value)), &tick.label);
        } else {
            let (x, y) = at((west, tick.value));
            // The outline leans over a label's corner toward the poles.
            let gap = 6.0 + tick.value.abs() / 10.0;
            canvas.text((x - gap, y), Anchor::End, SMALL, INK, &tick.label);
        }
    }
}
