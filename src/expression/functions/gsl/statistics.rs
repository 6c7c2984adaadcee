//! Statistics of vectors. Gaps are left out.

use anyhow::{Result, ensure};

use super::sample::{WeightedSample, columns, vector};
use crate::dataset::{DataType, Field, Region, Span, Values};
use crate::expression::array::{Array, Missing};
use crate::expression::functions::reductions::position_of_extreme;
use crate::expression::functions::{Function, FunctionCall, function};
use crate::expression::graph::NodeRef;
use crate::expression::interpreter::Interpreter;
use crate::kernel::Statistic;

#[derive(Clone, Copy)]
enum Moment {
    Mean,
    Variance,
    Deviation,
    /// About a mean that is known, so that no degree of freedom is lost.
    FixedVariance,
    FixedDeviation,
    AbsoluteDeviation,
    Skewness,
    Kurtosis,
}

/// The arguments are a vector, or weights and a vector, and then any mean and deviation.
macro_rules! moment {
    ($name:literal, $arguments:expr, $moment:ident) => {
        function($name, $arguments, |script, call| moment(script, call, Moment::$moment, false))
    };
    ($name:literal, $arguments:expr, weighted $moment:ident) => {
        function($name, $arguments, |script, call| moment(script, call, Moment::$moment, true))
    };
}

pub const FUNCTIONS: &[Function] = &[
    moment!("gsl_stats_mean", 1..=3, Mean),
    moment!("gsl_stats_variance", 1..=3, Variance),
    moment!("gsl_stats_variance_m", 4..=4, Variance),
    moment!("gsl_stats_variance_with_fixed_mean", 4..=4, FixedVariance),
    moment!("gsl_stats_sd", 1..=3, Deviation),
    moment!("gsl_stats_sd_m", 4..=4, Deviation),
    moment!("gsl_stats_sd_with_fixed_mean", 4..=4, FixedDeviation),
    moment!("gsl_stats_absdev", 1..=3, AbsoluteDeviation),
    moment!("gsl_stats_absdev_m", 4..=4, AbsoluteDeviation),
    moment!("gsl_stats_skew", 1..=3, Skewness),
    moment!("gsl_stats_kurtosis", 1..=3, Kurtosis),
    // NCO's manual gives this a sixth argument, which has no effect.
    moment!("gsl_stats_wmean", 5..=6, weighted Mean),
    moment!("gsl_stats_wvariance", 5..=5, weighted Variance),
    moment!("gsl_stats_wvariance_m", 6..=6, weighted Variance),
    moment!("gsl_stats_wvariance_with_fixed_mean", 6..=6, weighted FixedVariance),
    moment!("gsl_stats_wsd", 5..=5, weighted Deviation),
    moment!("gsl_stats_wsd_m", 6..=6, weighted Deviation),
    moment!("gsl_stats_wsd_with_fixed_mean", 6..=6, weighted FixedDeviation),
    moment!("gsl_stats_wabsdev", 5..=5, weighted AbsoluteDeviation),
    moment!("gsl_stats_wabsdev_m", 6..=6, weighted AbsoluteDeviation),
    moment!("gsl_stats_wskew", 5..=5, weighted Skewness),
    moment!("gsl_stats_wskew_m_sd", 7..=7, weighted Skewness),
    moment!("gsl_stats_wkurtosis", 5..=5, weighted Kurtosis),
    moment!("gsl_stats_wkurtosis_m_sd", 7..=7, weighted Kurtosis),
    function("gsl_stats_min", 1..=3, |script, call| extreme(script, call, Statistic::Min)),
    function("gsl_stats_max", 1..=3, |script, call| extreme(script, call, Statistic::Max)),
    function("gsl_stats_min_index", 1..=3, |script, call| index(script, call, Statistic::Min)),
    function("gsl_stats_max_index", 1..=3, |script, call| index(script, call, Statistic::Max)),
    function("gsl_stats_median_from_sorted_data", 1..=3, quantile),
    function("gsl_stats_quantile_from_sorted_data", 4..=4, quantile),
    function("gsl_stats_lag1_autocorrelation", 1..=3, autocorrelation),
    function("gsl_stats_lag1_autocorrelation_m", 4..=4, autocorrelation),
    function("gsl_stats_covariance", 6..=6, |script, call| paired(script, call, false)),
    function("gsl_stats_correlation", 6..=6, |script, call| paired(script, call, true)),
    function("gsl_stats_pvariance", 6..=6, |script, call| pooled(script, call, false)),
    function("gsl_stats_ttest", 6..=6, |script, call| pooled(script, call, true)),
];

