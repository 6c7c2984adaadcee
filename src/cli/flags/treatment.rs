//! The flags that pick places, convert units and repair time.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cf::MissingRule;
use crate::cf::time::{TimeRepairs, is_time_units};
use crate::cli::{Args, Flag, Section};
use crate::ops::treatment::TreatmentOptions;

const BOX: Flag = Flag::ours(
    "--box",
    "Take the cells of any grid whose centres lie in this box, in degrees. May be repeated",
)
.value("WEST,EAST,SOUTH,NORTH");
const POINT: Flag = Flag::ours(
    "--point",
    "Take the nearest cell of any grid. Repeated, it gives a dimension `station`",
)
.value("LON,LAT");
const POINTS: Flag = Flag::ours(
    "--points",
    "The same for each row of a table with the columns lon, lat and perhaps name",
)
.value("FILE.csv");
const REGION: Flag = Flag::ours("--region", "Take the cells in the polygons of a GeoJSON file or a shapefile, or in the features of these names").value("FILE[:NAME,...]");
pub const TO_UNITS: Flag = Flag::ours(
    "--to-units",
    "Convert every variable that can be, or this one, as in degC or pr=mm/day. May be repeated",
)
.value("[VAR=]UNITS");
const TIME_UNITS: Flag =
    Flag::ours("--time-units", "Count time in these units, as in 'days since 1850-01-01'")
        .value("UNITS");
const CENTER_TIME: Flag = Flag::ours(
    "--center-time",
    "Stamp each record at the middle of its bounds, which are inferred if there are none",
);
const SHIFT_TIME: Flag =
    Flag::ours("--shift-time", "Move time and its bounds, as in -6h or 1month").value("AMOUNT");
const SET_TIME: Flag =
    Flag::ours("--set-time", "Make a new time axis with bounds, as in 1979-01-16,1month")
        .value("DATE,STEP[,CALENDAR]");

/// ncwa alone has these two.
pub const AREA_WEIGHTS: Flag = Flag::ours(
    "--area-weights",
    "Weight by the cells' areas, from cell_measures, bounds or the coordinates, and by the share of each in a region",
);
pub const EACH_REGION: Flag = Flag::ours(
    "--each-region",
    "Give each feature of --region its own result, along a dimension `region`",
);

pub const PLACES: Section = Section { heading: "Places", flags: &[BOX, POINT, POINTS, REGION] };
pub const UNITS: Section = Section { heading: "Conversion", flags: &[TO_UNITS] };
pub const TIMES: Section =
    Section { heading: UNITS.heading, flags: &[TIME_UNITS, CENTER_TIME, SHIFT_TIME, SET_TIME] };

pub(in crate::cli) fn options(args: &Args, missing: MissingRule) -> Result<TreatmentOptions> {
    let units = args.text(&TIME_UNITS)?.map(String::from);
    ensure!(
        units.as_deref().is_none_or(is_time_units),
        "--time-units: expected units such as 'days since 1850-01-01'"
    );
    let times = TimeRepairs {
        series: args.parsed(&SET_TIME)?,
        shift: args.parsed(&SHIFT_TIME)?,
        centers: args.has(&CENTER_TIME),
        units,
    };
    let options = TreatmentOptions {
        boxes: args.all_parsed(&BOX)?,
        points: args.all_parsed(&POINT)?,
        point_files: args.raw(&POINTS).map(PathBuf::from).collect(),
        regions: args.all_parsed(&REGION)?,
        by_shares: args.has(&AREA_WEIGHTS),
        each_region: args.has(&EACH_REGION),
        units: args.all_parsed(&TO_UNITS)?,
        times,
        missing,
    };
    ensure!(
        !options.picks_points() || (options.boxes.is_empty() && options.regions.is_empty()),
        "--point and --points cannot be combined with --box or --region"
    );
    ensure!(!options.each_region || !options.regions.is_empty(), "--each-region needs --region");
    Ok(options)
}
