//! `--point` and `--points`: the nearest cells, along a new dimension if there are several.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Selection;
use crate::cf::grid::{Grids, Surface};
use crate::cf::{Role, Source};
use crate::dataset::{
    Attributes, ByteOrder, DataType, DimId, Dimension, FieldRef, Header, InMemory, Span, Storage,
    Values, Variable,
};
use crate::ops::treatment::Site;
use crate::plan::{self, PickedCells};

const STATION: &str = "station";

/// For each axis of `shape`, the index along it of each of the `cells`, which are numbered in row-major order.
pub fn cell_indices(cells: &[usize], shape: &[usize]) -> Vec<Arc<[usize]>> {
    let along = |axis: usize| {
        let inner: usize = shape[axis + 1..].iter().product();
        cells.iter().map(|cell| cell / inner % shape[axis]).collect()
    };
    (0..shape.len()).map(along).collect()
}

/// A variable of characters with the `names` of the elements of `dim`, the last of the `dimensions`.
/// The dimension of the names' length is added.
pub fn names_variable(
    name: &str,
    names: &[String],
    dimensions: &mut Vec<Dimension>,
) -> (Variable, FieldRef) {
    let (dim, len) =
        (dimensions.len() - 1, names.iter().map(String::len).max().unwrap_or(0).max(1));
    let attributes = Attributes::of_names(&format!("name of the {}", dimensions[dim].name));
    dimensions.push(Dimension {
        group: Header::ROOT,
        name: format!("{name}_length"),
        len,
        unlimited: false,
    });
    let padded = names.iter().flat_map(|name| name.bytes().chain(std::iter::repeat(0)).take(len));
    let values = Values::from_bytes(DataType::Char, ByteOrder::NATIVE, &Vec::from_iter(padded));
    let (group, name, dims) = (Header::ROOT, name.to_owned(), vec![dim, dim + 1]);
    let variable =
        Variable { group, name, ty: DataType::Char, dims, attributes, storage: Storage::default() };
    (variable, InMemory::field(&[names.len(), len], values))
}

impl Selection {
    pub(super) fn take_points(&mut self, surfaces: &[Surface], sites: &[Site]) -> Result<()> {
        let places: Vec<_> = sites.iter().map(|site| site.place).collect();
        let mut indices = Vec::new();
        for surface in surfaces {
            let cells = surface.nearest(&self.uncut(), &places)?;
            let mut outside = sites.iter().zip(&cells).filter(|it| it.1.is_none());
            if let Some((site, _)) = outside.next() {
                let others = match outside.count() {
                    0 => String::new(),
                    more => format!(", as do {more} more"),
                };
                bail!(
                    "{} lies outside the grid{others}; the longitude comes first",
                    site.describe()
                );
            }
            indices.push(cell_indices(
                &Vec::from_iter(cells.into_iter().flatten()),
                &surface.shape(self),
            ));
        }
        let pairs = || {
            surfaces
                .iter()
                .zip(&indices)
                .flat_map(|(surface, along)| surface.dims.iter().zip(along))
        };
        let firsts: BTreeMap<DimId, usize> = pairs().map(|(&dim, along)| (dim, along[0])).collect();
        // Staggered grids may each want another index of a dimension that they share.
        if matches!(sites, [Site { name: None, .. }])
            && pairs().all(|(dim, along)| firsts[dim] == along[0])
        {
            firsts
                .into_iter()
                .for_each(|(dim, index)| self.set_indices(dim, Span::new(index, 1).into()));
            return Ok(());
        }
        self.add_stations(surfaces, &indices, sites)
    }

    /// `indices` are those of the sites along each dimension of each surface.
    fn add_stations(
        &mut self,
        surfaces: &[Surface],
        indices: &[Vec<Arc<[usize]>>],
        sites: &[Site],
    ) -> Result<()> {
        let (view, whole) = (self.view.clone(), self.uncut());
        let (mut header, mut fields, grids) =
            (self.header().clone(), BTreeMap::new(), Grids::new(&view));
        let is_picked = |dim: &DimId| surfaces.iter().any(|surface| surface.dims.contains(dim));
        for (dim, dimension) in
            header.dimensions.iter_mut().enumerate().filter(|it| it.1.name == STATION)
        {
            ensure!(
                is_picked(&dim),
                "there is a dimension {STATION} already; rename it with ncrename"
            );
            dimension.name = format!("all_{STATION}s");
        }
        let station = header.dimensions.len();
        header.dimensions.push(Dimension {
            group: Header::ROOT,
            name: STATION.to_owned(),
            len: sites.len(),
            unlimited: false,
        });
        let mut label = None;
        if sites.iter().any(|site| site.name.is_some()) {
            let names: Vec<String> = sites
                .iter()
                .map(|site| site.name.clone().unwrap_or_else(|| site.describe()))
                .collect();
            let name = if view.find(Header::ROOT, "station_name").is_none() {
                "station_name"
            } else {
                "point_name"
            };
            ensure!(
                view.find(Header::ROOT, name).is_none(),
                "there is a variable {name} already; rename it with ncrename"
            );
            let (variable, field) = names_variable(name, &names, &mut header.dimensions);
            fields.insert(header.variables.len(), Ok(field));
            header.variables.push(variable);
            label = Some(name);
        }
        for (var, variable) in header.variables.iter_mut().enumerate().take(view.variables.len()) {
            let own = grids.surface(var).ok().flatten();
            let meets =
                |surface: &Surface| surface.dims.iter().any(|dim| variable.dims.contains(dim));
            let found = surfaces.iter().position(|surface| Some(surface) == own.as_ref());
            let Some(which) = found.or_else(|| surfaces.iter().position(meets)) else { continue };
            let (surface, dims) = (&surfaces[which], variable.dims.clone());
            let along = |(axis, dim)| {
                Some((axis, indices[which][surface.dims.iter().position(|it| it == dim)?].clone()))
            };
            let cells: PickedCells = dims.iter().enumerate().filter_map(along).collect();
            for (axis, _) in cells.iter().skip(1).rev() {
                variable.dims.remove(*axis);
                variable.storage.chunks.as_mut().map(|chunks| chunks.remove(*axis));
            }
            variable.dims[cells[0].0] = station;
            variable.storage.chunks.iter_mut().for_each(|chunks| chunks[cells[0].0] = sites.len());
            if view.role(var) == Role::Data && found.is_some() && !surface.is_placed_by(var) {
                let axes =
                    surface.dims.iter().filter_map(|&dim| view.coordinate(variable.group, dim));
                let names = [surface.latitude, surface.longitude]
                    .into_iter()
                    .chain(axes)
                    .map(|it| view.variables[it].name.as_str());
                names
                    .chain(label)
                    .filter(|name| *name != STATION)
                    .for_each(|name| variable.attributes.add_coordinates(&[name]));
            }
            fields.insert(var, whole.field(var).map(|field| plan::pick(field, cells)));
        }
        let added = view.variables.len()..header.variables.len();
        self.revise(header, fields);
        self.bring_along(added);
        Ok(())
    }
}
