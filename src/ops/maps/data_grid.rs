//! The grid of a data file, a mesh or a SCRIP file.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};

use super::cells::{axis_with_edges, ensure_countable, ensure_fits};
use super::stored_grid::{GridUse, StoredGrid};
use crate::cf::Source;
use crate::cf::grid::{AxisMeasure, CellPolygons, EdgedAxis, Grids, SCRIP_GRID, Surface};
use crate::dataset::{DimId, Region, Span, VarId, match_axes};
use crate::ops::Context;
use crate::ops::selection::Selection;
use crate::regrid::{GridAxis, GridCells, HorizontalGrid};

/// What tells a data file's grid apart, and which of its cells take part.
#[derive(Clone, Debug, Default)]
pub struct GridHints {
    /// A variable that lies on the grid.
    pub template: Option<String>,
    /// A variable that is 0 or missing in the cells that take no part.
    pub mask: Option<String>,
}

impl GridHints {
    /// Says so if a mask was asked for, but `grid` is no data file.
    pub(super) fn warn_of_unused_mask(&self, grid: &str, context: &Context) {
        if let Some(name) = &self.mask {
            context.notices.warn(format!("{name} does not mask {grid}, which is not a data file"));
        }
    }
}

/// The selected cells of a surface of the input.
pub fn grid_of(
    input: &Selection,
    surface: &Surface,
    hints: &GridHints,
    context: &Context,
) -> Result<HorizontalGrid> {
    let (shape, view) = (surface.shape(input), input.view());
    let (count, label) = (shape.iter().product(), view.label(surface.latitude));
    ensure!(count > 0, "{label} has no cells");
    ensure!(shape.len() <= 2, "{label} has {} dimensions, and a grid has one or two", shape.len());
    ensure_countable(count)?;
    let cells = if surface.has_axes() {
        let [latitude, longitude] = surface.axes(input)?;
        let ordered = |var: VarId, axis, measure| {
            grid_axis(axis, measure).with_context(|| {
                format!("{} has missing or impossible values, or is in no order, so its cells are unknown", view.label(var))
            })
        };
        GridCells::Rectilinear {
            latitude: ordered(surface.latitude, latitude, AxisMeasure::Latitude)?,
            longitude: ordered(surface.longitude, longitude, AxisMeasure::Longitude)?,
        }
    } else {
        ensure_fits(count, surface.sides(input))?;
        let polygons = surface.polygons(input)?;
        if let Some(bounds) = polygons.junk {
            let bounds = view.label(bounds);
            context
                .notices
                .warn(format!("{bounds} does not enclose its coordinates, so it is not used"));
        }
        cells_of(polygons).with_context(|| format!("{label} holds no valid latitude"))?
    };
    Ok(HorizontalGrid { shape, cells, mask: mask(input, &surface.dims, hints)?, areas: None })
}

fn grid_axis(EdgedAxis { centres, edges }: EdgedAxis, measure: AxisMeasure) -> Option<GridAxis> {
    let limit = if measure == AxisMeasure::Latitude { 90.001 } else { f64::MAX };
    match edges {
        _ if !centres.iter().all(|centre| centre.abs() <= limit) => None,
        Some(edges) => Some(GridAxis { centres, edges }),
        None => axis_with_edges(measure, centres),
    }
}

fn cells_of(CellPolygons { centres, corners, .. }: CellPolygons) -> Option<GridCells> {
    centres.iter().find(|centre| !centre[0].is_nan())?;
    Some(GridCells::Polygons { sides: corners.len() / centres.len(), centres, corners })
}

fn variable(file: &Selection, name: &str) -> Result<VarId> {
    let view = file.view();
    view.find_anywhere(name)
        .with_context(|| format!("there is no variable {name}{}", view.suggest_variable(name)))
}

/// From the first record and level of the variable.
fn mask(input: &Selection, dims: &[DimId], hints: &GridHints) -> Result<Option<Vec<bool>>> {
    let Some(name) = &hints.mask else { return Ok(None) };
    let var = variable(input, name).context("the mask")?;
    let (field, own) = (input.field(var)?, &input.view().variables[var]);
    let axes = match_axes(dims, &own.dims).filter(|_| own.ty.is_numeric() && field.elements() > 0);
    let axes = axes.with_context(|| format!("the mask {name} has no numbers on the grid"))?;
    let span = |(axis, &len)| Span::new(0, if axes.contains(&axis) { len } else { 1 });
    let plane: Region = field.shape().iter().enumerate().map(span).collect();
    let values = input.numbers_in(var, &plane)?;
    let mut marks = Vec::from_iter(values.iter().map(|value| value.abs() > 0.0));
    if let [rows, columns] = axes[..]
        && rows > columns
    {
        let [rows, columns] = [rows, columns].map(|axis| field.shape()[axis]);
        marks =
            (0..marks.len()).map(|cell| marks[cell % columns * rows + cell / columns]).collect();
    }
    ensure!(marks.contains(&true), "the mask {name} is 0 or missing everywhere");
    Ok(Some(marks).filter(|marks| marks.contains(&false)))
}

pub fn grid_in_file(path: &Path, hints: &GridHints, context: &Context) -> Result<HorizontalGrid> {
    let file = Selection::whole(context.files.open(path)?, Vec::new());
    main_grid(&file, hints, context)
        .with_context(|| format!("cannot take a grid from {}", path.display()))
}

pub fn main_grid(file: &Selection, hints: &GridHints, context: &Context) -> Result<HorizontalGrid> {
    let view = file.view();
    if view.is_scrip_grid() {
        hints.warn_of_unused_mask(&file.path().display().to_string(), context);
        return StoredGrid { file, names: &SCRIP_GRID, purpose: GridUse::Making, is_cdo: false }
            .read();
    }
    ensure!(view.map_names().is_none(), "it is a map; apply it with -m");
    let template = hints.template.as_ref().map(|name| variable(file, name)).transpose()?;
    let has = |dim| template.is_none_or(|var| view.variables[var].dims.contains(&dim));
    if let Some(mesh) = view.linked_meshes().find(|mesh| has(mesh.cells)) {
        let count = file.length(mesh.cells);
        ensure_fits(count, mesh.sides(file))?;
        let cells = cells_of(mesh.polygons(file)?).context("its mesh has no valid cell")?;
        return Ok(HorizontalGrid {
            shape: vec![count],
            cells,
            mask: mask(file, &[mesh.cells], hints)?,
            areas: None,
        });
    }
    let grids = Grids::new(view);
    match (template.map_or_else(|| grids.main_surface(), |var| grids.surface(var))?, template) {
        (Some(surface), _) => grid_of(file, &surface, hints, context),
        (None, Some(var)) => bail!("{} has no longitudes and latitudes", view.label(var)),
        (None, None) => bail!(
            "it has no longitudes and latitudes; give a file that has, such as the model's mesh or a SCRIP file"
        ),
    }
}
