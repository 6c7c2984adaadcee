//! Axes, and the frame that a pair of them draws around a panel.

use super::canvas::{Anchor, Canvas, INK, MEDIUM, Rect, SMALL, shorten, text_width};
use super::colour::Rgb;
use super::range::ValueRange;
use super::ticks::{self, Tick};
use crate::cf::calendar::Calendar;

const TICK_LENGTH: f64 = 4.0;
const WIDEST_NAME: f64 = 170.0;

#[derive(Clone, Debug)]
pub enum AxisKind {
    Number,
    /// Whole numbers, such as positions along a dimension.
    Count,
    Longitude,
    Latitude,
    /// Years with their fraction, so that inputs in different calendars share one axis.
    Date(Calendar),
    /// A name at each whole number from zero.
    Names(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct PlotAxis {
    pub label: String,
    pub kind: AxisKind,
    pub span: ValueRange,
    /// Values grow leftward or downward, as depth does.
    pub reversed: bool,
}

impl PlotAxis {
    pub fn new(label: impl Into<String>, kind: AxisKind) -> Self {
        Self {
            label: label.into(),
            kind,
            span: ValueRange { low: 0.0, high: 1.0 },
            reversed: false,
        }
    }

    pub fn cover(&mut self, values: impl IntoIterator<Item = f64>) {
        self.span = ValueRange::around(values);
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        self.oriented((value - self.span.low) / self.span.length())
    }

    pub fn value(&self, fraction: f64) -> f64 {
        self.span.low + self.oriented(fraction) * self.span.length()
    }

    fn oriented(&self, fraction: f64) -> f64 {
        if self.reversed { 1.0 - fraction } else { fraction }
    }

    fn ticks(&self, most: usize) -> Vec<Tick> {
        match &self.kind {
            AxisKind::Number => ticks::numbers(self.span, most, 0.0),
            AxisKind::Count => ticks::numbers(self.span, most, 1.0),
            AxisKind::Longitude => ticks::longitudes(self.span, most),
            AxisKind::Latitude => ticks::latitudes(self.span, most),
            AxisKind::Date(calendar) => ticks::dates(self.span, most, *calendar),
            AxisKind::Names(names) => {
                let every = names.iter().enumerate().step_by(names.len().div_ceil(most).max(1));
                every
                    .map(|(at, name)| Tick {
                        value: at as f64,
                        label: shorten(name, SMALL, WIDEST_NAME),
                    })
                    .collect()
            }
        }
    }

    /// As many ticks as leave their labels apart, side by side.
    pub(super) fn ticks_across(&self, width: f64) -> Vec<Tick> {
        let room = if matches!(self.kind, AxisKind::Names(_)) { 20.0 } else { 60.0 };
        let fits = |ticks: &Vec<Tick>| {
            let apart =
                |pair: &[Tick]| (pair[1].value - pair[0].value) / self.span.length() * width;
            ticks.windows(2).all(|pair| apart(pair) > widest(pair) + 14.0)
        };
        (2..=(width / room).max(6.0) as usize)
            .rev()
            .map(|most| self.ticks(most))
            .find(fits)
            .unwrap_or_else(|| self.ticks(1))
    }

    pub(super) fn ticks_upward(&self, height: f64) -> Vec<Tick> {
        let room = if matches!(self.kind, AxisKind::Names(_)) { 15.0 } else { 42.0 };
        self.ticks(((height / room) as usize).max(5))
    }

    /// The width that the ticks and the label of an upright axis take.
    pub(super) fn margin_beside(&self, height: f64) -> f64 {
        widest(&self.ticks_upward(height)) + if self.label.is_empty() { 20.0 } else { 42.0 }
    }

    pub(super) fn margin_below(&self) -> f64 {
        if self.label.is_empty() { 30.0 } else { 52.0 }
    }

    pub(super) fn draw_below(&self, canvas: &mut Canvas, area: Rect, ticks: &[Tick]) {
        for tick in ticks {
            let x = area.left + self.fraction(tick.value) * area.width;
            canvas.rule((x, area.bottom()), (x, area.bottom() + TICK_LENGTH), INK);
            canvas.text((x, area.bottom() + 15.0), Anchor::Middle, SMALL, INK, &tick.label);
        }
        let label = shorten(&self.label, MEDIUM, area.width + 80.0);
        canvas.text(
            (area.left + area.width / 2.0, area.bottom() + 36.0),
            Anchor::Middle,
            MEDIUM,
            INK,
            &label,
        );
    }
}

fn widest(ticks: &[Tick]) -> f64 {
    ticks.iter().map(|tick| text_width(&tick.label, SMALL)).fold(0.0, f64::max)
}

/// A panel's area and its axes.
pub(super) struct PanelFrame<'a> {
    pub area: Rect,
    pub x: &'a PlotAxis,
    pub y: &'a PlotAxis,
}

impl PanelFrame<'_> {
    pub fn position(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (
            self.area.left + self.x.fraction(x) * self.area.width,
            self.area.bottom() - self.y.fraction(y) * self.area.height,
        )
    }

    pub fn draw_grid_lines(&self, canvas: &mut Canvas) {
        let (area, colour) = (self.area, Rgb([0xe8; 3]));
        for tick in self.x.ticks_across(area.width) {
            let (x, _) = self.position((tick.value, 0.0));
            canvas.rule((x, area.top), (x, area.bottom()), colour);
        }
        for tick in self.y.ticks_upward(area.height) {
            let (_, y) = self.position((0.0, tick.value));
            canvas.rule((area.left, y), (area.right(), y), colour);
        }
    }

    /// Panels in a row share the labels of the first one's y axis.
    pub fn draw(&self, canvas: &mut Canvas, label_y: bool) {
        let area = self.area;
        canvas.outline(area);
        self.x.draw_below(canvas, area, &self.x.ticks_across(area.width));
        for tick in self.y.ticks_upward(area.height) {
            let (_, y) = self.position((0.0, tick.value));
            canvas.rule((area.left - TICK_LENGTH, y), (area.left, y), INK);
            if label_y {
                canvas.text((area.left - 8.0, y), Anchor::End, SMALL, INK, &tick.label);
            }
        }
        if label_y {
            let middle = (
                area.left - self.y.margin_beside(area.height) + 16.0,
                area.top + area.height / 2.0,
            );
            canvas.text(
                middle,
                Anchor::Upward,
                MEDIUM,
                INK,
                &shorten(&self.y.label, MEDIUM, area.height + 60.0),
            );
        }
    }
}
