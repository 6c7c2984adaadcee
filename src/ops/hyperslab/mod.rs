//! All the `-d` and `-X` arguments of a command, and how several on one dimension combine.

mod auxiliary;
mod axis;
mod dates;
mod labels;
mod limit;
pub(super) mod longitude;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
pub use auxiliary::{CellGrid, GeoBox};
pub use axis::{Coordinate, SlicedAxis};
pub use limit::{Bound, Limit};

use self::longitude::Meridian;
use crate::cf::time::{Season, is_time_units};
use crate::cf::{Conformity, View};
use crate::dataset::{DimId, Header, Indices};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hyperslabs {
    pub limits: Vec<Limit>,
    pub boxes: Vec<GeoBox>,
    /// Ranges on one dimension follow each other as typed, repeats included (`--msa_usr_rdr`).
    pub user_order: bool,
    /// The first and last year to take along every time axis.
    pub years: Option<[i32; 2]>,
    /// The months to take along every time axis.
    pub months: Option<Season>,
    /// Values meet by position and as they are stored, as in NCO (`--as-stored`).
    pub as_stored: bool,
}

/// What is selected of one dimension.
#[derive(Clone, Debug)]
pub struct DimensionSlab {
    pub indices: Indices,
    /// Degrees to add to each selected longitude; empty if there are none to add.
    pub shifts: Vec<f64>,
}

impl From<Indices> for DimensionSlab {
    fn from(indices: Indices) -> Self {
        Self { indices, shifts: Vec::new() }
    }
}

impl Hyperslabs {
    /// The limits on the dimension of this name, and all the rest.
    pub fn split(&self, dimension: &str) -> (Self, Self) {
        let (on, rest) =
            self.limits.iter().cloned().partition(|limit| limit.dimension == dimension);
        (
            Self { limits: on, boxes: Vec::new(), ..*self },
            Self { limits: rest, boxes: self.boxes.clone(), ..*self },
        )
    }

    /// The limits on one dimension of a file.
    pub fn on(&self, header: &Header, dim: DimId) -> Self {
        let limits = self.limits.iter().filter(|limit| limit.is_on(header, dim)).cloned().collect();
        Self { limits, boxes: Vec::new(), ..*self }
    }

    pub fn needs_dates(&self) -> bool {
        self.years.is_some() || self.months.is_some() || self.limits.iter().any(Limit::needs_dates)
    }

    /// Whether a limit is by a value that is no date.
    pub fn needs_coordinate(&self) -> bool {
        self.limits.iter().any(|limit| limit.is_by_value() && !limit.is_by_date())
    }

    /// The same with `--years` and `--months` as limits on each of a file's time axes.
    pub fn spelt_out(&self, view: &View) -> Result<Self> {
        let mut all = Self { years: None, months: None, ..self.clone() };
        let flag = match (self.years, self.months) {
            (None, None) => return Ok(all),
            (Some(_), _) => "--years",
            (None, Some(_)) => "--months",
        };
        let dims: Vec<DimId> =
            (0..view.dimensions.len()).filter(|&dim| view.is_time_dimension(dim)).collect();
        ensure!(!dims.is_empty(), "{flag}: there is no time dimension");
        for dim in dims {
            view.dated_axis(dim).context(flag)?;
            let name = &view.dimensions[dim].name;
            match self.on(view, dim).limits.is_empty() {
                true => all.limits.push(Limit::of_years(view.dimension_path(dim), self.years)),
                false => {
                    ensure!(self.years.is_none(), "--years cannot be combined with -d on {name}")
                }
            }
            for limit in all.limits.iter_mut().filter(|limit| limit.is_on(view, dim)) {
                limit.months = self.months;
                ensure!(
                    self.months.is_none() || limit.subcycle.or(limit.interleave).is_none(),
                    "--months cannot be combined with a subcycle in -d"
                );
            }
        }
        Ok(all)
    }

    /// Those that apply to `own`, one of two inputs, in the units of the `first`. A mean may lack a
    /// dimension of the `other`, and a climatology its dates.
    pub fn for_one_of_two(&self, own: &View, other: &View, first: &View) -> Self {
        let has_years = |view: &View| {
            let mut axes = (0..view.dimensions.len()).filter_map(|dim| view.time_axis(dim));
            axes.any(|axis| !axis.is_climatological())
        };
        let has = |view: &View, limit: &Limit| {
            (0..view.dimensions.len()).any(|dim| limit.is_on(view, dim))
        };
        let mut kept = self.in_units_of(own, first);
        kept.limits.retain(|limit| has(own, limit) || !has(other, limit));
        if !has_years(own) && has_years(other) {
            (kept.years, kept.months) = (None, None);
            kept.limits.retain(|limit| !limit.is_by_date());
        }
        kept
    }

