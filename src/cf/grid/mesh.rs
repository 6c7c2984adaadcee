//! Meshes that list their vertices once, and number those of each cell: MPAS and UGRID.

use anyhow::{Result, bail, ensure};

use super::surface::{LonLat, on_earth};
use crate::cf::models::mpas;
use crate::cf::{Source, View};
use crate::dataset::{DimId, Region, VarId};
use crate::resources::{check_cancelled, parallel_map};

const BLOCK_CELLS: usize = 1 << 14;

pub struct LinkedMesh {
    pub cells: DimId,
    /// The longitudes and latitudes of the cells, if the file has them.
    pub(super) centres: Option<[VarId; 2]>,
    vertices: [VarId; 2],
    /// The vertices of each cell.
    links: VarId,
    /// How many of those count, unless the others are missing.
    counts: Option<VarId>,
    /// The number of the first vertex.
    first: f64,
}

impl View {
    pub fn linked_meshes(&self) -> impl Iterator<Item = LinkedMesh> {
        let topologies = (0..self.variables.len()).filter_map(|var| self.ugrid_mesh(var));
        self.mpas_mesh().into_iter().chain(topologies).filter(|mesh| {
            let dims = |var: VarId| &self.variables[var].dims[..];
            let [x, y] = mesh.vertices;
            dims(mesh.links).len() == 2
                && dims(mesh.links).contains(&mesh.cells)
                && (dims(x).len() == 1 && dims(x) == dims(y))
                && mesh
                    .counts
                    .iter()
                    .chain(mesh.centres.iter().flatten())
                    .all(|&it| dims(it) == [mesh.cells])
                && [x, y, mesh.links]
                    .iter()
                    .chain(&mesh.counts)
                    .all(|&it| self.variables[it].ty.is_numeric())
        })
    }

    fn mpas_mesh(&self) -> Option<LinkedMesh> {
        let [links, counts, x, y] = mpas::CORNERS.map(|name| self.at_root(name));
        Some(LinkedMesh {
            cells: *self.variables[links?].dims.first()?,
            centres: self.angles(mpas::CENTRES.into_iter().filter_map(|name| self.at_root(name))),
            vertices: [x?, y?],
            links: links?,
            counts,
            first: 1.0,
        })
    }

    fn ugrid_mesh(&self, topology: VarId) -> Option<LinkedMesh> {
        let (attributes, group) = (self.attributes(topology), self.variables[topology].group);
        let links = self.find(group, &attributes.word("face_node_connectivity")?)?;
        let places = |name| {
            self.angles(
                attributes.word(name)?.split_whitespace().filter_map(|it| self.find(group, it)),
            )
        };
        let stated =
            attributes.word("face_dimension").and_then(|it| self.find_dimension(group, &it));
        Some(LinkedMesh {
            cells: stated.or(self.variables[links].dims.first().copied())?,
            centres: places("face_coordinates"),
            vertices: places("node_coordinates")?,
            links,
            counts: None,
            first: self
                .attributes(links)
                .numbers("start_index")
                .first()
                .map_or(0.0, |it| it.to_f64()),
        })
    }

    /// The longitude and the latitude among some variables.
    fn angles(&self, mut all: impl Iterator<Item = VarId> + Clone) -> Option<[VarId; 2]> {
        let longitude = all.clone().find(|&var| self.is_longitude(var))?;
        Some([longitude, all.find(|&var| self.is_latitude(var))?])
    }
}

impl LinkedMesh {
    /// The most corners that a cell can have.
    pub fn sides(&self, source: &dyn Source) -> usize {
        source.shape(self.links)[1 - self.cell_axis(source)]
    }

    fn cell_axis(&self, source: &dyn Source) -> usize {
        usize::from(source.view().variables[self.links].dims[0] != self.cells)
    }

    /// A cell with fewer than `sides` repeats its last. Those of a cell with none are NaN.
    pub(super) fn corners(&self, source: &dyn Source) -> Result<Vec<LonLat>> {
        let (sides, count, axis) =
            (self.sides(source), source.length(self.cells), self.cell_axis(source));
        let label = source.view().label(self.links);
        ensure!(sides >= 3, "{label} gives each cell fewer than three vertices");
        ensure!(
            source.shape(self.vertices[0]) == source.view().shape(self.vertices[0]),
            "{label} numbers all the mesh's vertices, so those cannot be cut"
        );
        let vertices = read_places(source, self.vertices)?;
        let mut corners = vec![[0.0; 2]; count * sides];
        let fill = |(block, corners): (usize, &mut [LonLat])| {
            check_cancelled()?;
            let (start, len) = (block * BLOCK_CELLS, corners.len() / sides);
            let read = |var, axis| {
                let region =
                    Region::whole(&source.shape(var)).with(axis, (start..start + len).into());
                source.numbers_in(var, &region)
            };
            let (links, counts) =
                (read(self.links, axis)?, self.counts.map(|it| read(it, 0)).transpose()?);
            for (cell, corners) in corners.chunks_mut(sides).enumerate() {
                let (used, mut last) =
                    (counts.as_ref().map_or(sides, |it| it[cell] as usize), [f64::NAN; 2]);
                for (side, corner) in corners.iter_mut().enumerate() {
                    let link =
                        links[if axis == 0 { cell * sides + side } else { side * len + cell }];
                    if side < used && link >= self.first {
                        let Some(&vertex) = vertices.get((link - self.first) as usize) else {
                            bail!(
                                "{label} gives cell {} vertex {link}, but there are {}",
                                start + cell,
                                vertices.len()
                            );
                        };
                        last = vertex;
                    }
                    *corner = last;
                }
            }
            Ok(())
        };
        let blocks = corners.chunks_mut(BLOCK_CELLS * sides).enumerate();
        parallel_map(blocks, fill).into_iter().collect::<Result<()>>()?;
        Ok(corners)
    }
}

pub(super) fn read_places(source: &dyn Source, [x, y]: [VarId; 2]) -> Result<Vec<LonLat>> {
    let (xs, ys) = (source.degrees(x)?, source.degrees(y)?);
    Ok(xs.into_iter().zip(ys).map(|(x, y)| on_earth([x, y])).collect())
}
