//! ncplot: draw a map or lines.

use anyhow::{Context, Result, ensure};

use crate::cli::flags::{arithmetic, files, running, selection, treatment};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::request::Request;
use crate::plot::{Levels, Plot, PlotStyle, ValueRange};

const TITLE: Flag =
    Flag::ours("--title", "The title, instead of the variable's long name").value("TEXT");
const RANGE: Flag =
    Flag::ours("--range", "The ends of the colour bar, or of the lines' vertical axis")
        .value("LOW,HIGH");
const X_LABEL: Flag = Flag::ours("--xlabel", "The label of the horizontal axis").value("TEXT");
const Y_LABEL: Flag = Flag::ours("--ylabel", "The label of the vertical axis").value("TEXT");
const SIZE: Flag = Flag::ours(
    "--size",
    "The figure's width, or its width and height, in pixels or with cm, mm or in: 1600x900, 8.5cm",
)
.value("WIDTH[xHEIGHT]");
const BAND: Flag = Flag::ours(
    "--band",
    "Shade round a line between two variables, each VAR or FILE:VAR, or two percentiles, such as p5,p95",
)
.value("LOW,HIGH");
const PROJECTION: Flag = Flag::ours(
    "--projection",
    "equirectangular (the default), robinson, north-polar or south-polar; north-polar:60 ends at that latitude",
)
.value("NAME");
const NO_COAST: Flag = Flag::ours("--no-coast", "Leave out the coastlines");
const COLOUR_MAP: Flag = Flag::ours(
    "--cmap",
    "The colour map, by matplotlib's name, such as magma or BrBG; _r after the name reverses it",
)
.value("NAME");
const LEVELS: Flag =
    Flag::ours("--levels", "Colour in classes: how many, or their edges, such as 0,1,2,5,10")
        .value("COUNT|EDGES");
const STIPPLE: Flag = Flag::ours(
    "--stipple",
    "Put dots on the cells that meet a condition, such as 'tas_pvalue < 0.05' or 'FILE:VAR > 1'",
)
.value("CONDITION");

const PICTURE: Section = Section {
    heading: "Picture",
    flags: &[
        selection::VARIABLE,
        selection::GROUP,
        TITLE,
        X_LABEL,
        Y_LABEL,
        RANGE,
        SIZE,
        BAND,
        arithmetic::MISSING,
    ],
};
const MAPS: Section =
    Section { heading: "Maps", flags: &[PROJECTION, NO_COAST, COLOUR_MAP, LEVELS, STIPPLE] };

pub const COMMAND: Command = Command {
    names: &["ncplot"],
    about: "Draw a map or lines",
    description: "Draws a grid, a mesh or stations as a map and a series as a line, into a PNG, SVG or \
        PDF file. Several inputs, several variables or a dimension of labels give several lines with a legend. \
        Titles, units, dates and colours come from the metadata. An output of toe gives its maps of emergence. \
        Coastlines are from Natural Earth.",
    usage: "in.nc... out.png",
    common: "-v -d --title --range --projection --cmap --stipple --band -O",
    examples: &[
        ("Map one month", "ncplot -v tas -d time,2007-07-16 in.nc july.png"),
        ("Draw the series at one place", "ncplot -v tas -d lat,49.3 -d lon,236.9 in.nc series.svg"),
        ("Compare several models", "ncplot -v tas --title 'Global mean' model_*.nc models.png"),
        (
            "Map a trend and stipple where it is significant",
            "ncplot --projection robinson --levels 10 --stipple 'tas_pvalue < 0.05' trend.nc trend.pdf",
        ),
        ("Shade an ensemble's spread", "ncplot --band p5,p95 --size 8.5cm spread.nc spread.pdf"),
    ],
    flags: &[&[
        PICTURE,
        MAPS,
        selection::HYPERSLABS,
        selection::CALENDAR,
        treatment::PLACES,
        treatment::UNITS,
        treatment::TIMES,
        files::FILES,
        running::THREADED,
        running::RUNNING,
    ]],
    kind: CommandKind::Operator { operands: Operands::MANY, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    let range = args.text(&RANGE)?.map(|text| {
        range(text).with_context(|| {
            format!("--range {text}: expected a lower and a higher number, such as -2,2")
        })
    });
    let text = |flag| anyhow::Ok(args.text(flag)?.map(String::from));
    let style = PlotStyle {
        title: text(&TITLE)?,
        x_label: text(&X_LABEL)?,
        y_label: text(&Y_LABEL)?,
        range: range.transpose()?,
        size: args.parsed(&SIZE)?,
        projection: args.parsed(&PROJECTION)?,
        no_coast: args.has(&NO_COAST),
        colour_map: args.parsed(&COLOUR_MAP)?,
        levels: args.parsed(&LEVELS)?,
    };
    ensure!(
        style.range.is_none() || !matches!(style.levels, Some(Levels::Edges(_))),
        "--range and the edges of --levels both set the ends of the colour bar; give one"
    );
    ensure!(
        args.count(&STIPPLE) <= 1,
        "--stipple takes one condition; combine several into one variable with ncap2"
    );
    ensure!(args.count(&BAND) <= 1, "--band can be given only once");
    let (band, stipple) = (args.parsed(&BAND)?, args.parsed(&STIPPLE)?);
    Ok(Box::new(Plot { request, style, band, stipple }))
}

fn range(text: &str) -> Option<ValueRange> {
    let (low, high) = text.split_once(',')?;
    let span = ValueRange { low: low.trim().parse().ok()?, high: high.trim().parse().ok()? };
    span.length().is_normal().then_some(span).filter(|span| span.low < span.high)
}
