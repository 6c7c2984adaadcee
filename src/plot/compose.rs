//! Turns views of variables into a figure: which kind, with what titles, colours and legend.

use anyhow::{Context, Result, bail, ensure};

use super::axis::{AxisKind, PlotAxis};
use super::band::BandValues;
use super::colour::{CellFill, DISTINCT_COLOURS, GREY, distinct};
use super::grid::MapGrid;
use super::legend::{ColourBar, MapLegend};
use super::lines::{LineBand, LineFigure, MAX_LINES, PlotLine};
use super::map::{MapFigure, Panel};
use super::range::ValueRange;
use super::scale::Scale;
use super::style::{PlotStyle, refuse_flags};
use super::view::PlotView;
use super::wording;
use crate::cf::{Conformity, Quantity};
use crate::dataset::DimId;
use crate::plan::Notices;

/// How a view's free dimensions are drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum FigureShape {
    Map,
    /// One line along the first dimension for each element of the second.
    Lines(DimId, Option<DimId>),
}

impl FigureShape {
    pub fn of(view: &PlotView) -> Result<Self> {
        let (name, free) = (&view.variable().name, view.free_dimensions());
        ensure!(free.iter().all(|&dim| view.length(dim) > 0), "{name} has no values");
        let is_legend = |list, along| {
            view.listing(list) > view.listing(along) && view.length(list) <= MAX_LINES
        };
        Ok(match free[..] {
            [] => {
                let dated = view.variable().dims.iter().find(|&&dim| view.is_dated(dim));
                let single =
                    || format!("{name} is a single value; a picture needs one dimension or two");
                Self::Lines(*dated.with_context(single)?, None)
            }
            [along] => Self::Lines(along, None),
            [list, along] | [along, list] if is_legend(list, along) => {
                Self::Lines(along, Some(list))
            }
            [_, _] => Self::Map,
            _ => bail!("{}", too_many_dimensions(view, &free)),
        })
    }
}

pub fn too_many_dimensions(view: &PlotView, free: &[DimId]) -> String {
    let sizes: Vec<_> = free
        .iter()
        .map(|&dim| format!("{} = {}", view.dimension_name(dim), view.length(dim)))
        .collect();
    let flags: Vec<_> = free[..free.len() - 2]
        .iter()
        .map(|&dim| format!("-d {},0", view.dimension_name(dim)))
        .collect();
    let (name, sizes, flags) = (&view.variable().name, sizes.join(", "), flags.join(" "));
    format!(
        "{name} has {} dimensions ({sizes}) and a picture has two; choose with {flags}",
        free.len()
    )
}

/// The view's grid of `cells` cells, in the style's projection.
pub fn styled_grid(view: &PlotView, style: &PlotStyle, cells: usize) -> Result<MapGrid> {
    let (mut grid, name) = (view.grid()?, &view.variable().name);
    if !grid.is_geographic() {
        let reason =
            format!("needs a map of true longitude and latitude, and {name} has other axes");
        refuse_flags(&style.geographic_flags(), &reason)?;
    }
    if let Some(projection) = style.projection {
        grid.project(projection);
        ensure!(
            (0..cells).any(|cell| grid.shows(cell)),
            "--projection: no cell of {name} lies between {} and the pole",
            wording::degrees(grid.rim(), ["S", "N"])
        );
    }
    style.relabel(&mut grid.x, &mut grid.y);
    Ok(grid)
}

pub fn map(view: &PlotView, style: &PlotStyle) -> Result<MapFigure> {
    let (variable, values) = (view.variable(), view.numbers(view.var)?);
    let grid = styled_grid(view, style, values.len())?;
    let classes = variable.attributes.categories();
    let wants_bar = style.range.is_some() || style.colour_flags().iter().any(|flag| flag.1);
    let class = |value: f64| classes.iter().position(|class| class.0 == value);
    let are_classes = !wants_bar
        && (1..=DISTINCT_COLOURS).contains(&classes.len())
        && values.iter().all(|&value| value.is_nan() || class(value).is_some());

    let missing = CellFill::Solid(GREY);
    let (fills, bar, mut keys): (Vec<_>, _, _) = if are_classes {
        let fill = |class| CellFill::Solid(distinct(class));
        let keys = classes.iter().enumerate().map(|(at, (_, meaning))| (fill(at), meaning.clone()));
        (
            values.iter().map(|&value| class(value).map_or(missing, fill)).collect(),
            None,
            keys.collect(),
        )
    } else {
        let scale = Scale::of(ValueRange::around(grid.shown(&values)), style);
        let fills = values
            .iter()
            .map(
                |&value| {
                    if value.is_nan() { missing } else { CellFill::Solid(scale.colour(value)) }
                },
            )
            .collect();
        let label = wording::with_units(&variable.name, variable);
        let bar =
            ValueRange::of(grid.shown(&values)).map(|values| ColourBar { scale, label, values });
        (fills, bar, Vec::new())
    };
    if grid.shown(&values).any(f64::is_nan) {
        keys.push((missing, "missing".to_owned()));
    }
    let (title, subtitle) = (wording::title(variable), view.fixed_positions()?.join(", "));
    Ok(MapFigure {
        title,
        subtitle,
        has_coast: grid.is_geographic() && !style.no_coast,
        grid,
        panels: vec![Panel { title: String::new(), fills }],
        legend: MapLegend { bar, keys, stippling: None },
        stippled: Vec::new(),
    })
}

