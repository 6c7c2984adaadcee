//! The dimensions and variables that describe the new grid.

use std::sync::Arc;

use super::options::{GridNames, RegridOptions};
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, FieldRef, Header, InMemory, Values, Variable,
};
use crate::plan::{Decoded, Store, tabulated};
use crate::regrid::{GridAxis, GridCells, HorizontalGrid, RegridMap};

pub struct NewGrid {
    pub dims: Vec<DimId>,
    pub variables: Vec<(Variable, FieldRef)>,
    /// The names of the latitude and the longitude, unless their dimensions have them too.
    pub auxiliary: Vec<String>,
    pub areas: Option<String>,
}

/// What the input calls its horizontal dimensions and its centres, where the output should do the same.
#[derive(Default)]
pub struct OldNames {
    pub dimensions: Vec<String>,
    pub centres: Option<[String; 2]>,
}

/// In steradians. NaN where a map tells neither the areas nor the corners.
pub fn areas(grid: &Arc<HorizontalGrid>) -> impl Fn(usize) -> f64 + Send + Sync + use<> {
    let (is_stated, grid) =
        (grid.areas.as_ref().is_some_and(|all| all.iter().any(|&it| it > 0.0)), grid.clone());
    let found = if is_stated { Vec::new() } else { crate::regrid::cell_areas(&grid) };
    move |cell| grid.areas.as_ref().filter(|_| is_stated).unwrap_or(&found)[cell]
}

impl NewGrid {
    /// Adds the dimensions to `header`, which must no longer need any of the same names.
    pub fn of(
        map: &Arc<RegridMap>,
        old: &OldNames,
        options: &RegridOptions,
        header: &mut Header,
    ) -> Self {
        let (grid, names) = (&map.destination, &options.names);
        let centres = [0, 1].map(|at| {
            let inherited = || Some(old.centres.as_ref()?[at].clone());
            names.centres[at].clone().or_else(inherited).unwrap_or(["lat", "lon"][at].to_owned())
        });
        let dimension = |at: usize| {
            let (given, usual) = match grid.shape.len() {
                1 => (names.cells.as_ref().or(names.old_cells.as_ref()), "ncol"),
                _ => (names.dimensions[at].as_ref(), centres[at].as_str()),
            };
            let inherited =
                old.dimensions.get(at).filter(|_| old.dimensions.len() == grid.shape.len());
            given.or(inherited).map_or(usual, String::as_str).to_owned()
        };
        let dimensions = Vec::from_iter((0..grid.shape.len()).map(dimension));
        let dims = dimensions
            .iter()
            .zip(&grid.shape)
            .map(|(name, &len)| add_dimension(header, name, len))
            .collect();
        let is_rectilinear = matches!(grid.cells, GridCells::Rectilinear { .. });
        let auxiliary =
            if is_rectilinear && dimensions == centres { Vec::new() } else { centres.to_vec() };
        let mut new = Self { dims, variables: Vec::new(), auxiliary, areas: None };
        match &grid.cells {
            GridCells::Rectilinear { latitude, longitude } => {
                let edges = map.stated_meridians.as_ref().unwrap_or(&longitude.edges).clone();
                new.add_axes(
                    [latitude, &GridAxis { edges, ..longitude.clone() }],
                    &centres,
                    names,
                    header,
                )
            }
            GridCells::Polygons { sides, .. } => {
                new.add_points(grid, *sides, &centres, names, header)
            }
        }
        let has_areas = !matches!(grid.cells, GridCells::Polygons { sides: 0, .. })
            || grid.areas.iter().flatten().any(|&area| area > 0.0);
        if has_areas && !names.omits_areas {
            let (units, radius) = options.procedure.areas.unzip();
            let (area, scale) = (areas(grid), radius.map_or(1.0, |radius| radius * radius));
            let name = names.areas.as_deref().unwrap_or("area");
            new.add_plane(
                name,
                Attributes::of_cell_areas(units),
                tabulated(&grid.shape, move |cell| scale * area(cell)),
            );
            new.areas = Some(name.to_owned());
        }
        if let Some(name) = &names.mask {
            let cells = grid.clone();
            let mask = Decoded::complete(tabulated(&grid.shape, move |cell| {
                f64::from(cells.is_active(cell))
            }));
            new.add_plane(
                name,
                titled("1 where the cell takes part, and 0 elsewhere"),
                Store::floats(DataType::Int).encode(mask),
            );
        }
        if let Some(name) = &names.cover {
            let map = map.clone();
            let cover = move |cell| {
                let mut cover = 0.0;
                map.each_source(cell, |_, weight| cover += weight);
                cover
            };
            new.add_plane(
                name,
                titled("Share of the cell that the old grid covers"),
                tabulated(&grid.shape, cover),
            );
        }
        new
    }

    fn add(&mut self, name: &str, dims: Vec<DimId>, attributes: Attributes, field: FieldRef) {
        self.variables.push((Variable::new(name, field.ty(), dims, attributes), field));
    }

    fn add_plane(&mut self, name: &str, mut attributes: Attributes, field: FieldRef) {
        attributes.add_coordinates(&Vec::from_iter(self.auxiliary.iter().map(String::as_str)));
        self.add(name, self.dims.clone(), attributes, field);
    }

