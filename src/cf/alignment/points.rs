//! Coordinates in space that are not axes: those of curvilinear grids, meshes and stations.

use std::sync::OnceLock;

use anyhow::Result;

use super::identity::StoredCoordinate;
use super::matching::{self, PRECISION, SPACING_SHARE};
use super::{Alignment, DimensionPairs, namesake};
use crate::cf::angle::TURN;
use crate::cf::models::nemo;
use crate::cf::source::slabs;
use crate::cf::{Conformity, Quantity, Source};
use crate::dataset::strided::StridedLayout;
use crate::dataset::{DimId, Region, Span, VarId};

/// A latitude and a longitude in degrees, or another coordinate and 0. NaN where it is not valid.
type PointPosition = [f64; 2];

pub struct Points {
    /// A latitude and a longitude, or one other coordinate.
    pub members: Vec<StoredCoordinate>,
    /// Their dimensions, but for a first one that is time.
    pub dims: Vec<DimId>,
    is_timed: bool,
    tolerance: OnceLock<f64>,
}

/// The points as one input has them.
struct Side<'a> {
    source: &'a dyn Source,
    /// Each variable, with the scale and the offset that give it the units compared in.
    members: Vec<(VarId, (f64, f64))>,
    is_timed: bool,
    /// For each of the first input's dimensions, its place among this input's.
    axes: Vec<usize>,
}

impl Points {
    /// `None` for a single place, and for coordinates that run along time alone, as a track's do.
    pub fn new(first: &dyn Source, members: Vec<VarId>, joined: &[DimId]) -> Option<Self> {
        let view = first.view();
        let all = &view.variables[*members.first()?].dims;
        let is_time = |dim: &DimId| joined.contains(dim) || view.is_time_dimension(*dim);
        let is_timed = is_time(all.first()?);
        let dims = all[usize::from(is_timed)..].to_vec();
        let places: usize = dims.iter().map(|&dim| view.dimensions[dim].len).product();
        let members = members.into_iter().map(StoredCoordinate::new).collect();
        (places > 1 && !dims.iter().any(is_time)).then_some(Self {
            members,
            dims,
            is_timed,
            tolerance: OnceLock::new(),
        })
    }

    pub fn is_pair(&self) -> bool {
        self.members.len() == 2
    }

