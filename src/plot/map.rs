//! A figure of one or more maps that share a grid and a legend.

use anyhow::Result;

use super::axis::PanelFrame;
use super::canvas::{Anchor, Canvas, INK, MEDIUM, Rect, SMALL, fitting_size, shorten};
use super::colour::{CellFill, HATCHING, WHITE};
use super::grid::{CellShapes, MapGrid, marker_radius};
use super::legend::MapLegend;
use super::projection::MapProjection;
use super::raster::Raster;
use super::size::FigureSize;
use super::{coast, graticule, stipple};

const PANEL_GAP: f64 = 46.0;
const PANEL_TITLE: f64 = 24.0;
const RIGHT_MARGIN: f64 = 30.0;
/// Narrower panels than this go one below another, unless the figure's height is given.
const MIN_WIDTH_IN_A_ROW: f64 = 150.0;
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
    pub legend: MapLegend,
    pub has_coast: bool,
    /// Whether each cell is stippled; empty if none is.
    pub stippled: Vec<bool>,
}

/// How many panels stand side by side, and the size of each.
#[derive(Clone, Copy)]
struct PanelLayout {
    columns: usize,
    width: f64,
    height: f64,
}

/// The room that labels take around the panels.
struct PanelMargins {
    left: f64,
    right: f64,
    /// Between columns.
    gap: f64,
    above: f64,
    below: f64,
}

impl MapFigure {
    /// `density` is the pixels of the cells' image in a unit of the layout.
    pub fn draw(&self, size: Option<FigureSize>, density: f64) -> Result<Canvas> {
        let usual = self.usual_layout();
        let (top, mut margins) =
            (Canvas::heading_height(&self.title, &self.subtitle), self.margins(usual.height));
        let layout = match size {
            Some(size) => {
                // The ticks, and so the margin, depend on the height that the margin leaves.
                margins = self.margins(self.layout_within(size, top, &margins).height);
                let layout = self.layout_within(size, top, &margins);
                FigureSize::check_panel(layout.width, layout.height)?;
                layout
            }
            None => usual,
        };
        let PanelLayout { columns, width, height } = layout;
        let PanelMargins { left, right, gap, above, below } = margins;
        let panels_width = columns as f64 * (width + gap) - gap;
        let inner_width = size.map_or(panels_width.max(480.0), |size| size.width - left - right);
        let (rows, row_height) = ((self.panels.len() / columns) as f64, above + height + below);
        let needed = top + rows * row_height + self.legend.height(inner_width);
        let full_height = size.and_then(|size| size.height).unwrap_or(needed.ceil());
        let full_width = size.map_or((left + inner_width + right).ceil(), |size| size.width);

        let mut canvas = Canvas::exact(full_width, full_height, density);
        canvas.heading(left, &self.title, &self.subtitle);
        let top = top + ((full_height - needed) / 2.0).floor();
        let (pixel_columns, pixel_rows) = canvas.pixels(Rect::new(0.0, 0.0, width, height));
        let raster = self.grid.raster_at(pixel_columns, pixel_rows, density);
        let room = width + right - 2.0;
        let sizes = self.panels.iter().map(|panel| fitting_size(&panel.title, MEDIUM, room));
        let title_size = sizes.fold(MEDIUM, f64::min);
        for (number, panel) in self.panels.iter().enumerate() {
            let (row, column) = ((number / columns) as f64, (number % columns) as f64);
            let x = left + (inner_width - panels_width) / 2.0 + column * (width + gap);
            let y = top + row * row_height;
            let title = shorten(&panel.title, title_size, room + 1.0);
            canvas.text((x.round(), y + 12.0), Anchor::Start, title_size, INK, &title);
            let area = Rect::new(x, y + above, width, height);
            self.draw_cells(&mut canvas, area, &raster, panel)?;
            match self.grid.projection {
                MapProjection::Equirectangular => {
                    PanelFrame { area, x: &self.grid.x, y: &self.grid.y }
                        .draw(&mut canvas, column == 0.0);
                }
                _ => graticule::draw(&mut canvas, &self.grid, area),
            }
            self.draw_markers(&mut canvas, area, panel);
        }
        self.legend.draw(&mut canvas, left, top + rows * row_height, inner_width)?;
        Ok(canvas)
    }