/// The one number that is the argument at `index`, if there is such an argument.
fn given(script: &mut Interpreter, call: FunctionCall, index: usize) -> Result<Option<NodeRef>> {
    let Some(argument) = call.arguments.get(index) else { return Ok(None) };
    let array = call.array(script, index)?;
    if array.elements() != 1 {
        return Err(argument
            .place
            .error(format!("this must be one number, not {}", array.elements())));
    }
    let value = script.calculator.doubles(array, call.place)?;
    script.calculator.graph.reshape(&value, &[]).map(Some)
}

fn moment(
    script: &mut Interpreter,
    call: FunctionCall,
    moment: Moment,
    weighted: bool,
) -> Result<Array> {
    let (weights, mut x, count) = match weighted {
        true => columns(script, call, [(0, 4), (2, 4)]).map(|[w, x]| (Some(w), x, 4))?,
        false => columns(script, call, [(0, 2)]).map(|[x]| (None, x, 2))?,
    };
    let (mean, spread) = (given(script, call, count + 1)?, given(script, call, count + 2)?);
    let sample = &mut WeightedSample::new(&mut script.calculator, weights, &mut [&mut x])?;
    let mean =
        mean.filter(|_| !matches!(moment, Moment::Mean)).map_or_else(|| sample.centre(&x), Ok)?;
    let x = &sample.deviations(&x, &mean)?;
    let root =
        |sample: &mut WeightedSample, square: NodeRef| sample.of([&square], |[it]| it.sqrt());
    let deviation =
        |sample: &mut WeightedSample| sample.covariance(x, x).and_then(|it| root(sample, it));
    let fixed_variance = |sample: &mut WeightedSample| sample.mean([x], |[x]| x * x);
    let result = match moment {
        Moment::Mean => Ok(mean),
        Moment::Variance => sample.covariance(x, x),
        Moment::Deviation => deviation(sample),
        Moment::FixedVariance => fixed_variance(sample),
        Moment::FixedDeviation => fixed_variance(sample).and_then(|it| root(sample, it)),
        Moment::AbsoluteDeviation => sample.mean([x], |[x]| x.abs()),
        Moment::Skewness | Moment::Kurtosis => {
            let spread = spread.map_or_else(|| deviation(sample), Ok)?;
            match moment {
                Moment::Skewness => sample.mean([x, &spread], |[x, sd]| (x / sd).powi(3)),
                _ => sample.mean([x, &spread], |[x, sd]| (x / sd).powi(4) - 3.0),
            }
        }
    };
    result.map(Array::of_doubles)
}

fn extreme(script: &mut Interpreter, call: FunctionCall, statistic: Statistic) -> Result<Array> {
    let x = vector(script, call)?;
    let extreme = script.calculator.reduce_all(x, statistic)?;
    let missing = script.calculator.mask(&extreme)?.map_or(Missing::Nowhere, Missing::Masked);
    Ok(Array { missing, ..Array::list(extreme.values) })
}

/// Counts from 0 even under `-F`, as in NCO.
fn index(script: &mut Interpreter, call: FunctionCall, statistic: Statistic) -> Result<Array> {
    let (x, calculator) = (vector(script, call)?, &mut script.calculator);
    let at = position_of_extreme(calculator, x, statistic, call.place)?.values;
    let at =
        calculator.formula(&[&at], |at| Ok(if at[0].is_finite() { at[0] } else { f64::NAN }))?;
    calculator.convert(Array::of_doubles(at), DataType::Int, call.place)
}

