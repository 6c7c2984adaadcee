//! Straight lines by least squares. Points with a gap are left out.

use anyhow::Result;

use super::sample::{WeightedSample, columns};
use super::{GslArguments, status};
use crate::expression::array::Array;
use crate::expression::functions::{Function, FunctionCall, function};
use crate::expression::interpreter::Interpreter;

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineModel {
    Free,
    ThroughOrigin,
}

pub const FUNCTIONS: &[Function] = &[
    function("gsl_fit_linear", 11..=11, |script, call| fit(script, call, LineModel::Free, false)),
    function("nco_gsl_fit_linear", 11..=11, |script, call| {
        fit(script, call, LineModel::Free, false)
    }),
    function("gsl_fit_wlinear", 13..=13, |script, call| fit(script, call, LineModel::Free, true)),
    function("gsl_fit_mul", 8..=8, |script, call| {
        fit(script, call, LineModel::ThroughOrigin, false)
    }),
    function("gsl_fit_wmul", 10..=10, |script, call| {
        fit(script, call, LineModel::ThroughOrigin, true)
    }),
    function("gsl_fit_linear_est", 6..=7, |script, call| {
        estimate(script, call, 3, |a| Some(a[1] + a[2] * a[0]))
    }),
    function("gsl_fit_mul_est", 3..=4, |script, call| {
        estimate(script, call, 2, |a| Some(a[1] * a[0]))
    }),
];

/// The arguments after the first `used` are covariances, for an error that NCO does not return.
fn estimate(
    script: &mut Interpreter,
    call: FunctionCall,
    used: usize,
    line: fn(&[f64]) -> Option<f64>,
) -> Result<Array> {
    let call = FunctionCall { arguments: &call.arguments[..used], ..call };
    GslArguments::of(script, call, 0)?.apply(script, call.place, line)
}

/// Assigns the coefficients, their covariances and the sum of squared residuals to the last
/// arguments. Weights are taken for reciprocal variances; without them the residuals give those.
fn fit(
    script: &mut Interpreter,
    call: FunctionCall,
    line: LineModel,
    weighted: bool,
) -> Result<Array> {
    let (mut x, weights, mut y, count) = match weighted {
        true => {
            columns(script, call, [(0, 6), (2, 6), (4, 6)]).map(|[x, w, y]| (x, Some(w), y, 6))?
        }
        false => columns(script, call, [(0, 4), (2, 4)]).map(|[x, y]| (x, None, y, 4))?,
    };
    let mut sample = WeightedSample::new(&mut script.calculator, weights, &mut [&mut x, &mut y])?;
    let n = sample.weight.clone();

    // The line goes through this point.
    let mut centre = |values| match line {
        LineModel::Free => sample.centre(values),
        LineModel::ThroughOrigin => Ok(Array::scalar(0.0).values),
    };
    let (x0, y0) = (centre(&x)?, centre(&y)?);
    let (x, y) = (sample.deviations(&x, &x0)?, sample.deviations(&y, &y0)?);
    let (xx, xy) = (sample.sum([&x], |[x]| x * x)?, sample.sum([&x, &y], |[x, y]| x * y)?);
    let slope = sample.of([&xy, &xx], |[xy, xx]| xy / xx)?;
    let squares = sample.sum([&x, &y, &slope], |[x, y, slope]| (y - slope * x).powi(2))?;
    let variance = match line {
        _ if weighted => Array::scalar(1.0).values,
        LineModel::Free => sample.of([&squares, &n], |[squares, n]| squares / (n - 2.0))?,
        LineModel::ThroughOrigin => {
            sample.of([&squares, &n], |[squares, n]| squares / (n - 1.0))?
        }
    };
    let of_slope = sample.of([&variance, &xx], |[variance, xx]| variance / xx)?;
    let results = match line {
        LineModel::ThroughOrigin => vec![slope, of_slope, squares],
        LineModel::Free => vec![
            sample.of([&y0, &slope, &x0], |[y0, slope, x0]| y0 - slope * x0)?,
            slope,
            sample
                .of([&variance, &n, &of_slope, &x0], |[v, n, slope, x0]| v / n + slope * x0 * x0)?,
            sample.of([&of_slope, &x0], |[slope, x0]| -slope * x0)?,
            of_slope,
            squares,
        ],
    };
    for (index, result) in (count + 1..).zip(results) {
        let (name, ram) = call.target(script, index)?;
        script.assign_whole(&name, ram, None, Array::of_doubles(result), call.place)?;
    }
    status(true)
}
