//! What regridding must know of a model that its files do not say: NCO's `-P`.

use std::str::FromStr;

use anyhow::{Context, Error};

use super::mpas;
use crate::cf::View;
use crate::cf::names::is_among;
use crate::dataset::{Header, VarId};

const LAND_ICE_GAP: f64 = -1e36;
const MPAS_ORDER: &str = "Time time depth PRESSURE nVertInterfaces nVertLevelsP1 olevhalf nVertLevels \
    nZBGCTracers nBioLayersP1 nAlgaeIceLayers nDisIronIceLayers nIceLayers nIsoLevelsT nIsoLevelsZ \
    nSnowLayers maxEdges MaxEdges2 nCategories R3 ONE TWO FOUR nEdges nCells";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Procedure {
    /// The variables that may hold the share of each cell that values stand for, the likeliest first.
    pub fractions: &'static [&'static str],
    /// The variable that is 0 where cells have no values.
    pub mask: Option<&'static str>,
    /// The value that floats have in their gaps.
    pub gap: Option<f64>,
    /// The order in which dimensions are put, separated by blanks.
    pub order: &'static str,
    /// The units of the cells' areas, with the Earth's radius in the matching unit of length.
    pub areas: Option<(&'static str, f64)>,
}

const PLAIN: Procedure =
    Procedure { fractions: &[], mask: None, gap: None, order: "", areas: None };
const LAND: Procedure = Procedure { fractions: &["landfrac"], mask: Some("landmask"), ..PLAIN };
const MPAS: Procedure = Procedure { gap: Some(mpas::GAP), order: MPAS_ORDER, ..PLAIN };
const PROCEDURES: &[(&str, Procedure)] = &[
    ("nil none airs cam cism cpl eam eamxx scream mod04 mom mosart omega pop rtm", PLAIN),
    ("sgs", LAND),
    ("elm alm clm ctsm", Procedure { areas: Some(("km^2", 6371.22)), ..LAND }),
    (
        "cice",
        Procedure {
            fractions: &["aice"],
            mask: Some("tmask"),
            areas: Some(("m^2", 6_371_229.0)),
            ..PLAIN
        },
    ),
    ("mpas mpasa mpasatmosphere mpaso mpasocean", MPAS),
    (
        "mpasseaice mpascice mpassi",
        Procedure {
            fractions: &["timeMonthly_avg_iceAreaCell", "timeDaily_avg_iceAreaCell", "iceAreaCell"],
            mask: Some("timeMonthly_avg_icePresentIntMask"),
            ..MPAS
        },
    ),
    ("mali mpasli mpaslandice", Procedure { gap: Some(LAND_ICE_GAP), ..MPAS }),
];

impl FromStr for Procedure {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let name = name.to_lowercase();
        let found = PROCEDURES.iter().find(|(names, _)| name.is_empty() || is_among(names, &name));
        let known =
            || Vec::from_iter(PROCEDURES.iter().map(|it| it.0.replace(' ', ", "))).join(", ");
        found.map(|it| it.1).with_context(|| format!("expected one of {}", known()))
    }
}

impl Procedure {
    /// That for a fraction that is not named: a land model's.
    pub const SUBGRID: Self = LAND;

    /// The value in the gaps of this file's floats, beside any that they declare.
    pub fn gap_in(&self, view: &View) -> Option<f64> {
        self.gap.or(mpas::is_writer(view).then_some(mpas::GAP))
    }

    /// A variable which shows that the file's values stand for fractions of cells, with the `-P` for it.
    pub fn suggested_by(view: &View) -> Option<(VarId, &'static str)> {
        let found = |(names, procedure): &(&'static str, Self)| {
            let var = procedure.fractions.iter().find_map(|name| view.find(Header::ROOT, name))?;
            Some((var, names.split(' ').next()?))
        };
        PROCEDURES.iter().rev().find_map(found)
    }
}