/// Between the two elements on either side of a fraction of the way, by default half.
fn quantile(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let [x] = columns(script, call, [(0, 2)])?;
    let fraction = given(script, call, 3)?.unwrap_or_else(|| Array::scalar(0.5).values);
    let place = call.place.clone();
    let find = move |inputs: Vec<Values>| {
        let (mut x, fraction) = (inputs[0].to_f64(), inputs[1].to_f64()[0]);
        ensure!((0.0..=1.0).contains(&fraction), place.error("a quantile is from 0 to 1"));
        x.retain(|x| !x.is_nan());
        let at = fraction * (x.len() as f64 - 1.0);
        let value = match (x.get(at.floor() as usize), x.get(at.ceil() as usize)) {
            (Some(low), Some(high)) if low == high => *low,
            (Some(low), Some(high)) => low * (1.0 - at.fract()) + high * at.fract(),
            _ => f64::NAN,
        };
        Ok(Values::from_slice(&[value]))
    };
    let graph = &mut script.calculator.graph;
    graph.whole(&[&x, &fraction], DataType::Double, &[], find).map(Array::of_doubles)
}

fn autocorrelation(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let ([x], mean) = (columns(script, call, [(0, 2)])?, given(script, call, 3)?);
    let (len, calculator) = (x.elements(), &mut script.calculator);
    ensure!(len > 1, "an autocorrelation needs at least 2 elements");
    let mut x = calculator.graph.reshape(&x, &[len])?;
    let mut sample = WeightedSample::new(calculator, None, &mut [&mut x])?;
    let mean = mean.map_or_else(|| sample.centre(&x), Ok)?;
    let x = sample.deviations(&x, &mean)?;
    let squares = sample.sum([&x], |[x]| x * x)?;
    let mut from = |start| {
        calculator.graph.slice(&x, &Region::from(vec![Span::new(start, len - 1)]), &[len - 1])
    };
    let (earlier, later) = (from(0)?, from(1)?);
    let terms = calculator.formula(&[&earlier, &later, &squares], |a| Ok(a[0] * a[1] / a[2]))?;
    calculator.total(terms).map(Array::of_doubles)
}

/// The covariance of two vectors, or their correlation.
fn paired(script: &mut Interpreter, call: FunctionCall, correlation: bool) -> Result<Array> {
    let [mut x, mut y] = columns(script, call, [(0, 2), (3, 5)])?;
    let mut sample = WeightedSample::new(&mut script.calculator, None, &mut [&mut x, &mut y])?;
    let (x, y) = (sample.anomalies(&x)?, sample.anomalies(&y)?);
    let mut result = sample.covariance(&x, &y)?;
    if correlation {
        let (xx, yy) = (sample.covariance(&x, &x)?, sample.covariance(&y, &y)?);
        let ratio = |[xy, xx, yy]: [f64; 3]| (xy / (xx.sqrt() * yy.sqrt())).clamp(-1.0, 1.0);
        result = sample.of([&result, &xx, &yy], ratio)?;
    }
    Ok(Array::of_doubles(result))
}

/// The pooled variance of two samples, or Student's t for the difference of their means.
fn pooled(script: &mut Interpreter, call: FunctionCall, test: bool) -> Result<Array> {
    let mut summary = |data: usize| -> Result<[NodeRef; 3]> {
        let [mut x] = columns(script, call, [(data, data + 2)])?;
        let mut sample = WeightedSample::new(&mut script.calculator, None, &mut [&mut x])?;
        let mean = sample.centre(&x)?;
        let squares = sample.sum([&x, &mean], |[x, mean]| (x - mean).powi(2))?;
        Ok([sample.weight, mean, squares])
    };
    let ([m, x, xx], [n, y, yy]) = (summary(0)?, summary(3)?);
    let calculator = &mut script.calculator;
    let mut result =
        calculator.formula(&[&xx, &yy, &m, &n], |a| Ok((a[0] + a[1]) / (a[2] + a[3] - 2.0)))?;
    if test {
        let error =
            calculator.formula(&[&result, &m, &n], |a| Ok((a[0] / a[1] + a[0] / a[2]).sqrt()))?;
        result = calculator.formula(&[&x, &y, &error], |a| Ok((a[0] - a[1]) / a[2]))?;
    }
    Ok(Array::of_doubles(result))
}