    fn margins(&self, height: f64) -> PanelMargins {
        let above = if self.panels.len() > 1 { PANEL_TITLE } else { 0.0 };
        let (beside, below) = (graticule::MARGIN_BESIDE, graticule::MARGIN_ABOVE + 16.0);
        match self.grid.projection {
            MapProjection::Equirectangular => PanelMargins {
                left: self.grid.y.margin_beside(height),
                right: RIGHT_MARGIN,
                gap: PANEL_GAP,
                above,
                below: self.grid.x.margin_below() + 6.0,
            },
            MapProjection::Robinson => {
                PanelMargins { left: beside, right: 16.0, gap: beside, above, below }
            }
            MapProjection::Polar { .. } => {
                let above = above + graticule::MARGIN_ABOVE;
                PanelMargins { left: beside, right: beside, gap: 2.0 * beside, above, below }
            }
        }
    }

    fn usual_layout(&self) -> PanelLayout {
        let aspect = self.grid.aspect();
        let columns = if aspect > 2.4 { 1 } else { self.panels.len() };
        let (widest, tallest) =
            if columns == 1 { (720.0, 520.0) } else { (1080.0 / columns as f64, 420.0) };
        let width = f64::min(widest, tallest * aspect).round();
        PanelLayout { columns, width, height: (width / aspect).round() }
    }

    /// The panels in one row or one column, as large as a figure of this size allows.
    fn layout_within(&self, size: FigureSize, top: f64, margins: &PanelMargins) -> PanelLayout {
        let (aspect, count) = (self.grid.aspect(), self.panels.len());
        let inner_width = size.width - margins.left - margins.right;
        let inner_height = size.greatest_height() - top - self.legend.height(inner_width);
        let stretches = size.height.is_some() && !self.grid.is_geographic();
        let [row, column] = [count, 1].map(|columns| {
            let widest = (inner_width + margins.gap) / columns as f64 - margins.gap;
            let tallest = inner_height / (count / columns) as f64 - margins.above - margins.below;
            let width = if stretches { widest } else { widest.min(tallest * aspect) };
            let height = if stretches { tallest } else { width / aspect };
            PanelLayout { columns, width: width.floor(), height: height.floor() }
        });
        let is_row = match size.height {
            Some(_) => row.width.min(row.height) > column.width.min(column.height),
            None => self.usual_layout().columns > 1 && row.width >= MIN_WIDTH_IN_A_ROW,
        };
        if is_row { row } else { column }
    }

    /// The places and names of markers that are few enough to be drawn as shapes.
    fn outlined_markers(&self) -> (&[(f64, f64)], &[String]) {
        match &self.grid.cells {
            CellShapes::Points { places, names } if places.len() <= OUTLINED_MARKERS => {
                (places, names)
            }
            _ => (&[], &[]),
        }
    }

    fn is_stippled(&self, cell: usize) -> bool {
        self.stippled.get(cell) == Some(&true)
    }

    /// The cells' colours, and the coasts and stippling over them.
    fn draw_cells(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        raster: &Raster,
        panel: &Panel,
    ) -> Result<()> {
        if self.outlined_markers().0.is_empty() {
            canvas.paint(area, |column, row| {
                raster.cell(column, row).map_or(CellFill::Solid(WHITE), |cell| panel.fills[cell])
            })?;
            let density = canvas.density();
            let dots = stipple::lattice(area).filter_map(|(x, y)| {
                let [column, row] = [x - area.left, y - area.top].map(|it| (it * density) as usize);
                let cell = raster.cell(column, row).filter(|&cell| self.is_stippled(cell))?;
                Some(((x, y), panel.fills[cell].ground()))
            });
            stipple::draw(canvas, dots);
        }
        if self.has_coast {
            let outline = area.all_at(self.grid.outline());
            canvas.clipped(&outline, |canvas| coast::draw(canvas, &self.grid, area));
        }
        Ok(())
    }

    fn draw_markers(&self, canvas: &mut Canvas, area: Rect, panel: &Panel) {
        let (places, names) = self.outlined_markers();
        let radius = marker_radius(places.len());
        for (cell, (&place, fill)) in places.iter().zip(&panel.fills).enumerate() {
            let Some((x, y)) = self.grid.marker_on_panel(place).map(|it| area.at(it)) else {
                continue;
            };
            canvas.dot((x, y), radius, fill.ground());
            if *fill == CellFill::Hatched {
                let reach = 0.7 * radius;
                canvas.rule((x - reach, y + reach), (x + reach, y - reach), HATCHING);
            }
            canvas.ring((x, y), radius);
            if self.is_stippled(cell) {
                stipple::draw_one(canvas, (x, y), 0.3 * radius, fill.ground());
            }
            if let Some(name) = names.get(cell) {
                canvas.text_over_data((x, y - radius - 9.0), &shorten(name, SMALL, 110.0));
            }
        }
    }
}
