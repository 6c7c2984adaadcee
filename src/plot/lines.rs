//! A figure of lines on shared axes, with a legend when there are several.

use anyhow::Result;

use super::axis::{AxisKind, PanelFrame, PlotAxis};
use super::canvas::{
    Anchor, Canvas, FAINT_INK, INK, PIXELS_PER_UNIT, Rect, SMALL, shorten, text_width,
};
use super::colour::{DISTINCT_COLOURS, Rgb, distinct};
use super::range::ValueRange;
use super::size::FigureSize;

const WIDTH: f64 = 680.0;
const HEIGHT: f64 = 380.0;
const LEGEND_ROW: f64 = 18.0;
const LEGEND_SAMPLE: f64 = 26.0;
const RIGHT_MARGIN: f64 = 34.0;
const BAND_OPACITY: f64 = 0.25;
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
    pub band: Option<LineBand>,
}

/// Shading between two lines with the same positions.
pub struct LineBand {
    pub name: String,
    pub low: Vec<(f64, f64)>,
    pub high: Vec<(f64, f64)>,
}

impl PlotLine {
    /// Those of the line and of its band.
    pub(super) fn finite_points(&self) -> impl Iterator<Item = &(f64, f64)> {
        let sides = self.band.iter().flat_map(|band| band.low.iter().chain(&band.high));
        self.points.iter().chain(sides).filter(|point| point.1.is_finite())
    }
}

