//! Pictures of data: maps and lines as PNG or SVG, with no need of fonts on the machine.
//!
//! [`Plot`] is the operator behind `ncplot`. A [`PlotView`] reads a variable with its coordinates;
//! [`MapFigure`] and [`LineFigure`] know no files and draw on a [`Canvas`].

mod axis;
mod canvas;
mod colour;
mod compose;
pub mod emergence;
mod grid;
mod lines;
mod map;
mod operator;
mod range;
mod ticks;
mod view;
mod wording;

pub use axis::{AxisKind, PlotAxis};
pub use canvas::{Anchor, Bitmap, Canvas, ImageFormat};
pub use colour::{CellFill, Rgb, Scale};
pub use grid::{MapGrid, Raster};
pub use lines::{LineFigure, PlotLine};
pub use map::{MapFigure, Panel};
pub use operator::{Plot, emergence_report};
pub use range::ValueRange;
pub use view::PlotView;
