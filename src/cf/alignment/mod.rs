//! Whether a second input has the places of the first, and in what order.

mod identity;
mod matching;
mod points;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};

use self::identity::StoredCoordinate;
use self::matching::Match;
use self::points::Points;
use super::grid::Grids;
use super::time::Timeline;
use super::{Conformity, Orientation, Quantity, Reference, Source};
use crate::dataset::{DimId, VarId};

/// What locates some variables of the first input. Make one, and compare every other input with it.
pub struct Places<'a> {
    first: &'a dyn Source,
    variables: &'a [VarId],
    axes: Vec<Locator>,
    /// A latitude with its longitude, or another coordinate in space that is not an axis.
    points: Vec<Points>,
}

/// What locates the elements of one dimension.
struct Locator {
    dim: DimId,
    coordinate: Option<StoredCoordinate>,
    /// What names the elements, the likeliest first.
    labels: Vec<StoredCoordinate>,
    /// Whether other values mean other places, rather than other times, members or the like.
    is_spatial: bool,
    timeline: OnceLock<Option<Timeline>>,
}

/// How another input maps onto the first.
#[derive(Default)]
pub struct Alignment {
    /// For each dimension of the first input along which the other has its points, the other's
    /// index of each, unless that is the same.
    orders: BTreeMap<DimId, Option<Arc<[usize]>>>,
    /// The first input's coordinates that have other points in the other input.
    pub differing: Vec<VarId>,
    /// Those of which the other input has the points in another order.
    reordered: Vec<VarId>,
    /// Lines for the user.
    pub remarks: Vec<String>,
}

impl Alignment {
    /// Whether the other input is known to have the points of `dim`, in any order.
    pub fn has_points_of(&self, dim: DimId) -> bool {
        self.orders.contains_key(&dim)
    }

    pub fn reorders(&self) -> bool {
        self.orders.values().any(Option::is_some)
    }

    /// The other input's index for each index of `dim`, unless that is the same.
    pub fn order(&self, dim: DimId) -> Option<&Arc<[usize]>> {
        self.orders.get(&dim)?.as_ref()
    }

    fn adopt(&mut self, dim: DimId, order: Option<Vec<usize>>) {
        let moves = |order: &Vec<usize>| !order.iter().copied().eq(0..order.len());
        self.orders.insert(dim, order.filter(moves).map(Arc::from));
    }
}

/// The other input's dimension for each of the first's that they share.
pub type DimensionPairs = BTreeMap<DimId, DimId>;

impl<'a> Places<'a> {
    /// Along the `joined` dimensions other inputs continue the first, and nothing is compared.
    pub fn new(first: &'a dyn Source, variables: &'a [VarId], joined: &[DimId]) -> Self {
        let (view, mut users, mut groups) = (first.view(), BTreeMap::new(), BTreeSet::new());
        let (grids, mut seen) = (Grids::new(view), BTreeSet::new());
        for &var in variables {
            let variable = &view.variables[var];
            if !seen.insert((&variable.dims, Reference::Coordinates.text(&variable.attributes))) {
                continue;
            }
            for dim in variable.dims.iter().filter(|dim| !joined.contains(dim)) {
                users.entry(*dim).or_insert(var);
            }
            let pair = grids.points(var).map(Vec::from).unwrap_or_default();
            let listed = view.referenced(var, Reference::Coordinates).into_iter();
            let others = listed.filter(|it| !pair.contains(it) && !view.is_coordinate(*it));
            groups.extend(others.filter(|&it| view.orientation(it).is_some()).map(|it| vec![it]));
            groups.insert(pair);
        }
        let points: Vec<Points> =
            groups.into_iter().filter_map(|group| Points::new(first, group, joined)).collect();
        let locator = |(dim, user): (DimId, VarId)| {
            let coordinate =
                view.coordinate(view.variables[user].group, dim).or_else(|| view.angle_along(dim));
            let coordinate = coordinate.filter(|&var| view.variables[var].ty.is_numeric());
            let is_time = view.is_time_dimension(dim);
            let lists_stations = !is_time
                && (view.lists_stations(dim)
                    || points.iter().any(|it| it.is_pair() && it.dims == [dim]));
            let mut labels = if is_time { Vec::new() } else { view.labels(user, dim) };
            labels.retain(|&var| lists_stations || view.names_dimension(var));
            Locator {
                dim,
                is_spatial: lists_stations
                    || coordinate.is_some_and(|it| view.orientation(it).is_some()),
                coordinate: coordinate.map(StoredCoordinate::new),
                labels: labels.into_iter().map(StoredCoordinate::new).collect(),
                timeline: OnceLock::new(),
            }
        };
        Self { first, variables, axes: users.into_iter().map(locator).collect(), points }
    }