/// A row of the legend: a stroke with its dashes, or else a patch of a band.
struct LegendEntry<'a> {
    name: &'a str,
    colour: Rgb,
    dashes: Option<&'static str>,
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
        let points = || self.lines.iter().flat_map(PlotLine::finite_points);
        let padded = |span: ValueRange, margin: f64| ValueRange {
            low: span.low - margin,
            high: span.high + margin,
        };
        let (x, y) = (
            ValueRange::around(points().map(|point| point.0)),
            ValueRange::around(points().map(|point| point.1)),
        );
        let marked = self.lines.iter().any(|line| (1..=MARKED_POINTS).contains(&line.points.len()));
        self.x.span = match self.x.kind {
            AxisKind::Names(_) => padded(x, 0.5),
            _ => padded(x, if marked { 0.04 * x.length() } else { 0.0 }),
        };
        self.y.span = padded(y, 0.05 * y.length());
    }

    pub fn draw(&self, size: Option<FigureSize>) -> Result<Canvas> {
        let (top, below) =
            (Canvas::heading_height(&self.title, &self.subtitle), self.x.margin_below() + 4.0);
        let entries = self.legend();
        let widest = size.map_or(WIDEST_NAME, |size| WIDEST_NAME.min(size.width - 70.0));
        let names: Vec<_> = entries.iter().map(|it| shorten(it.name, SMALL, widest)).collect();
        let column_width = names.iter().map(|name| text_width(name, SMALL)).fold(0.0, f64::max)
            + LEGEND_SAMPLE
            + 18.0;
        let height = size.map_or(HEIGHT, |size| {
            let shapely = (0.85 * size.width * HEIGHT / WIDTH).round();
            size.height.map_or(shapely, |height| (height - top - below).floor())
        });
        let columns = names.len().div_ceil(((height / LEGEND_ROW) as usize).max(1));
        let beside = (columns as f64 * column_width + 14.0).max(RIGHT_MARGIN);
        // A legend that would take much of a given width goes below the lines.
        let narrow = size.filter(|size| !names.is_empty() && beside > 0.3 * size.width);
        let columns = narrow.map_or(columns, |size| ((size.width - 8.0) / column_width) as usize);
        let rows = names.len().div_ceil(columns.max(1));
        let (right, legend_height) =
            narrow.map_or((beside, 0.0), |_| (RIGHT_MARGIN, rows as f64 * LEGEND_ROW + 4.0));
        let given_height = size.and_then(|size| size.height);
        let height = if given_height.is_some() { height - legend_height } else { height };
        let left = self.y.margin_beside(height).round();
        let width = size.map_or(WIDTH, |size| (size.width - left - right).floor());
        FigureSize::check_panel(width, height)?;

        let area = Rect::new(left, top, width, height);
        let mut canvas = Canvas::exact(
            size.map_or((area.right() + right).ceil(), |size| size.width),
            given_height.unwrap_or(area.bottom() + below + legend_height),
            PIXELS_PER_UNIT,
        );
        canvas.heading(area.left, &self.title, &self.subtitle);
        self.draw_panel(&mut canvas, area);
        let start = narrow.map_or((area.right() + 16.0, area.top), |size| {
            let used = names.len().div_ceil(rows) as f64 * column_width;
            (left.min(size.width - used), area.bottom() + below)
        });
        for (number, (entry, name)) in entries.iter().zip(&names).enumerate() {
            let x = start.0 + (number / rows) as f64 * column_width;
            let y = start.1 + 8.0 + (number % rows) as f64 * LEGEND_ROW;
            let (end, colour) = (x + LEGEND_SAMPLE, entry.colour);
            match entry.dashes {
                Some(dashes) => canvas.line(&[(x, y), (end, y)], colour, 2.0, dashes),
                None => {
                    let patch = Rect::new(x, y - 6.0, LEGEND_SAMPLE, 12.0);
                    canvas.polygon(&patch.corners(), colour, BAND_OPACITY);
                }
            }
            canvas.text((end + 6.0, y), Anchor::Start, SMALL, INK, name);
        }
        Ok(canvas)
    }

    /// The lines that have names, then what the bands stand for.
    fn legend(&self) -> Vec<LegendEntry<'_>> {
        let (mut entries, mut bands) = (Vec::new(), Vec::new());
        for (number, line) in self.lines.iter().enumerate() {
            let (colour, dashes) = style(number);
            if !line.name.is_empty() {
                let dashes = (!line.points.is_empty()).then_some(dashes);
                entries.push(LegendEntry { name: &line.name, colour, dashes });
            }
            bands.extend(line.band.iter().map(|band| (&band.name, colour)));
        }
        entries.extend(bands.first().map(|&(name, own)| LegendEntry {
            name,
            colour: if bands.len() == 1 { own } else { FAINT_INK },
            dashes: None,
        }));
        entries
    }

    fn draw_panel(&self, canvas: &mut Canvas, area: Rect) {
        let frame = PanelFrame { area, x: &self.x, y: &self.y };
        frame.draw_grid_lines(canvas);
        canvas.clipped(&area.corners(), |canvas| {
            for (number, line) in self.lines.iter().enumerate() {
                if let Some(band) = &line.band {
                    self.draw_band(canvas, &frame, band, style(number).0);
                }
            }
            for (number, line) in self.lines.iter().enumerate() {
                self.draw_line(canvas, &frame, line, number);
            }
        });
        frame.draw(canvas, true);
    }

    /// A gap in either side is a gap in the band. Where it has no neighbour, it is a bar.
    fn draw_band(&self, canvas: &mut Canvas, frame: &PanelFrame, band: &LineBand, colour: Rgb) {
        let pairs: Vec<_> = band.low.iter().zip(&band.high).map(|(&a, &b)| [a, b]).collect();
        let is_gap = |pair: &[(f64, f64); 2]| pair.iter().any(|(x, y)| !(x + y).is_finite());
        let are_categories = matches!(self.x.kind, AxisKind::Names(_));
        let longest = if are_categories { 1 } else { usize::MAX };
        let reach = (0.4 * frame.area.width / pairs.len() as f64).clamp(0.5, 8.0);
        for stretch in pairs.split(is_gap).flat_map(|stretch| stretch.chunks(longest)) {
            let [low, high] = [0, 1].map(|side| {
                let points: Vec<_> = stretch.iter().map(|it| frame.position(it[side])).collect();
                match points[..] {
                    [(x, y)] => vec![(x - reach, y), (x + reach, y)],
                    _ => thin(&points),
                }
            });
            let corners: Vec<_> = low.into_iter().chain(high.into_iter().rev()).collect();
            canvas.polygon(&corners, colour, BAND_OPACITY);
        }
    }

    fn draw_line(&self, canvas: &mut Canvas, frame: &PanelFrame, line: &PlotLine, number: usize) {
        let (colour, dashes) = style(number);
        let is_dense = line.points.len() as f64 > frame.area.width;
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
