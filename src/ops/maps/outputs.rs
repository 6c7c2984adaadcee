//! Writes maps, SCRIP grids and skeletons. Corners and separable weights are spelt out as they are written.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::entries::{MapEntries, MapEntry};
use super::listed::{ListedCells, falls, known};
use crate::cf::grid::sphere::band_height;
use crate::cf::grid::{ESMF_MAP, SCRIP_GRID, StoredGridNames};
use crate::dataset::{Attributes, Dimension, FieldRef, FileFormat, Header, Variable};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::ops::request::{Existing, Request};
use crate::ops::selection::Selection;
use crate::plan::{Output, tabulated};
use crate::regrid::{GridAxis, GridCells, HorizontalGrid, RegridMap, RegridMethod};
use crate::resources::budget;

/// The most that a variable of a 64-bit offset file holds.
const MAX_CLASSIC_BYTES: usize = (1 << 32) - 4;

/// `request` gives the path, the format and the history.
pub fn map_output(
    map: &Arc<RegridMap>,
    method: RegridMethod,
    request: &Request,
    context: &Context,
) -> Result<Output> {
    let (entries, names) = (Arc::new(MapEntries::new(map.clone())?), &ESMF_MAP);
    ensure!(entries.count > 0, "the grids do not overlap, so the map would be empty");
    let count = map.source.count() + map.destination.count();
    budget().ensure_room(8 * count, "the map's fractions")?;
    let (coarse, exact) = match method {
        RegridMethod::Conserve => ("Conservative remapping", "First-order Conservative"),
        // NCO and ESMF know no third word for this attribute.
        RegridMethod::Bilinear => ("Bilinear remapping", "Bilinear"),
        RegridMethod::Nearest => ("Bilinear remapping", "Nearest source to destination"),
        RegridMethod::InverseDistance { .. } => ("Bilinear remapping", "Inverse distance"),
    };
    let mut file = NewFile::new(Attributes::of_map(coarse, exact));
    let used = entries.source_shares().filter(|_| map.is_conservative);
    let grids = [
        (&names.source, &map.source, used),
        (&names.destination, &map.destination, Some(entries.covers())),
    ];
    for (names, grid, shares) in grids {
        file.add_cells(names, grid)?;
        let share = move |cell: usize| shares.as_ref().map_or(0.0, |all| known(all[cell]));
        let attributes = Attributes::of_number("Share of the cell that takes part");
        file.add(
            names.shares,
            &names.dimensions[..1],
            attributes,
            tabulated(&[grid.count()], share),
        );
    }
    let shape = [entries.count];
    let cells = |cell: fn(MapEntry) -> usize| {
        let entries = entries.clone();
        tabulated(&shape, move |at| cell(entries.get(at)) as i32 + 1)
    };
    let named = Attributes::of_number;
    file.add(names.columns, &[names.entries], named("Source cell, from 1"), cells(|it| it.source));
    file.add(
        names.rows,
        &[names.entries],
        named("Destination cell, from 1"),
        cells(|it| it.destination),
    );
    file.add(
        names.weights,
        &[names.entries],
        named("Weight"),
        tabulated(&shape, move |at| entries.get(at).weight),
    );
    file.dimension(names.weights_of_entry, 1);
    file.output(request, context)
}

/// A SCRIP file.
pub fn grid_output(
    grid: &Arc<HorizontalGrid>,
    request: &Request,
    context: &Context,
) -> Result<Output> {
    if let GridCells::Polygons { sides: 0, .. } = grid.cells {
        bail!("a SCRIP file needs the corners of the cells, and these points have no bounds");
    }
    let mut file = NewFile::new(Attributes::of_scrip_grid());
    file.add_cells(&SCRIP_GRID, grid)?;
    file.output(request, context)
}

/// NCO's ncks leaves an output beside a grid or a map, which scripts then remove.
pub fn empty_output(request: &Request, context: &Context) -> Result<Output> {
    NewFile::new(Attributes::default()).output(request, context)
}

