//! The maps that each method gives, and the fields that hold them.

use std::sync::OnceLock;

use anyhow::anyhow;

use super::method::{Analysis, Buffers, CellEmergence, GlobalMean};
use super::parameters::Method;
use crate::dataset::{DataType, FieldRef};
use crate::plan::{Along, Decoded, Gaps};

#[derive(Clone, Copy)]
pub enum Units {
    None,
    Named(&'static str),
    Index,
    /// A change or a spread of the index.
    IndexDifference,
    IndexPerYear,
}

#[derive(Clone, Copy)]
pub struct MapVariable {
    pub name: &'static str,
    pub long_name: &'static str,
    pub ty: DataType,
    pub units: Units,
}

impl MapVariable {
    pub const STATUS: Self = Self {
        name: "status",
        long_name: "direction of emergence",
        ty: DataType::Byte,
        units: Units::None,
    };

    pub const fn year(name: &'static str, long_name: &'static str, ty: DataType) -> Self {
        Self { name, long_name, ty, units: Units::Named("year") }
    }

    const fn amount(name: &'static str, long_name: &'static str, units: Units) -> Self {
        Self { name, long_name, ty: DataType::Double, units }
    }
}

type Getter = fn(&CellEmergence) -> Option<f64>;

fn maps_of(method: Method) -> Vec<(MapVariable, Getter)> {
    let year = |name, long_name| MapVariable::year(name, long_name, DataType::Int);
    let amount = |name, long_name| MapVariable::amount(name, long_name, Units::Index);
    let change = |name, long_name| MapVariable::amount(name, long_name, Units::IndexDifference);
    let rate = |name, long_name| MapVariable::amount(name, long_name, Units::IndexPerYear);
    let all: [(MapVariable, Getter); 11] = [
        (year("toe", "time of emergence"), |cell| cell.toe.map(f64::from)),
        (
            year("toe_plus", "time of emergence with the slope plus its confidence interval"),
            |cell| cell.toe_plus.map(f64::from),
        ),
        (
            year("toe_minus", "time of emergence with the slope minus its confidence interval"),
            |cell| cell.toe_minus.map(f64::from),
        ),
        (MapVariable::STATUS, |cell| Some(f64::from(cell.status as u8))),
        (amount("band_low", "lower end of the historical band"), |cell| {
            cell.band.map(|band| band.0)
        }),
        (amount("band_high", "upper end of the historical band"), |cell| {
            cell.band.map(|band| band.1)
        }),
        (amount("climatology", "mean index over the climatology period"), |cell| cell.climatology),
        (rate("slope", "least-squares trend of the index"), |cell| cell.slope),
        (rate("slope_ci", "half-width of the confidence interval of the slope"), |cell| {
            cell.slope_ci
        }),
        (change("signal", "smooth change from the history period in the last year"), |cell| {
            cell.signal
        }),
        (change("noise", "standard deviation of the residuals"), |cell| cell.noise),
    ];
    let is_defined = |name| match name {
        "toe" | "status" => true,
        "band_low" | "band_high" => matches!(method, Method::Trend | Method::Departure),
        "signal" | "noise" => method == Method::Snr,
        _ => method == Method::Trend,
    };
    all.into_iter().filter(|(map, _)| is_defined(map.name)).collect()
}

/// The maps of every cell of an index, each with its doubles, NaN where there is no value.
pub fn analyse(
    index: FieldRef,
    analysis: Analysis,
    global: Option<FieldRef>,
) -> Vec<(MapVariable, FieldRef)> {
    let method = analysis.parameters().method;
    let (maps, getters): (Vec<MapVariable>, Vec<Getter>) = maps_of(method).into_iter().unzip();
    let years_a_step = match method {
        Method::Departure => 8,
        Method::Trend => 3,
        Method::Snr | Method::Ks => 1,
    };
    let (fitted, also_reads) = (OnceLock::new(), Vec::from_iter(global.clone()));
    let compute = move |cells: std::slice::Chunks<f32>| {
        let fit = |global: &FieldRef| GlobalMean::fit(&analysis, global.read_all()?.as_slice());
        let global = fitted.get_or_init(|| global.as_ref().map(fit).transpose());
        let global = global.as_ref().map_err(|error| anyhow!("--global: {error:#}"))?.as_ref();
        let (mut buffers, mut values) =
            (Buffers::default(), Vec::with_capacity(cells.len() * getters.len()));
        for series in cells {
            let outcome = analysis.cell(series, global, &mut buffers);
            values.extend(getters.iter().map(|get| get(&outcome).unwrap_or(f64::NAN)));
        }
        Ok(values)
    };
    let steps = index.shape()[0].div_ceil(years_a_step);
    let series = Along::new("toe", &Decoded { field: index, gaps: Gaps::NAN }, 0);
    let fields = series.map(maps.len(), steps, also_reads, Box::new(compute));
    maps.into_iter().zip(fields).collect()
}
