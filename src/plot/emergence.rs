//! The maps of an emergence analysis, on one scale.

use anyhow::{Context as _, Result, ensure};

use super::colour::{CellFill, GREY};
use super::compose::{styled_grid, too_many_dimensions};
use super::grid::MapGrid;
use super::legend::{ColourBar, MapLegend};
use super::map::{MapFigure, Panel};
use super::range::ValueRange;
use super::scale::Scale;
use super::style::PlotStyle;
use super::view::PlotView;
use crate::cf::MissingRule;
use crate::io::Dataset;
use crate::ops::emergence::EmergenceStatus;
use crate::ops::extraction::Extraction;
use crate::ops::hyperslab::Hyperslabs;
use crate::ops::selection::Selection;
use crate::plan::Notices;

pub const NO_EMERGENCE: CellFill = CellFill::Solid(GREY);
pub const NO_DATA: CellFill = CellFill::Hatched;

/// The variables that hold years, in the order drawn, with their panels' titles.
const YEARS: [(&str, &str); 5] = [
    ("toe_plus", "Slope + confidence interval"),
    ("toe_early", "Early end of the central two thirds"),
    ("toe", "Best estimate"),
    ("toe_minus", "Slope − confidence interval"),
    ("toe_late", "Late end of the central two thirds"),
];

/// The one scale for several maps of years, NaN where there is none; `None` if nothing emerges.
pub fn scale<'a>(maps: impl IntoIterator<Item = &'a [f64]>) -> Option<Scale> {
    ValueRange::of(maps.into_iter().flatten().copied())
        .map(|span| Scale::years(span, &PlotStyle::default()))
}

/// The fill of each cell of a map of years.
pub fn fills(years: &[f64], statuses: &[EmergenceStatus], scale: Option<&Scale>) -> Vec<CellFill> {
    let fill = |(&year, status): (&f64, &EmergenceStatus)| match (status, scale) {
        (EmergenceStatus::NoData, _) => NO_DATA,
        (_, Some(scale)) if !year.is_nan() => CellFill::Solid(scale.colour(year)),
        _ => NO_EMERGENCE,
    };
    years.iter().zip(statuses).map(fill).collect()
}

/// Where the cells of a `toe` output lie, in the order of its maps' values.
pub fn grid(output: Dataset) -> Result<MapGrid> {
    let var = output.header.find_variable(0, "toe").context("this is not an output of toe")?;
    let selection = Selection::extracted(
        output,
        &Extraction::default(),
        &Hyperslabs::default(),
        &Notices::default(),
    )?;
    let view =
        PlotView { selection, var, missing: MissingRule::Standard, notices: Default::default() };
    check_dimensions(&view)?;
    view.grid()
}

pub(super) fn check_dimensions(view: &PlotView) -> Result<()> {
    let free = view.free_dimensions();
    ensure!(free.len() <= 2, "{}", too_many_dimensions(view, &free));
    Ok(())
}

/// Every map of years in the file whose `toe` is in view.
pub(super) fn figure(view: &PlotView, style: &PlotStyle) -> Result<MapFigure> {
    let header = view.selection.header();
    let find = |name| {
        header
            .find_variable(0, name)
            .filter(|&var| header.variables[var].dims == view.variable().dims)
    };
    let status = find("status")
        .context("the variable status is not beside toe; draw that alone with -v toe")?;
    let statuses: Vec<_> =
        view.numbers(status)?.into_iter().map(EmergenceStatus::from_flag).collect();
    let present = YEARS.into_iter().filter_map(|(name, title)| Some((title, find(name)?)));
    let maps =
        present.map(|(title, var)| Ok((title, view.numbers(var)?))).collect::<Result<Vec<_>>>()?;
    let grid = styled_grid(view, style, statuses.len())?;
    let shown = maps.iter().flat_map(|(_, years)| grid.shown(years));
    let bar = ValueRange::of(shown).or(style.range).map(|values| ColourBar {
        scale: Scale::years(values, style),
        label: "Year of emergence".into(),
        values,
    });

    let is_ensemble = find("toe_early").is_some();
    let panel = |(letter, (title, years)): (char, &(&str, Vec<f64>))| {
        let title = if is_ensemble && *title == YEARS[2].1 { "Median" } else { title };
        let title = if maps.len() > 1 { format!("({letter}) {title}") } else { String::new() };
        Panel { title, fills: fills(years, &statuses, bar.as_ref().map(|bar| &bar.scale)) }
    };
    let panels = ('a'..).zip(&maps).map(panel).collect();
    let keys = vec![(NO_EMERGENCE, "no emergence".into()), (NO_DATA, "no data".into())];
    let text = |name| header.groups[0].attributes.text(name);
    Ok(MapFigure {
        title: text("title").unwrap_or_else(|| "Time of emergence".into()),
        subtitle: text("summary")
            .into_iter()
            .chain(view.fixed_positions()?)
            .collect::<Vec<_>>()
            .join("; "),
        has_coast: grid.is_geographic() && !style.no_coast,
        grid,
        panels,
        legend: MapLegend { bar, keys, stippling: None },
        stippled: Vec::new(),
    })
}