/// One variable of one input, for a line or for one along each element of a list.
pub struct LineSource {
    /// What sets it apart from the others, which may be nothing.
    pub name: String,
    pub view: PlotView,
    pub band: Option<BandValues>,
    /// The percentile at which `--band` has fixed the view.
    pub percentile: Option<f64>,
    /// False where a band is all that there is to draw.
    pub has_line: bool,
}

impl LineSource {
    pub fn new(name: String, view: PlotView) -> Self {
        Self { name, view, band: None, percentile: None, has_line: true }
    }

    /// Those of the view, but for a percentile that the legend names.
    fn fixed_positions(&self) -> Result<Vec<String>> {
        let (mut positions, named) =
            (self.view.fixed_positions()?, self.percentile.map(wording::percentile));
        positions.retain(|position| Some(position) != named.as_ref());
        Ok(positions)
    }
}

pub fn lines(sources: &[LineSource], style: &PlotStyle, notices: &Notices) -> Result<LineFigure> {
    let leader = sources.first().context("there is nothing to draw")?;
    let (first, variable) = (&leader.view, leader.view.variable());
    let (mut x, mut lines, mut shared, mut one_unit) =
        (None::<PlotAxis>, Vec::new(), leader.fixed_positions()?, true);
    for source in sources {
        let view = &source.view;
        let FigureShape::Lines(dim, list) = FigureShape::of(view)? else {
            bail!("a map takes one variable of one file")
        };
        let along = view.along(dim)?;
        let axis = x.get_or_insert_with(|| PlotAxis { reversed: false, ..along.axis.clone() });
        let place = view.selection.dataset.path.display();
        ensure!(
            are_alike(axis, &along.axis),
            "{place}: {} runs along another kind of axis than the first line",
            view.variable().name
        );
        let mut values = view.numbers(view.var)?;
        if !convert_like(&mut values, view, first) {
            one_unit = false;
            notices.warn(format!(
                "{place}: {} has other units than the first line, on the same axis",
                view.variable().name
            ));
        }
        let mut sides = Vec::new();
        for side in source.band.iter().flat_map(|band| &band.sides) {
            let mut side = side.read_f64()?;
            convert_like(&mut side, view, first);
            sides.push(side);
        }
        let own = source.fixed_positions()?;
        shared.retain(|position| own.contains(position));

        let members =
            list.map_or_else(|| Ok(vec![String::new()]), |list| view.element_names(list))?;
        let (member_stride, stride) = if view.free_dimensions().first() == Some(&dim) {
            (1, members.len())
        } else {
            (along.positions.len(), 1)
        };
        let percentile = source.percentile.filter(|_| source.has_line).map(wording::percentile);
        for (at, member) in members.iter().enumerate() {
            let points_of = |values: &[f64]| {
                let values = values[at * member_stride..].iter().step_by(stride);
                along.positions.iter().copied().zip(values.copied()).collect::<Vec<_>>()
            };
            let band = source.band.as_ref().map(|band| LineBand {
                name: band.name.clone(),
                low: points_of(&sides[0]),
                high: points_of(&sides[1]),
            });
            let line = PlotLine {
                name: wording::listed(&[&source.name, member, percentile.as_deref().unwrap_or("")]),
                points: if source.has_line { points_of(&values) } else { Vec::new() },
                band,
            };
            // A line without points would have a legend entry and nothing in the picture.
            if line.finite_points().next().is_some() {
                lines.push(line);
            }
        }
    }
    ensure!(!lines.is_empty(), "every selected value of {} is missing", variable.name);
    let one_variable = sources.iter().all(|it| it.view.variable().name == variable.name);
    let mut titles: Vec<_> = sources
        .iter()
        .take(if one_variable { 1 } else { 4 })
        .map(|source| wording::title(source.view.variable()))
        .collect();
    titles.dedup();
    let label = match (one_variable, one_unit) {
        (_, false) => String::new(),
        (true, _) => wording::with_units(&variable.name, variable),
        (false, _) => wording::units(variable),
    };
    let (x, y) = (x.context("there is nothing to draw")?, PlotAxis::new(label, AxisKind::Number));
    let mut figure =
        LineFigure { title: titles.join(", "), subtitle: shared.join(", "), x, y, lines };
    figure.fit_axes();
    figure.y.span = style.range.unwrap_or(figure.y.span);
    style.relabel(&mut figure.x, &mut figure.y);
    Ok(figure)
}

fn are_alike(a: &PlotAxis, b: &PlotAxis) -> bool {
    use AxisKind::*;
    match (&a.kind, &b.kind) {
        (Names(a), Names(b)) => a == b,
        (Number | Count, Number | Count)
        | (Date(_), Date(_))
        | (Longitude, Longitude)
        | (Latitude, Latitude) => true,
        _ => false,
    }
}

/// Puts the values of one view in the units of another, if they measure the same thing.
fn convert_like(values: &mut [f64], view: &PlotView, target: &PlotView) -> bool {
    let [from, to] = [view, target].map(|view| Quantity::of(&view.variable().attributes));
    match from.conformity(&to) {
        Conformity::Same => from.units.is_some() == to.units.is_some(),
        Conformity::Convertible(conversion) => {
            conversion.apply_to_all(values);
            true
        }
        Conformity::Unknown | Conformity::Incompatible => false,
    }
}
