//! Pictures of data: maps and lines as PNG, SVG or PDF, with no need of fonts on the machine.
//!
//! [`Plot`] is the operator behind `ncplot`. A [`PlotView`] reads a variable with its coordinates;
//! [`MapFigure`] and [`LineFigure`] know no files and draw on a [`Canvas`].

mod axis;
mod band;
mod canvas;
mod coast;
mod colour;
mod colour_map;
mod compose;
pub mod emergence;
mod graticule;
mod grid;
mod legend;
mod lines;
mod map;
mod operator;
mod pdf;
mod projection;
mod range;
mod raster;
mod scale;
mod size;
mod stipple;
mod style;
mod ticks;
mod view;
mod wording;

pub use axis::{AxisKind, PlotAxis};
pub use band::BandEnds;
pub use canvas::{Anchor, Bitmap, Canvas, ImageFormat};
pub use colour::{CellFill, Rgb};
pub use colour_map::ColourMap;
pub use grid::MapGrid;
pub use legend::{ColourBar, MapLegend};
pub use lines::{LineBand, LineFigure, PlotLine};
pub use map::{MapFigure, Panel};
pub use operator::{Plot, emergence_report};
pub use projection::MapProjection;
pub use range::ValueRange;
pub use raster::Raster;
pub use scale::{Levels, Scale};
pub use size::FigureSize;
pub use style::PlotStyle;
pub use view::PlotView;
