//! Finds a map's source cells among an input's, which may lie in another order.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::options::GridNames;
use crate::cf::Source;
use crate::cf::angle::{TURN, shorter_turn};
use crate::cf::grid::{LonLat, Surface, sphere};
use crate::cf::models::nemo;
use crate::dataset::{DimId, FieldRef, Header, VarId};
use crate::ops::selection::Selection;
use crate::plan;
use crate::regrid::{GridAxis, GridCells, HorizontalGrid};

/// Degrees within which two centres are one, as when a file has them in single precision.
const SAME_PLACE: f64 = 1e-3;

#[derive(Clone, PartialEq)]
pub struct Placement {
    /// Along which the map numbers its source cells.
    pub dims: Vec<DimId>,
    /// For each, the input's index of every cell, where that differs.
    orders: Vec<Option<Arc<[usize]>>>,
}

impl Placement {
    pub fn in_order(dims: Vec<DimId>) -> Self {
        Self { orders: vec![None; dims.len()], dims }
    }

    /// The axis of each of its dimensions in a variable that has them all.
    pub fn axes(&self, dims: &[DimId]) -> Option<Vec<usize>> {
        self.dims.iter().map(|dim| dims.iter().position(|own| own == dim)).collect()
    }

    /// A field with these horizontal `axes` in the order of the map.
    pub fn align(&self, field: FieldRef, axes: &[usize]) -> FieldRef {
        let orders = axes
            .iter()
            .zip(&self.orders)
            .filter_map(|(&axis, order)| Some((axis, order.as_ref()?)));
        orders.fold(field, |field, (axis, order)| plan::reorder(field, axis, order))
    }

    /// By the coordinates, unless those are of another grid.
    pub fn of_surface(input: &Selection, surface: &Surface, grid: &HorizontalGrid) -> Result<Self> {
        let shape = surface.shape(input);
        ensure!(
            shape.iter().product::<usize>() == grid.count(),
            "its grid has {} cells, but the map's source has {}",
            sizes(&shape),
            sizes(&grid.shape)
        );
        if input.is_as_stored() {
            return Ok(Self::in_order(surface.dims.clone()));
        }
        if let (true, GridCells::Rectilinear { latitude, longitude }) =
            (surface.has_axes(), &grid.cells)
        {
            let along = |var: VarId, axis, turn| {
                let order = match_axis(&input.degrees(var)?, axis, turn)
                    .with_context(|| input.view().label(var))?;
                anyhow::Ok((!order.is_sorted()).then(|| order.into()))
            };
            let orders = vec![
                along(surface.latitude, latitude, None)?,
                along(surface.longitude, longitude, Some(TURN))?,
            ];
            return Ok(Self { dims: surface.dims.clone(), orders });
        }
        let mut centres = Vec::with_capacity(grid.count());
        for block in surface.blocks(input, [-90.0, 90.0], false)? {
            centres.extend(block?.centres);
        }
        let stray = |placement: &Self| {
            let own = placement.cells(surface, &shape);
            (0..grid.count())
                .map(|cell| (cell, centres[own(cell)]))
                .find(|&(cell, place)| !holds(grid, cell, place))
        };
        let straight = Self::in_order(surface.dims.clone());
        let Some((cell, [x, y])) = stray(&straight) else { return Ok(straight) };
        let mut others = straight.variations(&shape, &centres, grid.centre(0)).into_iter();
        let [east, north] = grid.centre(cell);
        others.find(|placement| stray(placement).is_none()).with_context(|| {
            format!("its cell {cell} lies at {x:.3}, {y:.3}, but that of the map's source at {east:.3}, {north:.3}")
        })
    }

