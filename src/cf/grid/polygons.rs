//! All the cells of a surface at once, as regridding needs them.

use anyhow::Result;

use super::corners::{forget_land_blocks, mean_place, with_margin};
use super::mesh::{LinkedMesh, read_places};
use super::surface::{LonLat, Surface, SurfaceLayout};
use super::{Grids, corners_between, sphere};
use crate::cf::models;
use crate::cf::{Role, Source};
use crate::dataset::VarId;
use crate::resources::{check_cancelled, parallel_map};

/// Few enough to stay in a core's cache.
const BLOCK_CELLS: usize = 1 << 13;
/// How many cells tell whether bounds are junk.
const SAMPLED_CELLS: usize = 2000;

pub struct CellPolygons {
    pub centres: Vec<LonLat>,
    /// As many for each cell, or none.
    pub corners: Vec<LonLat>,
    /// Bounds that were passed over, because they do not enclose their centres.
    pub junk: Option<VarId>,
}

impl LinkedMesh {
    pub fn polygons(&self, source: &dyn Source) -> Result<CellPolygons> {
        let corners = self.corners(source)?;
        let amid = |cell: &[LonLat]| {
            let mut distinct = cell.to_vec();
            distinct.dedup();
            mean_place(&distinct)
        };
        let centres = match self.centres {
            Some(pair) => read_places(source, pair)?,
            None => corners.chunks(self.sides(source)).map(amid).collect(),
        };
        Ok(CellPolygons { centres, corners, junk: None })
    }
}

impl Surface {
    fn mesh(&self, source: &dyn Source) -> Option<LinkedMesh> {
        let mut meshes = source.view().linked_meshes().filter(|mesh| self.dims == [mesh.cells]);
        let mut mesh = meshes.next()?;
        mesh.centres = Some([self.longitude, self.latitude]);
        Some(mesh)
    }

    /// The most corners that [`Surface::polygons`] can give a cell.
    pub fn sides(&self, source: &dyn Source) -> usize {
        let stated = self.corner_bounds(source).and_then(|[x, _]| source.shape(x).pop());
        let linked = || self.mesh(source).map(|mesh| mesh.sides(source));
        stated.or_else(linked).unwrap_or(if self.dims.len() == 2 { 4 } else { 0 })
    }

    /// For a surface with at least one cell.
    pub fn polygons(&self, source: &dyn Source) -> Result<CellPolygons> {
        let (axes, shape) = (self.own_axes(source)?, self.shape(source));
        let bounds = self.corner_bounds(source).filter(|_| axes.is_none());
        if let Some(mesh) = self.mesh(source).filter(|_| bounds.is_none()) {
            return mesh.polygons(source);
        }
        let (count, width) =
            (shape.iter().product::<usize>(), shape[1..].iter().product::<usize>());
        let step = (BLOCK_CELLS / width).max(1);
        // Each block of rows fills its own part of an array with `each` places for a cell.
        let gather = |each: usize, read: &(dyn Fn(_) -> Result<Vec<LonLat>> + Sync)| {
            let mut all = vec![[0.0; 2]; count * each];
            let fill = |(block, places): (usize, &mut [LonLat])| {
                check_cancelled()?;
                places.copy_from_slice(&read(block * step..shape[0].min((block + 1) * step))?);
                Ok(())
            };
            let blocks = all.chunks_mut(step * width * each).enumerate();
            parallel_map(blocks, fill).into_iter().collect::<Result<()>>().map(|()| all)
        };
        let block = |rows, with_corners| self.block(source, axes.as_ref(), rows, with_corners);
        let mut centres = gather(1, &|rows| Ok(block(rows, false)?.centres))?;
        if let Some(axes) = &axes {
            let has_edges = axes.iter().all(|axis| axis.edges.is_some());
            let corners = has_edges.then(|| gather(4, &|rows| Ok(block(rows, true)?.corners)));
            return Ok(CellPolygons {
                centres,
                corners: corners.transpose()?.unwrap_or_default(),
                junk: None,
            });
        }
        if shape.len() == 2 {
            forget_land_blocks(&mut centres);
        }
        if let Some(bounds) = bounds {
            let corners = gather(self.sides(source), &|rows| self.points(source, bounds, rows))?;
            if are_sound(&centres, &corners) {
                return Ok(CellPolygons { centres, corners, junk: None });
            }
        }
        let corners = match shape[..] {
            [len @ (2..), columns @ (2..)] => gather(4, &|rows| {
                let [around, wanted] = with_margin(rows, len);
                Ok(corners_between(
                    &centres[around.start * columns..around.end * columns],
                    columns,
                    wanted,
                ))
            })?,
            _ => Vec::new(),
        };
        Ok(CellPolygons { centres, corners, junk: bounds.map(|[_, y]| y) })
    }
}

/// Whether nearly all cells enclose their centres.
fn are_sound(centres: &[LonLat], corners: &[LonLat]) -> bool {
    let (count, sides) = (centres.len(), corners.len() / centres.len());
    // A large prime scatters the sample over rows and columns alike.
    let sample = (0..count.min(SAMPLED_CELLS)).map(|at| at * 2_654_435_761 % count);
    let swap = |&[x, y]: &LonLat| [y, x];
    let encloses = |cell: usize| {
        sphere::polygon(swap(&centres[cell]), corners[cell * sides..][..sides].iter().map(swap)).1
    };
    let known = Vec::from_iter(sample.filter(|&cell| !centres[cell][0].is_nan()).map(encloses));
    known.iter().filter(|&&it| it).count() as f64 >= sphere::SOUND_SHARE * known.len() as f64
}

impl Grids<'_> {
    /// The surface that a file is about: a mesh's cells, or else that of the most variables.
    pub fn main_surface(&self) -> Result<Option<Surface>> {
        let (view, mut failure) = (self.view, None);
        let mut counted: Vec<(Surface, [usize; 2])> = Vec::new();
        for var in 0..view.variables.len() {
            let Some(surface) =
                self.surface(var).unwrap_or_else(|it| failure.replace(it).and(None))
            else {
                continue;
            };
            let at = counted.iter().position(|it| it.0 == surface).unwrap_or(counted.len());
            counted.extend((at == counted.len()).then_some((surface, [0; 2])));
            counted[at].1[usize::from(view.role(var) != Role::Data)] += 1;
        }
        let rank = |(surface, counts): &(Surface, [usize; 2])| {
            (models::is_cell_latitude(&view.variables[surface.latitude].name), *counts)
        };
        let most = counted.into_iter().rev().max_by_key(rank).map(|it| it.0);
        match (most, failure) {
            (None, Some(failure)) => Err(failure),
            (most, _) => Ok(most.or_else(|| self.lone_axes())),
        }
    }

    /// For a file that holds a latitude and a longitude, and nothing on both.
    fn lone_axes(&self) -> Option<Surface> {
        let view = self.view;
        let mut axes = (0..view.variables.len())
            .filter(|&var| view.is_coordinate(var) && !view.is_rotated(var));
        let latitude = axes.clone().find(|&var| view.is_latitude(var))?;
        let longitude = axes.find(|&var| view.is_longitude(var))?;
        let dims = [latitude, longitude].map(|axis| view.variables[axis].dims[0]).to_vec();
        Some(Surface { latitude, longitude, dims, layout: SurfaceLayout::Axes })
    }
}
