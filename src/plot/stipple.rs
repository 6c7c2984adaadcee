//! Dots over the cells of a map that meet a condition.

use anyhow::{Context as _, Result};

use super::canvas::{Canvas, Rect};
use super::colour::{BLACK, Rgb, WHITE};
use super::view::PlotView;
use crate::cf::Source;
use crate::dataset::FieldRef;
use crate::ops::Context;
use crate::ops::arithmetic::{Mask, Masks};
use crate::ops::named_files::named_file;
use crate::ops::request::Request;
use crate::plan::Comparison;

/// Between the dots of a row, in units of the layout. Every other row is shifted by half of it.
const SPACING: f64 = 6.0;
const DIAMETER: f64 = 1.5;

/// 1 where the condition holds and 0 elsewhere, in the shape of the view's variable.
pub fn field(
    mask: &Mask,
    view: &PlotView,
    request: &Request,
    context: &Context,
) -> Result<FieldRef> {
    let mut masks = Masks::open(mask, &view.selection, request, context)?;
    let placed = masks.beside(view.var)?.with_context(|| {
        let (own, name) = (masks.unused().unwrap_or_default(), &view.variable().name);
        format!("{own}, which does not fit {name}")
    })?;
    Ok(placed.factor.spread(&view.selection.shape(view.var)))
}

/// The condition as a legend gives it: `pvalue < 0.05`.
pub fn meaning(Mask { variable, comparison, threshold }: &Mask) -> String {
    let symbol = match comparison {
        Comparison::Equal => '=',
        Comparison::NotEqual => '≠',
        Comparison::Less => '<',
        Comparison::LessOrEqual => '≤',
        Comparison::Greater => '>',
        Comparison::GreaterOrEqual => '≥',
    };
    let name = named_file(variable).map_or(&variable[..], |(_, name)| name);
    let unit = threshold.unit.as_deref().unwrap_or_default();
    format!("{name} {symbol} {:?} {unit}", threshold.value).replace(".0 ", " ").trim().to_owned()
}

/// Where dots may stand in an area.
pub fn lattice(area: Rect) -> impl Iterator<Item = (f64, f64)> {
    let rows = (0..(2.0 * area.height / SPACING) as usize).map(|row| row as f64 / 2.0);
    rows.flat_map(move |row| {
        let xs = (0..).map(move |at| area.left + (f64::from(at) + row.fract() + 0.25) * SPACING);
        xs.take_while(move |&x| x < area.right())
            .map(move |x| (x, area.top + (row + 0.25) * SPACING))
    })
}

/// Dots that stand out from the colour beneath each.
pub fn draw(canvas: &mut Canvas, dots: impl IntoIterator<Item = ((f64, f64), Rgb)>) {
    let (mut black, mut white) = (Vec::new(), Vec::new());
    for ((x, y), beneath) in dots {
        // A stroke with round ends takes a fraction of the bytes of a circle.
        if beneath.is_dark() { &mut white } else { &mut black }.push(vec![(x, y), (x + 0.02, y)]);
    }
    canvas.strokes(&black, BLACK, DIAMETER, 1.0);
    canvas.strokes(&white, WHITE, DIAMETER, 1.0);
}

/// The dot in the middle of a marker.
pub fn draw_one(canvas: &mut Canvas, place: (f64, f64), radius: f64, beneath: Rgb) {
    canvas.dot(place, radius, if beneath.is_dark() { WHITE } else { BLACK });
}