    /// The points in both inputs, if the other has them on the same dimensions.
    fn sides<'a>(
        &self,
        first: &'a dyn Source,
        other: &'a dyn Source,
        pairs: &DimensionPairs,
    ) -> Option<[Side<'a>; 2]> {
        let (ours, theirs) = (first.view(), other.view());
        let twins: Vec<VarId> = self
            .members
            .iter()
            .map(|it| namesake(first, it.var, other, *pairs.get(&self.dims[0])?))
            .collect::<Option<_>>()?;
        let all = &theirs.variables[twins[0]].dims;
        let is_timed = all.len() == self.dims.len() + 1 && theirs.is_time_dimension(all[0]);
        let dims = &all[usize::from(is_timed)..];
        let axis = |dim: &DimId| {
            let twin = pairs.get(dim).filter(|&&twin| other.length(twin) == first.length(*dim))?;
            dims.iter().position(|own| own == twin)
        };
        let axes: Vec<usize> = self.dims.iter().map(axis).collect::<Option<_>>()?;
        let is_alike = |&twin: &VarId| {
            theirs.variables[twin].dims == *all && theirs.variables[twin].ty.is_numeric()
        };
        let target = Quantity::of(ours.attributes(self.members[0].var));
        let side = |source: &'a dyn Source, vars: Vec<VarId>, is_timed, axes| {
            let linear = |var| match Quantity::of(source.view().attributes(var)).conformity(&target)
            {
                _ if self.is_pair() => (source.view().degrees_in_unit(var), 0.0),
                Conformity::Convertible(conversion) => conversion.linear(),
                _ => (1.0, 0.0),
            };
            Side {
                source,
                members: vars.into_iter().map(|var| (var, linear(var))).collect(),
                is_timed,
                axes,
            }
        };
        let own = self.members.iter().map(|it| it.var).collect();
        (axes.len() == dims.len() && twins.iter().all(is_alike)).then(|| {
            [
                side(first, own, self.is_timed, (0..axes.len()).collect()),
                side(other, twins, is_timed, axes),
            ]
        })
    }

    pub fn are_identical(
        &self,
        first: &dyn Source,
        other: &dyn Source,
        pairs: &DimensionPairs,
    ) -> Result<bool> {
        let Some([ours, theirs]) = self.sides(first, other, pairs) else { return Ok(true) };
        if ours.is_timed || theirs.is_timed || !theirs.axes.is_sorted() {
            return Ok(!(ours.has_several_records() && theirs.has_several_records()));
        }
        for (stored, (twin, _)) in self.members.iter().zip(&theirs.members) {
            if !stored.is_identical(first, other, *twin)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds its findings to `alignment`. True if the other input has these very places.
    pub fn align(
        &self,
        first: &dyn Source,
        other: &dyn Source,
        pairs: &DimensionPairs,
        alignment: &mut Alignment,
    ) -> Result<bool> {
        let Some([ours, theirs]) = self.sides(first, other, pairs) else { return Ok(false) };
        if ours.shape().iter().product::<usize>() < 2 || !(ours.is_fixed()? && theirs.is_fixed()?) {
            return Ok(false);
        }
        let tolerance = match self.tolerance.get() {
            Some(&known) => known,
            None => ours.tolerance().inspect(|&it| _ = self.tolerance.set(it))?,
        };
        let mut orders: Vec<_> =
            self.dims.iter().map(|&dim| alignment.order(dim).map(|order| order.to_vec())).collect();
        let mut agree = ours.agrees(&theirs, &orders, tolerance)?;
        if !agree && self.is_pair() && orders.iter().all(Option::is_none) {
            let found = ours.search(&theirs, tolerance)?;
            if let Some(found) = found.map(|found| found.into_iter().map(Some).collect::<Vec<_>>())
            {
                (agree, orders) = (ours.agrees(&theirs, &found, tolerance)?, found);
                alignment.reordered.extend(agree.then_some(self.members[0].var));
            }
        }
        match agree {
            true if self.is_pair() => {
                self.dims.iter().zip(orders).for_each(|(&dim, order)| alignment.adopt(dim, order));
            }
            true => {}
            false => alignment.differing.extend(self.members.iter().map(|it| it.var)),
        }
        Ok(agree)
    }
}

impl Side<'_> {
    fn whole_shape(&self) -> Vec<usize> {
        self.source.shape(self.members[0].0)
    }

    fn shape(&self) -> Vec<usize> {
        self.whole_shape().split_off(usize::from(self.is_timed))
    }

    /// One record cannot show that its places stay, as WRF's do and a swath's do not.
    fn has_several_records(&self) -> bool {
        !self.is_timed || self.whole_shape()[0] > 1
    }

    fn is_fixed(&self) -> Result<bool> {
        if !self.is_timed || !self.has_several_records() {
            return Ok(!self.is_timed);
        }
        let whole = Region::whole(&self.shape());
        let [first, last] = [self.read(&whole, 0)?, self.read(&whole, self.whole_shape()[0] - 1)?];
        Ok(first.iter().flatten().zip(last.iter().flatten()).all(|(a, b)| a.total_cmp(b).is_eq()))
    }

    fn slabs(&self) -> Result<Vec<Region>> {
        Ok(match self.is_timed {
            true => vec![Region::whole(&self.shape())],
            false => slabs(&self.source.field(self.members[0].0)?).collect(),
        })
    }

    fn read(&self, region: &Region, record: usize) -> Result<Vec<PointPosition>> {
        let time = self.is_timed.then_some(Span::new(record, 1));
        let stored: Region = time.into_iter().chain(region.iter().copied()).collect();
        let mut places = vec![[0.0; 2]; region.elements()];
        for (at, &(var, (scale, offset))) in self.members.iter().enumerate() {
            let values = self.source.numbers_in(var, &stored)?;
            places
                .iter_mut()
                .zip(values)
                .for_each(|(place, value)| place[at] = value * scale + offset);
        }
        if self.members.len() == 2 {
            let is_void = |&[y, x]: &PointPosition| {
                !(y.abs() < 91.0 && x.is_finite())
                    || (region.len() > 1 && nemo::is_land_block(y, x))
            };
            places
                .iter_mut()
                .filter(|place| is_void(place))
                .for_each(|place| *place = [f64::NAN; 2]);
        }
        Ok(places)
    }

    /// A share of the spacing that the places would have if they lay evenly over their extent.
    fn tolerance(&self) -> Result<f64> {
        // Longitudes are measured in both conventions, so that a seam does not widen them.
        let mut ranges = [[f64::INFINITY, f64::NEG_INFINITY]; 3];
        for slab in self.slabs()? {
            for [y, x] in self.read(&slab, 0)? {
                let values = [y, x.rem_euclid(TURN), (x + TURN / 2.0).rem_euclid(TURN)];
                for ([low, high], value) in ranges.iter_mut().zip(values) {
                    (*low, *high) = (low.min(value), high.max(value));
                }
            }
        }
        let [north, east, west] = ranges.map(|[low, high]| (high - low).max(0.0));
        let (side, largest) = match (&self.shape()[..], self.members.len()) {
            (&[count], 2) => ((count as f64).sqrt(), TURN),
            (shape, members) => {
                let largest =
                    if members == 2 { TURN } else { ranges[0][0].abs().max(ranges[0][1].abs()) };
                (shape.iter().copied().max().unwrap_or(1) as f64, largest)
            }
        };
        Ok((SPACING_SHARE * north.max(east.min(west)) / side).max(PRECISION * largest))
    }

    /// Every place of another input, and its strides along the first input's dimensions.
    fn load(&self) -> Result<(Vec<PointPosition>, Vec<usize>)> {
        let strides = StridedLayout::dense(&self.shape()).strides;
        let strides = self.axes.iter().map(|&axis| strides[axis] as usize).collect();
        Ok((self.read(&Region::whole(&self.shape()), 0)?, strides))
    }

    /// Whether `other`, taken in these orders, has the same places wherever both are valid.
    fn agrees(&self, other: &Self, orders: &[Option<Vec<usize>>], tolerance: f64) -> Result<bool> {
        let is_same = |(&a, &b): (&PointPosition, &PointPosition)| {
            (a[0] + b[0]).is_nan() || matching::is_near(a, b, tolerance)
        };
        if other.axes.is_sorted() && orders.iter().all(Option::is_none) {
            for slab in self.slabs()? {
                if !self.read(&slab, 0)?.iter().zip(&other.read(&slab, 0)?).all(is_same) {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let ((ours, _), (theirs, strides), shape) = (self.load()?, other.load()?, self.shape());
        let counterpart = |mut index: usize| {
            let mut offset = 0;
            for axis in (0..shape.len()).rev() {
                let at = index % shape[axis];
                offset += strides[axis] * orders[axis].as_ref().map_or(at, |order| order[at]);
                index /= shape[axis];
            }
            &theirs[offset]
        };
        Ok(ours.iter().zip((0..ours.len()).map(counterpart)).all(is_same))
    }

    /// An order for each dimension that may give `other` these places: the lines through one place
    /// that both have are matched.
    fn search(&self, other: &Self, tolerance: f64) -> Result<Option<Vec<Vec<usize>>>> {
        let ((ours, own_strides), (theirs, strides), shape) =
            (self.load()?, other.load()?, self.shape());
        let middle = shape.iter().zip(&own_strides).map(|(len, stride)| len / 2 * stride).sum();
        let Some(anchor) = (middle..ours.len()).chain(0..middle).find(|&at| !ours[at][0].is_nan())
        else {
            return Ok(None);
        };
        let Some(twin) =
            theirs.iter().position(|&it| matching::is_near(ours[anchor], it, tolerance))
        else {
            return Ok(None);
        };
        let order = |axis: usize| {
            let line = |places: &[PointPosition], through: usize, stride: usize| {
                let start = through - through / stride % shape[axis] * stride;
                (0..shape[axis]).map(|at| places[start + at * stride]).collect::<Vec<_>>()
            };
            let (a, b) =
                (line(&ours, anchor, own_strides[axis]), line(&theirs, twin, strides[axis]));
            matching::places(&a, &b, tolerance)
        };
        Ok((0..shape.len()).map(order).collect())
    }
}
