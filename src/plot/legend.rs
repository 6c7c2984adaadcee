//! What stands below a map: the colour bar, and keys for the fills that are not on it.

use anyhow::Result;

use super::axis::{AxisKind, PlotAxis};
use super::canvas::{Anchor, Canvas, INK, Rect, SMALL, shorten, text_width};
use super::colour::{CellFill, WHITE};
use super::range::ValueRange;
use super::scale::Scale;
use super::{stipple, ticks};

const BAR_HEIGHT: f64 = 13.0;
/// The bar with its ticks and its label.
const BAR_ROW: f64 = BAR_HEIGHT + 52.0;
const MIN_BAR_WIDTH: f64 = 260.0;
const MAX_BAR_WIDTH: f64 = 560.0;
const ARROW_LENGTH: f64 = 11.0;
const KEY_ROW: f64 = 22.0;

pub struct ColourBar {
    pub scale: Scale,
    pub label: String,
    /// The values that are drawn. The bar ends in an arrow where they pass it.
    pub values: ValueRange,
}

pub struct MapLegend {
    pub bar: Option<ColourBar>,
    /// The fills that are not on the bar, and what they mean.
    pub keys: Vec<(CellFill, String)>,
    /// What stippling means, if there is any.
    pub stippling: Option<String>,
}

impl MapLegend {
    fn meanings(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().map(|(_, meaning)| meaning).chain(&self.stippling)
    }

    pub(super) fn height(&self, width: f64) -> f64 {
        self.place(0.0, 0.0, width).2
    }

    /// The bar, then the keys in rows beside or below it; and the height of them all.
    fn place(&self, left: f64, top: f64, width: f64) -> (Rect, Vec<Rect>, f64) {
        let key_width = |meaning: &String| text_width(meaning, SMALL) + 44.0;
        let keys_width: f64 = self.meanings().map(key_width).sum();
        let is_beside = self.bar.is_some() && MIN_BAR_WIDTH + keys_width <= width;
        let beside = if is_beside { keys_width } else { 0.0 };
        let bar_width = (width - beside - 20.0).min(MAX_BAR_WIDTH);
        let bar = Rect::new(left + (width - bar_width - beside) / 2.0, top, bar_width, BAR_HEIGHT);
        let (first, mut y) = match self.bar {
            Some(_) if is_beside => (bar.right() + 32.0, top),
            Some(_) => (bar.left, top + BAR_ROW - 2.0),
            None => (left, top),
        };
        let (mut x, mut swatches) = (first, Vec::new());
        for meaning in self.meanings() {
            if x > first && x + key_width(meaning) > left + width + 30.0 {
                (x, y) = (first, y + KEY_ROW);
            }
            swatches.push(Rect::new(x, y, 20.0, BAR_HEIGHT));
            x += key_width(meaning);
        }
        let keys_height = swatches.last().map_or(0.0, |last| last.top - top + KEY_ROW + 6.0);
        (bar, swatches, keys_height.max(if self.bar.is_some() { BAR_ROW } else { 0.0 }))
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, left: f64, top: f64, width: f64) -> Result<()> {
        let (area, swatches, _) = self.place(left, top, width);
        if let Some(bar) = &self.bar {
            bar.draw(canvas, area)?;
        }
        for (number, (meaning, swatch)) in self.meanings().zip(swatches).enumerate() {
            match self.keys.get(number) {
                Some(&(fill, _)) => canvas.paint(swatch, |_, _| fill)?,
                None => stipple::draw(canvas, stipple::lattice(swatch).map(|dot| (dot, WHITE))),
            }
            canvas.outline(swatch);
            let beside = (swatch.right() + 6.0, swatch.top + swatch.height / 2.0);
            canvas.text(beside, Anchor::Start, SMALL, INK, &shorten(meaning, SMALL, width - 30.0));
        }
        Ok(())
    }
}

impl ColourBar {
    fn draw(&self, canvas: &mut Canvas, area: Rect) -> Result<()> {
        let Self { scale, label, values } = self;
        let (columns, _) = canvas.pixels(area);
        let colour = |column| scale.colour_at((column as f64 + 0.5) / columns as f64);
        canvas.paint(area, |column, _| CellFill::Solid(colour(column)))?;
        canvas.outline(area);
        for (is_passed, x, length, fraction) in [
            (values.low < scale.low, area.left, -ARROW_LENGTH, 0.0),
            (values.high > scale.high, area.right(), ARROW_LENGTH, 1.0),
        ] {
            if is_passed {
                let tip = (x + length, area.top + area.height / 2.0);
                let arrow = vec![(x, area.top), tip, (x, area.bottom()), (x, area.top)];
                canvas.polygon(&arrow, scale.colour_at(fraction), 1.0);
                canvas.strokes(&[arrow], INK, 1.0, 1.0);
            }
        }
        let mut axis = PlotAxis::new(label, AxisKind::Number);
        let ticks = if scale.edges.is_empty() {
            axis.span = ValueRange { low: scale.low, high: scale.high };
            axis.ticks_across(area.width)
        } else {
            axis.span = ValueRange { low: 0.0, high: scale.colours.len() as f64 };
            ticks::class_edges(&scale.edges, area.width)
        };
        axis.draw_below(canvas, area, &ticks);
        Ok(())
    }
}
