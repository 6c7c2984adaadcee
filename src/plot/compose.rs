//! Turns views of variables into a figure: which kind, with what titles, colours and legend.

use anyhow::{Context, Result, bail, ensure};

use super::axis::{AxisKind, PlotAxis};
use super::colour::{CellFill, DISTINCT_COLOURS, GREY, Scale, distinct};
use super::lines::{LineFigure, MAX_LINES, PlotLine};
use super::map::{MapFigure, Panel};
use super::range::ValueRange;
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
            [] => bail!("{name} is a single value; a picture needs one dimension or two"),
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

pub fn map(view: &PlotView, range: Option<ValueRange>) -> Result<MapFigure> {
    let (variable, values) = (view.variable(), view.numbers(view.var)?);
    let classes = variable.attributes.categories();
    let class = |value: f64| classes.iter().position(|class| class.0 == value);
    let are_classes = (1..=DISTINCT_COLOURS).contains(&classes.len())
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
        let ValueRange { low, high } =
            range.unwrap_or_else(|| ValueRange::around(values.iter().copied()));
        let scale =
            if range.is_some() { Scale::between(low, high) } else { Scale::spanning(low, high) };
        let fills = values
            .iter()
            .map(
                |&value| {
                    if value.is_nan() { missing } else { CellFill::Solid(scale.colour(value)) }
                },
            )
            .collect();
        let bar = values
            .iter()
            .any(|value| !value.is_nan())
            .then(|| (scale, wording::with_units(&variable.name, variable)));
        (fills, bar, Vec::new())
    };
    if fills.contains(&missing) {
        keys.push((missing, "missing".to_owned()));
    }
    let (title, subtitle) = (wording::title(variable), view.fixed_positions()?.join(", "));
    Ok(MapFigure {
        title,
        subtitle,
        grid: view.grid()?,
        panels: vec![Panel { title: String::new(), fills }],
        bar,
        keys,
    })
}

/// Each view comes with what sets it apart from the others, which may be nothing.
pub fn lines(
    views: &[(String, PlotView)],
    range: Option<ValueRange>,
    notices: &Notices,
) -> Result<LineFigure> {
    let (_, first) = views.first().context("there is nothing to draw")?;
    let variable = first.variable();
    let fixed = first.fixed_positions()?;
    let (mut x, mut lines, mut shared, mut one_unit) =
        (None::<PlotAxis>, Vec::new(), fixed.clone(), true);
    for (name, view) in views {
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
        let own = view.fixed_positions()?;
        shared.retain(|position| own.contains(position));

        let members =
            list.map_or_else(|| Ok(vec![String::new()]), |list| view.element_names(list))?;
        let (member_stride, stride) = if view.free_dimensions()[0] == dim {
            (1, members.len())
        } else {
            (along.positions.len(), 1)
        };
        for (at, member) in members.iter().enumerate() {
            let values = values[at * member_stride..].iter().step_by(stride);
            let points: Vec<_> = along.positions.iter().copied().zip(values.copied()).collect();
            let name = [name.as_str(), member]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(", ");
            // A line without points would have a legend entry and nothing in the picture.
            if points.iter().any(|point| point.1.is_finite()) {
                lines.push(PlotLine { name, points });
            }
        }
    }
    ensure!(!lines.is_empty(), "every selected value of {} is missing", variable.name);
    let one_variable = views.iter().all(|(_, view)| view.variable().name == variable.name);
    let mut titles: Vec<_> = views
        .iter()
        .take(if one_variable { 1 } else { 4 })
        .map(|(_, view)| wording::title(view.variable()))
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
    figure.y.span = range.unwrap_or(figure.y.span);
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