    /// The same rows and columns reversed, exchanged, or turned to begin at the longitude of `first`.
    fn variations(&self, shape: &[usize], centres: &[LonLat], first: LonLat) -> Vec<Self> {
        let (&[y, x], &[rows, columns]) = (&self.dims[..], shape) else { return Vec::new() };
        let distance = |&column: &usize| shorter_turn(centres[column][0] - first[0], TURN).abs();
        let start = (0..columns).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
        let reversed = |len: usize| Some((0..len).rev().collect::<Arc<[usize]>>());
        let turned = Some((start..columns).chain(0..start).collect());
        let mut all = Vec::new();
        for down in [None, reversed(rows)] {
            for across in [None, turned.clone(), reversed(columns)] {
                all.push(Self { dims: vec![y, x], orders: vec![down.clone(), across.clone()] });
                all.push(Self { dims: vec![x, y], orders: vec![across, down.clone()] });
            }
        }
        all
    }

    /// The number among a surface's cells of each of the map's.
    fn cells(&self, surface: &Surface, shape: &[usize]) -> impl Fn(usize) -> usize {
        let axis = |dim: &DimId| surface.dims.iter().position(|own| own == dim).unwrap_or(0);
        let steps = self
            .dims
            .iter()
            .map(axis)
            .map(|axis| (shape[axis], shape[axis + 1..].iter().product::<usize>()));
        let (steps, is_straight) =
            (Vec::from_iter(steps), *self == Self::in_order(surface.dims.clone()));
        move |mut cell| {
            if is_straight {
                return cell;
            }
            let mut own = 0;
            for (&(len, stride), order) in steps.iter().zip(&self.orders).rev() {
                own += order.as_ref().map_or(cell % len, |order| order[cell % len]) * stride;
                cell /= len;
            }
            own
        }
    }

    /// For a variable without coordinates: the dimensions that are named, or else those of the right size.
    pub fn by_size(
        input: &Selection,
        var: VarId,
        grid: &HorizontalGrid,
        names: &GridNames,
        is_horizontal: &[bool],
    ) -> Result<Option<Self>> {
        let (view, dims) = (input.view(), &input.view().variables[var].dims);
        let named = |name: &Option<String>| {
            let name = name.as_deref()?;
            let of_variable = || {
                view.find(Header::ROOT, name)
                    .and_then(|it| <[_; 1]>::try_from(&view.variables[it].dims[..]).ok())
            };
            view.find_dimension(Header::ROOT, name).or_else(|| Some(of_variable()?[0]))
        };
        let fits = |found: &Vec<DimId>| {
            let shape = Vec::from_iter(found.iter().map(|&dim| input.length(dim)));
            let is_alike = if shape.len() == grid.shape.len() {
                shape == grid.shape
            } else {
                shape.iter().product::<usize>() == grid.count()
            };
            is_alike && found.iter().all(|&dim| !view.is_time_dimension(dim))
        };
        let pair =
            |names: &[Option<String>; 2]| names.iter().map(named).collect::<Option<Vec<_>>>();
        let given = [
            pair(&names.old_centres),
            pair(&names.dimensions),
            named(&names.old_cells).map(|dim| vec![dim]),
        ];
        if let Some(found) = given.into_iter().flatten().find(fits) {
            return Ok(found.iter().all(|dim| dims.contains(dim)).then(|| Self::in_order(found)));
        }
        let pairs =
            dims.windows(2).flat_map(|pair| [vec![pair[0], pair[1]], vec![pair[1], pair[0]]]);
        // Two dimensions may have the product of a mesh by chance.
        let is_known = |found: &Vec<DimId>| found.iter().all(|&dim| is_horizontal[dim]);
        let pairs = pairs.enumerate().filter(|(at, pair)| {
            let is_square = input.length(pair[0]) == input.length(pair[1]);
            if grid.shape.len() == 2 {
                at % 2 == 0 || !is_square
            } else {
                at % 2 == 0 && is_known(pair)
            }
        });
        let mut found = Vec::from_iter(
            dims.iter().map(|&dim| vec![dim]).chain(pairs.map(|it| it.1)).filter(fits),
        );
        if found.iter().any(is_known) {
            found.retain(is_known);
        }
        if found.len() > 1 {
            bail!(
                "several of its dimensions have the size of the map's source; name them with --rgr col_nm=DIM, or lat_nm and lon_nm"
            );
        }
        Ok(found.pop().map(Self::in_order))
    }
}