    /// The same limits for the file `own`, where their bare values are in the units of `typed_for`.
    pub fn in_units_of(&self, own: &View, typed_for: &View) -> Self {
        let mut converted = self.clone();
        for limit in
            converted.limits.iter_mut().filter(|limit| limit.is_by_value() && !self.as_stored)
        {
            let quantity = |view: &View| {
                let dim = (0..view.dimensions.len()).find(|&dim| limit.is_on(view, dim))?;
                Some(view.quantity(view.own_coordinate(dim)?))
                    .filter(|it| !is_time_units(it.text()))
            };
            let conformity =
                quantity(typed_for).zip(quantity(own)).map(|(from, to)| from.conformity(&to));
            for bound in limit.min.iter_mut().chain(&mut limit.max) {
                if let (Bound::Value(value), Some(Conformity::Convertible(conversion))) =
                    (bound, conformity)
                {
                    *value = conversion.apply(*value);
                }
            }
        }
        converted
    }

    /// What all the limits select together on `axis`, before any stride.
    pub fn ranges(&self, axis: &SlicedAxis) -> Result<Indices> {
        let limits = self.limits.iter().map(|limit| Limit { stride: 1, ..limit.clone() }).collect();
        Self { limits, boxes: Vec::new(), ..*self }.indices(axis)
    }

    /// What all the limits, whichever dimension they name, select together on `axis`.
    pub fn indices(&self, axis: &SlicedAxis) -> Result<Indices> {
        let limits: Vec<&Limit> = self.limits.iter().collect();
        Ok(self.slab(&limits, Vec::new(), axis)?.indices)
    }

    /// The union of `limits` on `axis` and of the indices in `parts`.
    pub fn slab(
        &self,
        limits: &[&Limit],
        mut parts: Vec<Indices>,
        axis: &SlicedAxis,
    ) -> Result<DimensionSlab> {
        let turned: Vec<_> =
            limits.iter().map(|limit| longitude::meridians(limit, axis)).collect::<Result<_>>()?;
        if turned.iter().any(Option::is_some) {
            let as_stored =
                |limit: &Limit| Ok(limit.indices(axis)?.iter().map(|index| (index, 0.0)).collect());
            let ranges = turned
                .into_iter()
                .zip(limits)
                .map(|(turned, limit)| turned.map_or_else(|| as_stored(limit), Ok));
            return self.join_meridians(ranges.collect::<Result<Vec<_>>>()?.concat(), axis);
        }
        for limit in limits {
            parts.push(limit.indices(axis)?);
        }
        let indices = match parts.len() {
            0 => axis.once_each(Indices::all(axis.len())),
            count if count == 1 || self.user_order => {
                parts.iter().flat_map(Indices::runs).copied().collect()
            }
            _ => {
                let mut indices: Vec<usize> = parts.iter().flat_map(Indices::iter).collect();
                indices.sort();
                indices.dedup();
                indices.into_iter().collect()
            }
        };
        Ok(indices.into())
    }

    /// Each meridian once, unshifted if any range selects it so.
    fn join_meridians(
        &self,
        mut meridians: Vec<Meridian>,
        axis: &SlicedAxis,
    ) -> Result<DimensionSlab> {
        let mut least = BTreeMap::new();
        for &(index, shift) in &meridians {
            let known: &mut f64 = least.entry(index).or_insert(shift);
            *known = if shift.abs() < known.abs() { shift } else { *known };
        }
        meridians.retain(|(index, shift)| {
            least.get(index) == Some(shift) && least.remove(index).is_some()
        });
        if !self.user_order {
            let values = &axis.coordinate()?.values;
            meridians.sort_by(|a, b| (values[a.0] + a.1).total_cmp(&(values[b.0] + b.1)));
        }
        let (indices, shifts): (Vec<usize>, _) = meridians.into_iter().unzip();
        Ok(DimensionSlab { indices: indices.into_iter().collect(), shifts })
    }
}
