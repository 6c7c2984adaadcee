//! A figure of lines on shared axes, with a legend when there are several.

use super::axis::{AxisKind, PanelFrame, PlotAxis};
use super::canvas::{Anchor, Canvas, INK, PIXELS_PER_UNIT, Rect, SMALL, shorten, text_width};
use super::colour::{DISTINCT_COLOURS, Rgb, distinct};
use super::range::ValueRange;

const WIDTH: f64 = 680.0;
const HEIGHT: f64 = 380.0;
const LEGEND_ROW: f64 = 18.0;
const LEGEND_SAMPLE: f64 = 26.0;
const WIDEST_NAME: f64 = 300.0;
const DASHES: [&str; 6] = ["none", "6 3", "1.5 2", "8 2 2 2", "12 4", "3 5"];
/// As many as differ in colour or dashes.
pub const MAX_LINES: usize = DISTINCT_COLOURS * DASHES.len();
/// A line with no more points than this marks each of them.
const MARKED_POINTS: usize = 24;

pub struct PlotLine {
    pub name: String,
    /// A point that is not finite leaves a gap.
    pub points: Vec<(f64, f64)>,
}

pub struct LineFigure {
    pub title: String,
    pub subtitle: String,
    pub x: PlotAxis,
    pub y: PlotAxis,
    pub lines: Vec<PlotLine>,
}

impl LineFigure {
    /// Makes the axes hold every point, with a margin where points would touch the frame.
    pub fn fit_axes(&mut self) {
        let points =
            || self.lines.iter().flat_map(|line| &line.points).filter(|point| point.1.is_finite());
        let padded = |span: ValueRange, margin: f64| ValueRange {
            low: span.low - margin,
            high: span.high + margin,
        };
        let (x, y) = (
            ValueRange::around(points().map(|point| point.0)),
            ValueRange::around(points().map(|point| point.1)),
        );
        let marked = self.lines.iter().any(|line| line.points.len() <= MARKED_POINTS);
        self.x.span = match self.x.kind {
            AxisKind::Names(_) => padded(x, 0.5),
            _ => padded(x, if marked { 0.04 * x.length() } else { 0.0 }),
        };
        self.y.span = padded(y, 0.05 * y.length());
    }

    pub fn draw(&self) -> Canvas {
        let area = Rect::new(
            self.y.margin_beside(HEIGHT),
            Canvas::heading_height(&self.subtitle),
            WIDTH,
            HEIGHT,
        );
        let has_legend = self.lines.iter().any(|line| !line.name.is_empty());
        let named = if has_legend { &self.lines[..] } else { &[] };
        let names: Vec<String> =
            named.iter().map(|line| shorten(&line.name, SMALL, WIDEST_NAME)).collect();
        let columns = names.len().div_ceil((HEIGHT / LEGEND_ROW) as usize);
        let rows = names.len().div_ceil(columns.max(1));
        let column_width = names.iter().map(|name| text_width(name, SMALL)).fold(0.0, f64::max)
            + LEGEND_SAMPLE
            + 18.0;
        let legend_width = (columns as f64 * column_width + 14.0).max(34.0);

        let mut canvas =
            Canvas::new(area.right() + legend_width, area.bottom() + self.x.margin_below() + 4.0);
        canvas.heading(area.left, &self.title, &self.subtitle);
        let frame = PanelFrame { area, x: &self.x, y: &self.y };
        frame.draw_grid_lines(&mut canvas);
        canvas.clipped(area, |canvas| {
            for (number, line) in self.lines.iter().enumerate() {
                self.draw_line(canvas, &frame, line, number);
            }
        });
        frame.draw(&mut canvas, true);
        for (number, name) in names.iter().enumerate() {
            let x = area.right() + 16.0 + (number / rows) as f64 * column_width;
            let y = area.top + 8.0 + (number % rows) as f64 * LEGEND_ROW;
            let (colour, dashes) = style(number);
            canvas.line(&[(x, y), (x + LEGEND_SAMPLE, y)], colour, 2.0, dashes);
            canvas.text((x + LEGEND_SAMPLE + 6.0, y), Anchor::Start, SMALL, INK, name);
        }
        canvas
    }

    fn draw_line(&self, canvas: &mut Canvas, frame: &PanelFrame, line: &PlotLine, number: usize) {
        let (colour, dashes) = style(number);
        let is_dense = line.points.len() as f64 > WIDTH;
        let width = if is_dense {
            0.7
        } else if self.lines.len() > 6 {
            1.1
        } else {
            1.6
        };
        let are_categories = matches!(self.x.kind, AxisKind::Names(_));
        for stretch in line.points.split(|(x, y)| !x.is_finite() || !y.is_finite()) {
            let points: Vec<_> = stretch.iter().map(|&point| frame.position(point)).collect();
            if points.len() > 1 && !are_categories {
                canvas.line(&thin(&points), colour, width, dashes);
            }
            if are_categories || line.points.len() <= MARKED_POINTS {
                points.iter().for_each(|&point| canvas.dot(point, 3.0, colour));
            } else if let [alone] = points[..] {
                canvas.dot(alone, width, colour);
            }
        }
    }
}

fn style(number: usize) -> (Rgb, &'static str) {
    (distinct(number), DASHES[number / DISTINCT_COLOURS % DASHES.len()])
}

/// Of the points in each column of pixels only the first, the last and the extremes can be seen.
fn thin(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let column = |point: &(f64, f64)| (point.0 * PIXELS_PER_UNIT).floor();
    let mut kept = Vec::new();
    for run in points.chunk_by(|a, b| column(a) == column(b)) {
        match (run, ValueRange::of(run.iter().map(|point| point.1))) {
            (&[first, _, _, .., last], Some(span)) => {
                kept.extend([first, (first.0, span.low), (last.0, span.high), last])
            }
            _ => kept.extend(run),
        }
    }
    kept
}
