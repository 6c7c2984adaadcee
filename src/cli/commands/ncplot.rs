//! ncplot: draw a map or lines.

use anyhow::{Context, Result};

use crate::cli::flags::{arithmetic, files, running, selection, treatment};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::request::Request;
use crate::plot::{Plot, ValueRange};

const TITLE: Flag =
    Flag::ours("--title", "The title, instead of the variable's long name").value("TEXT");
const RANGE: Flag =
    Flag::ours("--range", "The ends of the colour bar, or of the lines' vertical axis")
        .value("LOW,HIGH");

const PICTURE: Section = Section {
    heading: "Picture",
    flags: &[selection::VARIABLE, selection::GROUP, TITLE, RANGE, arithmetic::MISSING],
};

pub const COMMAND: Command = Command {
    names: &["ncplot"],
    about: "Draw a map or lines",
    description: "Draws a variable with two dimensions as a map and one with one dimension as a line, into a PNG or \
        SVG file. Several inputs, several variables or a dimension of labels give several lines with a legend. \
        Titles, units, dates and colours come from the metadata. An output of toe gives its maps of emergence.",
    usage: "in.nc... out.png",
    common: "-v -d --title --range -O",
    examples: &[
        ("Map one month", "ncplot -v tas -d time,2007-07-16 in.nc july.png"),
        ("Draw the series at one place", "ncplot -v tas -d lat,49.3 -d lon,236.9 in.nc series.svg"),
        ("Compare several models", "ncplot -v tas --title 'Global mean' model_*.nc models.png"),
    ],
    flags: &[&[
        PICTURE,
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
    Ok(Box::new(Plot {
        request,
        title: args.text(&TITLE)?.map(String::from),
        range: range.transpose()?,
    }))
}

fn range(text: &str) -> Option<ValueRange> {
    let (low, high) = text.split_once(',')?;
    let span = ValueRange { low: low.trim().parse().ok()?, high: high.trim().parse().ok()? };
    span.length().is_normal().then_some(span).filter(|span| span.low < span.high)
}