    fn add_axes(
        &mut self,
        axes: [&GridAxis; 2],
        centres: &[String; 2],
        names: &GridNames,
        header: &mut Header,
    ) {
        let doubles =
            |shape: &[usize], values: &[f64]| InMemory::field(shape, Values::from_slice(values));
        let ends = shared_dimension(header, names.ends.as_deref().unwrap_or("nbnd"), 2);
        for (at, axis) in axes.into_iter().enumerate() {
            let (dim, len) = (self.dims[at], axis.centres.len());
            let bounds = names.bounds[at].as_deref().unwrap_or(["lat_bnds", "lon_bnds"][at]);
            self.add(
                &centres[at],
                vec![dim],
                Attributes::of_centres(at == 0, true, bounds),
                doubles(&[len], &axis.centres),
            );
            // Neighbours share an end, whichever way the axis runs.
            let falls = len > 1
                && axis.centres[1] < axis.centres[0]
                && axis.centres[len - 1] < axis.centres[len - 2];
            let edges = Vec::from_iter(
                axis.edges
                    .iter()
                    .flat_map(|&[low, high]| if falls { [high, low] } else { [low, high] }),
            );
            self.add(bounds, vec![dim, ends], Attributes::default(), doubles(&[len, 2], &edges));
        }
        let height = |[a, b]: [f64; 2]| crate::cf::grid::sphere::band_height([a, b]);
        let [latitude, longitude] = axes;
        let weights = Vec::from_iter(latitude.edges.iter().copied().map(height));
        let (name, title) = (
            names.zone_weights.as_deref().unwrap_or("gw"),
            "Weight of the latitude, summing to 2 over the globe",
        );
        self.add(name, vec![self.dims[0]], titled(title), doubles(&[weights.len()], &weights));
        if names.staggers && weights.len() > 1 {
            let between = latitude.edges.windows(2).map(|pair| pair[0][0].max(pair[1][0]));
            let west = Vec::from_iter(longitude.edges.iter().map(|edges| edges[0]));
            let weights =
                Vec::from_iter(latitude.centres.windows(2).map(|pair| height([pair[0], pair[1]])));
            let [rows, columns] = [("slat", weights.len()), ("slon", west.len())]
                .map(|(name, len)| add_dimension(header, name, len));
            self.add(
                "slat",
                vec![rows],
                Attributes::of_centres(true, false, ""),
                doubles(&[weights.len()], &Vec::from_iter(between)),
            );
            self.add(
                "slon",
                vec![columns],
                Attributes::of_centres(false, false, ""),
                doubles(&[west.len()], &west),
            );
            self.add(
                "w_stag",
                vec![rows],
                titled("Weight of the staggered latitude"),
                doubles(&[weights.len()], &weights),
            );
        }
    }

    fn add_points(
        &mut self,
        grid: &Arc<HorizontalGrid>,
        sides: usize,
        centres: &[String; 2],
        names: &GridNames,
        header: &mut Header,
    ) {
        let [ends, usual @ ..] = match grid.shape.len() {
            1 => ["nv", "lat_vertices", "lon_vertices"],
            _ => ["nvertices", "lat_bnds", "lon_bnds"],
        };
        let ends = (sides > 0)
            .then(|| shared_dimension(header, names.ends.as_deref().unwrap_or(ends), sides));
        for at in 0..2 {
            let bounds = ends.map_or("", |_| names.bounds[at].as_deref().unwrap_or(usual[at]));
            let (for_centres, for_corners) = (grid.clone(), grid.clone());
            let field = tabulated(&grid.shape, move |cell| for_centres.centre(cell)[1 - at]);
            self.add(
                &centres[at],
                self.dims.clone(),
                Attributes::of_centres(at == 0, false, bounds),
                field,
            );
            let Some(ends) = ends else { continue };
            let corner = move |index: usize| match &for_corners.cells {
                GridCells::Polygons { corners, .. } => corners[index][1 - at],
                GridCells::Rectilinear { .. } => f64::NAN,
            };
            let (dims, shape) =
                ([&self.dims[..], &[ends]].concat(), [&grid.shape[..], &[sides]].concat());
            self.add(bounds, dims, Attributes::default(), tabulated(&shape, corner));
        }
    }
}

fn titled(long_name: &str) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.set_long_name(long_name);
    attributes
}

/// Any other dimension of that name gets a new one, should a variable still have it.
fn add_dimension(header: &mut Header, name: &str, len: usize) -> DimId {
    header
        .dimensions
        .iter_mut()
        .filter(|other| other.name == name)
        .for_each(|other| other.name += "_old");
    header.dimensions.push(Dimension {
        group: Header::ROOT,
        name: name.to_owned(),
        len,
        unlimited: false,
    });
    header.dimensions.len() - 1
}

fn shared_dimension(header: &mut Header, name: &str, len: usize) -> DimId {
    match header.find_dimension(Header::ROOT, name).map(|dim| (dim, &header.dimensions[dim])) {
        Some((dim, known)) if known.len == len && !known.unlimited => dim,
        Some(_) => shared_dimension(header, &format!("{name}{len}"), len),
        None => add_dimension(header, name, len),
    }
}
