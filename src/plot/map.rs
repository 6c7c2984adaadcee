//! A figure of one or more maps that share a grid and a colour bar.

use anyhow::Result;

use super::axis::{AxisKind, PanelFrame, PlotAxis};
use super::canvas::{Anchor, Canvas, INK, MEDIUM, Rect, SMALL, shorten, text_width};
use super::colour::{CellFill, Scale, WHITE};
use super::grid::{CellShapes, MapGrid, Raster, marker_radius};
use super::range::ValueRange;
use super::ticks;

const PANEL_GAP: f64 = 46.0;
const PANEL_TITLE: f64 = 24.0;
const BAR_HEIGHT: f64 = 13.0;
const KEY_ROW: f64 = 22.0;
const RIGHT_MARGIN: f64 = 30.0;
/// Beyond these counts, markers lose their outlines and their names.
const OUTLINED_MARKERS: usize = 1000;
pub(super) const NAMED_MARKERS: usize = 20;

pub struct Panel {
    pub title: String,
    /// One for each cell of the grid.
    pub fills: Vec<CellFill>,
}

pub struct MapFigure {
    pub title: String,
    pub subtitle: String,
    pub grid: MapGrid,
    pub panels: Vec<Panel>,
    /// The colour bar and its label.
    pub bar: Option<(Scale, String)>,
    /// The fills that are not on the bar, and what they mean.
    pub keys: Vec<(CellFill, String)>,
}

impl MapFigure {
    pub fn draw(&self) -> Result<Canvas> {
        let MapGrid { x, y, .. } = &self.grid;
        let (aspect, count) = (self.grid.aspect(), self.panels.len());
        let columns = if aspect > 2.4 { 1 } else { count };
        let (widest, tallest) =
            if columns == 1 { (720.0, 520.0) } else { (1080.0 / columns as f64, 420.0) };
        let width = f64::min(widest, tallest * aspect).round();
        let height = (width / aspect).round();
        let title_height = if count > 1 { PANEL_TITLE } else { 0.0 };
        let row_height = title_height + height + x.margin_below();
        let (left, top) = (y.margin_beside(height), Canvas::heading_height(&self.subtitle));
        let inner_width = (columns as f64 * (width + PANEL_GAP) - PANEL_GAP).max(480.0);
        let legend_top = top + (count / columns) as f64 * row_height + 10.0;
        let (bar, keys, legend_height) = self.place_legend(left, legend_top, inner_width);

        let mut canvas = Canvas::new(left + inner_width + RIGHT_MARGIN, legend_top + legend_height);
        canvas.heading(left, &self.title, &self.subtitle);
        let (pixel_columns, pixel_rows) = Rect::new(0.0, 0.0, width, height).pixels();
        let raster = self.grid.raster(pixel_columns, pixel_rows);
        for (number, panel) in self.panels.iter().enumerate() {
            let (row, column) = ((number / columns) as f64, (number % columns) as f64);
            let area = Rect::new(
                left + column * (width + PANEL_GAP),
                top + row * row_height + title_height,
                width,
                height,
            );
            canvas.text((area.left, area.top - 12.0), Anchor::Start, MEDIUM, INK, &panel.title);
            let frame = PanelFrame { area, x, y };
            self.draw_panel(&mut canvas, &frame, &raster, panel)?;
            frame.draw(&mut canvas, column == 0.0);
        }
        if let Some((scale, label)) = &self.bar {
            draw_bar(&mut canvas, bar, scale, label)?;
        }
        for ((fill, meaning), swatch) in self.keys.iter().zip(keys) {
            canvas.paint(swatch, |column, row| fill.at(column, row))?;
            canvas.outline(swatch);
            let beside = (swatch.right() + 6.0, swatch.top + swatch.height / 2.0);
            canvas.text(
                beside,
                Anchor::Start,
                SMALL,
                INK,
                &shorten(meaning, SMALL, inner_width - 30.0),
            );
        }
        Ok(canvas)
    }

    /// The bar, then the keys in rows beside it; and the height of them all.
    fn place_legend(&self, left: f64, top: f64, width: f64) -> (Rect, Vec<Rect>, f64) {
        let key_width = |meaning: &str| text_width(meaning, SMALL) + 44.0;
        let keys_width: f64 = self.keys.iter().map(|(_, meaning)| key_width(meaning)).sum();
        let bar_width = (width - keys_width - 20.0).clamp(260.0, 560.0);
        let (start, least_height) = match self.bar {
            Some(_) => {
                (left + ((width - bar_width - keys_width) / 2.0).max(0.0), BAR_HEIGHT + 52.0)
            }
            None => (left, 0.0),
        };
        let bar = Rect::new(start, top, bar_width, BAR_HEIGHT);
        let first = if self.bar.is_some() { bar.right() + 30.0 } else { start };
        let (mut x, mut y) = (first, top);
        let mut swatches = Vec::new();
        for (_, meaning) in &self.keys {
            if x > first && x + key_width(meaning) > left + width + RIGHT_MARGIN {
                (x, y) = (first, y + KEY_ROW);
            }
            swatches.push(Rect::new(x, y, 20.0, BAR_HEIGHT));
            x += key_width(meaning);
        }
        (bar, swatches, f64::max(least_height, y - top + KEY_ROW + 6.0))
    }

    fn draw_panel(
        &self,
        canvas: &mut Canvas,
        frame: &PanelFrame,
        raster: &Raster,
        panel: &Panel,
    ) -> Result<()> {
        canvas.paint(frame.area, |column, row| {
            raster.cell(column, row).map_or(WHITE, |cell| panel.fills[cell].at(column, row))
        })?;
        if let CellShapes::Points { places, names } = &self.grid.cells
            && places.len() <= OUTLINED_MARKERS
        {
            let radius = marker_radius(places.len());
            for (cell, &place) in
                places.iter().enumerate().filter(|(_, (x, y))| x.is_finite() && y.is_finite())
            {
                let (x, y) = frame.position(place);
                canvas.ring((x, y), radius);
                if let Some(name) = names.get(cell) {
                    canvas.text(
                        (x, y - radius - 9.0),
                        Anchor::Middle,
                        SMALL,
                        INK,
                        &shorten(name, SMALL, 110.0),
                    );
                }
            }
        }
        Ok(())
    }
}

fn draw_bar(canvas: &mut Canvas, area: Rect, scale: &Scale, label: &str) -> Result<()> {
    let axis = PlotAxis {
        span: ValueRange { low: scale.low, high: scale.high },
        ..PlotAxis::new(label, AxisKind::Number)
    };
    let (columns, _) = area.pixels();
    canvas.paint(area, |column, _| {
        scale.colour(axis.value((column as f64 + 0.5) / columns as f64))
    })?;
    canvas.outline(area);
    let ticks = match scale.class_width() {
        Some(class) => {
            let classes_a_label = (42.0 * scale.colours.len() as f64 / area.width).ceil();
            ticks::multiples(axis.span, class * classes_a_label)
        }
        None => axis.ticks_across(area.width),
    };
    axis.draw_below(canvas, area, &ticks);
    Ok(())
}
