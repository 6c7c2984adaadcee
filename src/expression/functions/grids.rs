//! Making dimensions, evenly spaced arrays and bounds, and searching a coordinate.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::{Function, FunctionCall, done, function};
use crate::cf::Reference;
use crate::dataset::{DataType, Dimension, Header, Values};
use crate::expression::array::{Array, ArrayAxes, InheritedMetadata, promoted};
use crate::expression::graph::Shape;
use crate::expression::interpreter::Interpreter;
use crate::expression::syntax::{BinaryOp, ExprKind};

pub const FUNCTIONS: &[Function] = &[
    function("defdim", 2..=3, define_dimension),
    function("array", 3..=3, array),
    function("make_bounds", 2..=3, bounds),
    function("min_coords", 2..=2, nearest),
];

fn define_dimension(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (name, size) = (script.text(&call.arguments[0])?, script.integer(&call.arguments[1])?);
    let Ok(len) = usize::try_from(size) else { bail!("a dimension cannot have {size} elements") };
    let fixed = call.arguments.get(2).map(|fixed| script.integer(fixed)).transpose()?;
    match script.symbols.find_dimension(&name).map(|dim| script.symbols.dimensions[dim].len) {
        Some(old) if old == len => {}
        // Scripts ask for an unlimited dimension whether or not it is there.
        Some(_) if len == 0 || script.calculator.as_stored => {}
        Some(old) => bail!(
            "dimension {name} exists with {old} elements, not {len}; choose another name, or give --as-stored to keep it as it is"
        ),
        None => {
            let unlimited = len == 0 || fixed == Some(0);
            let dim = script.symbols.add_dimension(Dimension {
                group: Header::ROOT,
                name,
                len,
                unlimited,
            });
            script.symbols.defined_dimensions.push(dim);
        }
    }
    done()
}

/// `start + step * position`, in the type of `start`.
fn array(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (start, step, place) = (call.array(script, 0)?, call.array(script, 1)?, call.place);
    ensure!(
        start.elements() == 1 && step.elements() == 1,
        "the start and the step are one number each"
    );
    start.ensure_numeric()?;
    let (axes, shape): (ArrayAxes, Shape) = match &*call.arguments[2].kind {
        ExprKind::Dimensions(names) => script.axes(names)?,
        _ => call.array(script, 2).map(|like| (like.axes.clone(), like.shape().into()))?,
    };
    let (ty, calculator) = (start.ty(), &mut script.calculator);
    let ty = if calculator.gives_way(&step, DataType::Int64) || !ty.is_integer() {
        ty
    } else {
        step.ty()
    };
    // A position need not fit a narrow integer type, though the result must.
    let working = match ty {
        DataType::Int64 | DataType::UInt64 | DataType::Float => ty,
        _ => DataType::Double,
    };
    let step = if ty.is_integer() && step.ty().is_float() {
        calculator.convert(step, DataType::Int64, place)?
    } else {
        step
    };
    let mut result = Array::new(calculator.graph.positions(&shape)?, axes);
    result = calculator.convert(result, working, place)?;
    for (operator, operand) in [(BinaryOp::Multiply, step), (BinaryOp::Add, start)] {
        let operand = calculator.convert(operand, working, place)?;
        let operand =
            calculator.moved(operand, ArrayAxes::new(), |graph, one| graph.reshape(one, &[]))?;
        result = calculator.binary(operator, result, operand, place)?;
    }
    Ok(Array { ancestor: None, fill: None, ..calculator.convert(result, ty, place)? })
}

/// The first argument as doubles, if it has one dimension.
fn coordinate(script: &mut Interpreter, call: FunctionCall) -> Result<(Array, DataType)> {
    let array = call.array(script, 0)?;
    ensure!(array.axes.len() == 1, "this needs a coordinate, which has one dimension");
    let ty = array.ty();
    let array = script.calculator.convert(array, DataType::Double, call.place)?;
    Ok((script.calculator.filled(array)?, ty))
}

/// Edges midway between the points. The outer cells are centred on theirs.
fn bounds(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (points, ty) = coordinate(script, call)?;
    let ExprKind::Dimensions(names) = &*call.arguments[1].kind else {
        bail!("the second argument is a dimension of length 2, such as $nv");
    };
    let (vertex, two) = script.axes(names)?;
    ensure!(*two == [2], "bounds need a dimension of length 2");
    ensure!(points.elements() > 1, "bounds need at least two points");
    let edges = |inputs: Vec<Values>| {
        let points = inputs[0].as_slice::<f64>();
        ensure!(
            points.is_sorted_by(|a, b| a < b) || points.is_sorted_by(|a, b| a > b),
            "make_bounds needs a coordinate that rises or falls throughout"
        );
        let beyond = |end: usize, next: usize| points[end] + (points[end] - points[next]) / 2.0;
        let between = points.windows(2).flat_map(|pair| [(pair[0] + pair[1]) / 2.0; 2]);
        let last = points.len() - 1;
        let all: Vec<f64> =
            [beyond(0, 1)].into_iter().chain(between).chain([beyond(last, last - 1)]).collect();
        Ok(Values::from_slice(&all))
    };
    let shape = [points.elements(), 2];
    let edges =
        script.calculator.graph.whole(&[&points.values], DataType::Double, &shape, edges)?;
    let edges = Array::new(edges, [points.axes[0], vertex[0]][..].into());
    let mut edges = script.calculator.convert(edges, promoted(ty, DataType::Float), call.place)?;

    let Some(source) = &points.ancestor else { return Ok(edges) };
    let mut description = InheritedMetadata::default();
    description.attributes.set_long_name(&format!("Bounds for ${} coordinate", source.name));
    description.attributes.set_units(&source.attributes.units().unwrap_or_default());
    edges.ancestor = Some(Rc::new(description));
    if let Some(name) = call.arguments.get(2) {
        let name = Array::attribute(Values::text(&script.text(name)?));
        script.set_attribute(&source.name, Reference::Bounds.attribute(), name, call.place)?;
    }
    Ok(edges)
}

/// The index of the point nearest to a value, or -1 if that is outside the coordinate.
fn nearest(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let ((points, _), sought) = (coordinate(script, call)?, call.array(script, 1)?);
    ensure!(sought.elements() == 1, "min_coords looks for one value");
    let sought = script.calculator.convert(sought, DataType::Double, call.place)?;
    let first = script.first_index;
    let search = move |inputs: Vec<Values>| {
        let (points, sought) = (inputs[0].as_slice::<f64>(), inputs[1].as_slice::<f64>()[0]);
        let distance = |at: usize| (points[at] - sought).abs();
        let nearest = (0..points.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        let is_inside =
            points.iter().any(|&at| at <= sought) && points.iter().any(|&at| at >= sought);
        let index = nearest.filter(|_| is_inside).map_or(Ok(-1), |at| i32::try_from(at + first));
        Ok(Values::from_slice(&[index.context("the index is too large for an int")?]))
    };
    let inputs = [&points.values, &sought.values];
    Ok(Array::list(script.calculator.graph.whole(&inputs, DataType::Int, &[], search)?))
}