/// A data file that holds only the grid.
pub fn skeleton_output(
    grid: &Arc<HorizontalGrid>,
    request: &Request,
    context: &Context,
) -> Result<Output> {
    let mut file = NewFile::new(Attributes::of_skeleton());
    let (mut of_areas, names) = (Attributes::of_cell_areas(None), ["lon", "lat"]);
    let dims: &[&str] = match (&grid.cells, grid.shape.len()) {
        (GridCells::Rectilinear { .. }, _) => &["lat", "lon"],
        (_, 2) => &["y", "x"],
        _ => &["ncol"],
    };
    let cells = Arc::new(ListedCells::new(grid)?);
    for (at, name) in names.into_iter().enumerate().rev() {
        let bounds = format!("{name}_bnds");
        let (dims, centres, ends) = match &grid.cells {
            GridCells::Rectilinear { latitude, longitude } => {
                let axis = [longitude, latitude][at];
                let (len, falls) = (axis.centres.len(), usize::from(falls(axis)));
                let GridAxis { centres, edges } = axis.clone();
                let ends = tabulated(&[len, 2], move |at| edges[at / 2][(at % 2) ^ falls]);
                (&dims[1 - at..][..1], tabulated(&[len], move |at| centres[at]), Some(ends))
            }
            GridCells::Polygons { sides, .. } => {
                let ends = (*sides > 0).then(|| cells.corners(&grid.shape, at));
                (dims, cells.centres(&grid.shape, at), ends)
            }
        };
        let named = if ends.is_some() { bounds.as_str() } else { "" };
        file.add(name, dims, Attributes::of_centres(at == 1, name == dims[0], named), centres);
        if let Some(ends) = ends {
            file.add(&bounds, &[dims, &["nvertices"]].concat(), Attributes::default(), ends);
        }
    }
    if let GridCells::Rectilinear { latitude, .. } = &grid.cells {
        let edges = latitude.edges.clone();
        let weights = tabulated(&[edges.len()], move |row| band_height(edges[row]));
        file.add(
            "gw",
            &dims[..1],
            Attributes::of_number("Weight of the latitude, of 2 in all"),
            weights,
        );
    }
    of_areas.add_coordinates(&["lat", "lon"]);
    file.add("area", dims, of_areas, cells.areas(&grid.shape));
    file.output(request, context)
}

/// An output that no input shapes.
struct NewFile {
    header: Header,
    fields: Vec<FieldRef>,
}

impl NewFile {
    fn new(global: Attributes) -> Self {
        let mut header = Header::new(FileFormat::Offset64);
        header.groups[Header::ROOT].attributes = global;
        Self { header, fields: Vec::new() }
    }

    fn dimension(&mut self, name: &str, len: usize) -> usize {
        self.header.find_dimension(Header::ROOT, name).unwrap_or_else(|| {
            let name = name.to_owned();
            self.header.dimensions.push(Dimension {
                group: Header::ROOT,
                name,
                len,
                unlimited: false,
            });
            self.header.dimensions.len() - 1
        })
    }

    fn add(&mut self, name: &str, dims: &[&str], attributes: Attributes, field: FieldRef) {
        let dims =
            dims.iter().zip(field.shape()).map(|(name, &len)| self.dimension(name, len)).collect();
        let ty = field.ty();
        self.header.variables.push(Variable::new(name, ty, dims, attributes));
        if field.elements() * ty.nominal_size() > MAX_CLASSIC_BYTES {
            self.header.format = FileFormat::Netcdf4;
        }
        self.fields.push(field);
    }

    fn add_cells(&mut self, names: &StoredGridNames, grid: &Arc<HorizontalGrid>) -> Result<()> {
        let (cells, count, dims) =
            (Arc::new(ListedCells::new(grid)?), [grid.count()], &names.dimensions);
        let lengths = Vec::from_iter(grid.shape.iter().rev().map(|&len| len as i32));
        let attributes = Attributes::of_number("Lengths of the grid, the fastest first");
        self.add(
            names.shape,
            &dims[2..],
            attributes,
            tabulated(&[lengths.len()], move |at| lengths[at]),
        );
        self.add(names.areas, &dims[..1], Attributes::of_cell_areas(None), cells.areas(&count));
        let own = grid.clone();
        let takes_part =
            move |cell| i32::from(own.is_active(cell) && !own.centre(cell)[0].is_nan());
        let attributes = Attributes::of_number("1 if the cell takes part");
        self.add(names.mask, &dims[..1], attributes, tabulated(&count, takes_part));
        for at in [1, 0] {
            let [centres, corners] = Attributes::of_listed_angles(at == 1, names.corners[at]);
            self.add(names.centres[at], &dims[..1], centres, cells.centres(&count, at));
            self.add(names.corners[at], &dims[..2], corners, cells.corners(&count, at));
        }
        Ok(())
    }

    fn output(self, request: &Request, context: &Context) -> Result<Output> {
        ensure!(
            request.existing != Existing::Append,
            "a grid or a map cannot be appended to a file"
        );
        let (path, all) = (request.writable_output(context)?, 0..self.fields.len());
        let dataset = Dataset::in_memory(path, self.header, self.fields);
        let file = Selection::whole(dataset, all.clone().collect());
        let mut draft = Draft::new(request, context, &file);
        draft.kept_dimensions = (0..draft.dimensions.len()).collect();
        for var in all {
            draft.copy(var)?;
        }
        draft.finish()
    }
}