pub fn sizes(shape: &[usize]) -> String {
    Vec::from_iter(shape.iter().map(usize::to_string)).join(" x ")
}

/// For each cell of `axis`, the index of the one of the `centres` that lies in it.
fn match_axis(centres: &[f64], axis: &GridAxis, turn: Option<f64>) -> Result<Vec<usize>> {
    ensure!(
        centres.len() == axis.centres.len(),
        "it has {} values, but the map's source has {}",
        centres.len(),
        axis.centres.len()
    );
    let holds = |cell: usize, centre: f64| {
        let [low, high] = axis.edges[cell];
        let above = centre - low + SAME_PLACE;
        (0.0..=high - low + 2.0 * SAME_PLACE)
            .contains(&turn.map_or(above, |turn| above.rem_euclid(turn)))
    };
    let (len, mut stray) = (centres.len(), None);
    let distance = |&at: &usize| {
        let difference = centres[at] - axis.centres[0];
        turn.map_or(difference, |turn| shorter_turn(difference, turn)).abs()
    };
    let start = (0..len).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
    let orders: [Vec<usize>; 4] = [
        (start..len).chain(0..start).collect(),
        (start + 1..len).chain(0..=start).rev().collect(),
        (0..len).collect(),
        (0..len).rev().collect(),
    ];
    for order in orders {
        match (0..len)
            .find(|&cell| !centres[order[cell]].is_nan() && !holds(cell, centres[order[cell]]))
        {
            None => return Ok(order),
            Some(cell) => stray = stray.or(Some((centres[order[cell]], axis.edges[cell]))),
        }
    }
    let (centre, [low, high]) = stray.unwrap_or_default();
    bail!("{centre} is not in the cell of the map's source from {low} to {high}")
}

/// Whether a place lies in a cell, or nothing speaks against that.
fn holds(grid: &HorizontalGrid, cell: usize, [x, y]: LonLat) -> bool {
    let [east, north] = grid.centre(cell);
    let is_same = (y - north).abs() < SAME_PLACE && shorter_turn(x - east, TURN).abs() < SAME_PLACE;
    let is_unknown = |[x, y]: LonLat| (x + y).is_nan() || nemo::is_land_block(y, x);
    if is_same || is_unknown([x, y]) || is_unknown([east, north]) || !grid.is_active(cell) {
        return true;
    }
    let chord = |[x, y]: LonLat| {
        let chord = sphere::minus(sphere::point([y, x]), sphere::point([north, east]));
        sphere::dot(chord, chord).sqrt()
    };
    if chord([x, y]) < SAME_PLACE.to_radians() {
        return true;
    }
    let corners = match &grid.cells {
        GridCells::Rectilinear { latitude, longitude } => {
            let columns = longitude.centres.len();
            let ([south, north], [west, east]) =
                (latitude.edges[cell / columns], longitude.edges[cell % columns]);
            return (south - SAME_PLACE..=north + SAME_PLACE).contains(&y)
                && (x - west + SAME_PLACE).rem_euclid(TURN) <= east - west + 2.0 * SAME_PLACE;
        }
        GridCells::Polygons { corners, sides, .. } => &corners[cell * sides..][..*sides],
    };
    if corners.len() < 3 {
        // The radius of a square of the cell's area, or of the mean spacing.
        let area = grid.areas.as_ref().map(|areas| areas[cell]).filter(|area| *area > 0.0);
        return chord([x, y])
            <= 0.75 * area.unwrap_or(4.0 * std::f64::consts::PI / grid.count() as f64).sqrt();
    }
    // A staggered grid has its centres on the edges, so the place is moved a little inwards.
    let inner = [north + 0.95 * (y - north), east + 0.95 * shorter_turn(x - east, TURN)];
    sphere::polygon(inner, corners.iter().map(|&[x, y]| [y, x])).1
}