    /// The first input's variables that are compared with their namesakes in others.
    pub fn compared(&self) -> impl Iterator<Item = VarId> {
        let axes = self.axes.iter().flat_map(|axis| axis.labels.iter().chain(&axis.coordinate));
        axes.chain(self.points.iter().flat_map(|points| &points.members)).map(|stored| stored.var)
    }

    /// Those of the pairs that need aligning: the dimensions of time, unless every coordinate along
    /// them is the same bit for bit, and likewise the others. So a grid is seldom decoded.
    pub fn unsettled(&self, other: &dyn Source, pairs: &DimensionPairs) -> Result<DimensionPairs> {
        let is_time = |pair: &(DimId, DimId)| self.first.view().is_time_dimension(pair.0);
        let parts = pairs.iter().map(|(&dim, &twin)| (dim, twin)).partition(is_time);
        let mut unsettled = DimensionPairs::new();
        for mut part in <[DimensionPairs; 2]>::from(parts) {
            if !part.is_empty() && !self.are_identical(other, &part)? {
                unsettled.append(&mut part);
            }
        }
        Ok(unsettled)
    }

    fn are_identical(&self, other: &dyn Source, pairs: &DimensionPairs) -> Result<bool> {
        for (axis, &twin) in self.axes.iter().filter_map(|axis| Some((axis, pairs.get(&axis.dim)?)))
        {
            let labels = axis
                .labels
                .iter()
                .map(|label| (label, namesake(self.first, label.var, other, twin)));
            let coordinate = axis.coordinate.iter().map(|it| (it, axis_of(other, twin)));
            for (stored, theirs) in labels.chain(coordinate) {
                if !theirs
                    .map_or(Ok(true), |theirs| stored.is_identical(self.first, other, theirs))?
                {
                    return Ok(false);
                }
            }
            if self.climatologies(axis.dim, other, twin) != [false; 2] {
                return Ok(false);
            }
        }
        for points in &self.points {
            if !points.are_identical(self.first, other, pairs)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Dimensions whose lengths differ are left for the caller to refuse.
    pub fn align(&self, other: &dyn Source, pairs: &DimensionPairs) -> Result<Alignment> {
        let (mut alignment, mut doubts) = (Alignment::default(), Vec::new());
        for (axis, &twin) in self.axes.iter().filter_map(|axis| Some((axis, pairs.get(&axis.dim)?)))
        {
            if self.align_by_calendar(axis, other, twin, &mut alignment)? {
                continue;
            }
            let length = self.first.length(axis.dim);
            if length < 2 || length != other.length(twin) {
                continue;
            }
            match self.compare(axis, other, twin, &mut alignment)? {
                Some((var, Match::Different)) if axis.is_spatial => doubts.push((axis.dim, var)),
                Some((var, Match::Reordered(order))) => {
                    alignment.reordered.push(var);
                    alignment.adopt(axis.dim, Some(order));
                }
                Some((_, Match::Same)) => alignment.adopt(axis.dim, None),
                Some((_, Match::Different)) | None => {}
            }
        }
        for points in &self.points {
            // Equal latitudes and longitudes settle it, whatever indices or names the axes have.
            if points.align(self.first, other, pairs, &mut alignment)? && points.is_pair() {
                doubts.retain(|(dim, _)| !points.dims.contains(dim));
            }
        }
        alignment.differing.splice(..0, doubts.into_iter().map(|(_, var)| var));
        let (path, first) = (other.path().display(), self.first.path().display());
        for &var in &alignment.reordered {
            let label = self.first.view().label(var);
            alignment.remarks.push(format!(
                "{label} in {path} has the points of {first} in another order, and is rearranged to match"
            ));
        }
        Ok(alignment)
    }

    /// The refusal of an input in which the coordinate `var` has other points.
    pub fn refusal(&self, var: VarId, other: &dyn Source) -> anyhow::Error {
        let (label, path, first) =
            (self.first.view().label(var), other.path().display(), self.first.path().display());
        anyhow!(
            "{label} has other points in {path} than in {first}; put both on one grid first, as with ncremap, or give --as-stored to match values by position"
        )
    }

    /// The variable that decides how the elements of one dimension pair off, with its verdict.
    fn compare(
        &self,
        axis: &Locator,
        other: &dyn Source,
        twin: DimId,
        alignment: &mut Alignment,
    ) -> Result<Option<(VarId, Match)>> {
        let (first, view) = (self.first, self.first.view());
        for var in axis.labels.iter().map(|label| label.var) {
            let is_along = |&it: &VarId| other.view().variables[it].dims.first() == Some(&twin);
            if let Some(theirs) = namesake(first, var, other, twin).filter(is_along)
                && let Some(verdict) = matching::labels(&first.texts(var)?, &other.texts(theirs)?)
            {
                return Ok(Some((var, verdict)));
            }
        }
        let theirs = axis_of(other, twin).filter(|&it| other.view().variables[it].ty.is_numeric());
        let Some((var, theirs)) = axis.coordinate.as_ref().map(|it| it.var).zip(theirs) else {
            return Ok(None);
        };
        let [target, own] =
            [view.attributes(var), other.view().attributes(theirs)].map(Quantity::of);
        let mut values = other.numbers(theirs)?;
        match own.conformity(&target) {
            _ if view.is_time_dimension(axis.dim) && own != target => return Ok(None),
            Conformity::Incompatible => return Ok(Some((var, Match::Different))),
            Conformity::Convertible(conversion) => {
                conversion.apply_to_all(&mut values);
                let (label, path) = (view.label(var), other.path().display());
                let (from, to) = (own.text(), target.text());
                alignment
                    .remarks
                    .push(format!("{label} in {path} is converted from {from} to {to}"));
            }
            Conformity::Same | Conformity::Unknown => {}
        }
        let turn =
            view.full_turn(var).filter(|_| view.orientation(var) == Some(Orientation::Longitude));
        Ok(Some((var, matching::axis(&first.numbers(var)?, &values, turn))))
    }

    /// For the first input and the other, whether it has a climatology of several records there.
    fn climatologies(&self, dim: DimId, other: &dyn Source, twin: DimId) -> [bool; 2] {
        [(self.first, dim), (other, twin)].map(|(source, dim)| {
            let axis = source.view().time_axis(dim);
            source.length(dim) > 1 && axis.is_some_and(|axis| axis.is_climatological())
        })
    }

    /// False if neither input is a climatology along the dimension, or one has no dates.
    fn align_by_calendar(
        &self,
        axis: &Locator,
        other: &dyn Source,
        twin: DimId,
        alignment: &mut Alignment,
    ) -> Result<bool> {
        let [is_ours, is_theirs] = self.climatologies(axis.dim, other, twin);
        let is_as_long = self.first.length(axis.dim) == other.length(twin);
        if !(is_theirs || (is_ours && is_as_long)) {
            return Ok(false);
        }
        if axis.timeline.get().is_none() {
            let _ = axis.timeline.set(Timeline::read(self.first, axis.dim, self.variables)?);
        }
        let ours = axis.timeline.get().and_then(Option::as_ref);
        let (Some(ours), Some(theirs)) = (ours, Timeline::read(other, twin, &[])?) else {
            return Ok(false);
        };
        let is_same = |record| ours.stamp(record) == theirs.stamp(record);
        if ours.len() == theirs.len() && (0..ours.len()).all(is_same) {
            return Ok(true);
        }
        ours.units().and(theirs.units())?;
        let order = match is_theirs {
            true => ours.match_by_calendar(&theirs)?,
            false => theirs.match_by_calendar(ours)?.and_then(|order| matching::inverse(&order)),
        };
        let (label, path, first) =
            (ours.label(), other.path().display(), self.first.path().display());
        let Some(order) = order else {
            bail!(
                "{label} has other months, seasons or hours in {path} than in {first}, and a climatology is matched by calendar; choose records with -d, or give --as-stored to match them by position"
            );
        };
        if !order.iter().copied().eq(0..theirs.len()) {
            alignment
                .remarks
                .push(format!("the records of {path} are matched to those of {first} by calendar"));
            alignment.orders.insert(axis.dim, Some(order.into()));
        }
        Ok(true)
    }
}

fn axis_of(source: &dyn Source, dim: DimId) -> Option<VarId> {
    source.view().own_coordinate(dim).or_else(|| source.view().angle_along(dim))
}

/// The variable of `other` with the name of `var`: as seen from its dimension `dim`, since groups may
/// each have their own, or else at the same path.
fn namesake(first: &dyn Source, var: VarId, other: &dyn Source, dim: DimId) -> Option<VarId> {
    let (ours, theirs) = (first.view(), other.view());
    theirs
        .find(theirs.dimensions[dim].group, &ours.variables[var].name)
        .or_else(|| theirs.twin(ours, var))
}
