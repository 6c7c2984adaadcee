//! The size of a figure, as `--size` gives it.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use super::canvas::{PIXELS_PER_UNIT, UNITS_PER_INCH};

const PIXELS_PER_INCH: f64 = UNITS_PER_INCH * PIXELS_PER_UNIT;
const MIN_PIXELS: f64 = 300.0;
const MAX_PIXELS: f64 = 4800.0;
/// In units of the layout.
const MIN_PANEL_SIDE: f64 = 40.0;

/// In units of the layout.
#[derive(Clone, Copy, Debug)]
pub struct FigureSize {
    pub width: f64,
    /// `None` leaves it to the figure's shape.
    pub height: Option<f64>,
}

/// `1600x900`, `17x10cm` or `3.5in`.
impl FromStr for FigureSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let units = [
            ("px", 1.0),
            ("in", PIXELS_PER_INCH),
            ("cm", PIXELS_PER_INCH / 2.54),
            ("mm", PIXELS_PER_INCH / 25.4),
        ];
        let (numbers, pixels_each) = units
            .into_iter()
            .find_map(|(unit, pixels)| Some((text.strip_suffix(unit)?, pixels)))
            .unwrap_or((text, 1.0));
        let side = |number: &str| {
            let number: f64 = number.trim().parse().ok().context(
                "expected a width, or a width and a height, such as 1600x900, 17x10cm or 3.5in",
            )?;
            let pixels = (number * pixels_each).round();
            ensure!(
                (MIN_PIXELS..=MAX_PIXELS).contains(&pixels),
                "a side is from {MIN_PIXELS} to {MAX_PIXELS} pixels, or {:.0} to {:.1} cm; \
                 without cm, mm or in at the end, the numbers are pixels",
                MIN_PIXELS / PIXELS_PER_INCH * 2.54,
                MAX_PIXELS / PIXELS_PER_INCH * 2.54
            );
            Ok(pixels / PIXELS_PER_UNIT)
        };
        Ok(match numbers.split_once(['x', ',']) {
            Some((width, height)) => Self { width: side(width)?, height: Some(side(height)?) },
            None => Self { width: side(numbers)?, height: None },
        })
    }
}

impl FigureSize {
    /// The most that the figure may reach downward.
    pub(super) fn greatest_height(&self) -> f64 {
        self.height.unwrap_or(MAX_PIXELS / PIXELS_PER_UNIT)
    }

    /// Refuses a panel that the labels around it have squeezed away.
    pub(super) fn check_panel(width: f64, height: f64) -> Result<()> {
        ensure!(
            width.min(height) >= MIN_PANEL_SIDE,
            "--size leaves no room for the data beside the labels and the legend; give a larger one"
        );
        Ok(())
    }
}
