//! Curves through points, kept under a name and evaluated element by element.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{GslArguments, default_fill};
use crate::cf::Marker;
use crate::dataset::Number;
use crate::expression::array::{Array, DeclaredFill};
use crate::expression::functions::{Function, FunctionCall, done, function};
use crate::expression::interpreter::Interpreter;
use crate::expression::numerics::{Curve, CurveKind};

macro_rules! method {
    ($name:literal, $method:expr) => {
        function($name, 3..=3, |script, call| define(script, call, $method))
    };
}

pub const FUNCTIONS: &[Function] = &[
    method!("gsl_interp_linear", CurveKind::Linear),
    method!("gsl_interp_polynomial", CurveKind::Polynomial),
    method!("gsl_interp_cspline", CurveKind::Spline { periodic: false }),
    method!("gsl_interp_cspline_periodic", CurveKind::Spline { periodic: true }),
    method!("gsl_interp_akima", CurveKind::Akima { periodic: false }),
    method!("gsl_interp_akima_periodic", CurveKind::Akima { periodic: true }),
    function("gsl_spline_eval", 2..=2, evaluate),
];

fn define(script: &mut Interpreter, call: FunctionCall, method: CurveKind) -> Result<Array> {
    let (name, _) = call.target(script, 0)?;
    let mut read = |index| -> Result<Vec<f64>> {
        let array = call.array(script, index)?;
        let values = script.calculator.doubles(array, call.place)?;
        Ok(script.calculator.graph.values(&values)?.to_f64())
    };
    let curve = Curve::new(method, &read(1)?, &read(2)?)?;
    script.curves.insert(name, Arc::new(curve));
    done()
}

fn evaluate(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (name, _) = call.target(script, 0)?;
    let curve = script.curves.get(&name).cloned().with_context(|| {
        format!("there is no curve {name}; make one with gsl_interp_linear(&{name},x,y) or its kin")
    })?;
    let mut places =
        GslArguments::of(script, FunctionCall { arguments: &call.arguments[1..], ..call }, 0)?;
    let values = script.calculator.formula(&[&places.values[0]], move |x| Ok(curve.at(x[0])))?;
    // As in NCO, a fill value is declared only if one is needed.
    if places.like.fill.is_none() {
        if script.assume_gaps(&Array::of_doubles(values.clone()))? {
            places.like.fill =
                Some(DeclaredFill { value: Number::Float(default_fill()), formal: true });
        }
        if script.unknowns.assumed {
            script.doubt_attribute(Marker::Fill.name());
        }
    }
    places.result(script, values)
}
