//! The vectors that statistics and fits take, and weighted sums over them.

use anyhow::{Result, ensure};

use super::widest;
use crate::dataset::{Field, Region, Span};
use crate::expression::array::{Array, ArrayAxis, Calculator, Fit, Matching, Missing};
use crate::expression::functions::FunctionCall;
use crate::expression::graph::NodeRef;
use crate::expression::interpreter::Interpreter;

/// The index of an argument that holds data, which its stride follows, and that of its count.
type Column = (usize, usize);

/// Under `--as-stored`, fill values are data.
fn data(script: &mut Interpreter, call: FunctionCall, index: usize) -> Result<Array> {
    let array = call.array(script, index)?;
    array.ensure_numeric()?;
    match script.calculator.as_stored {
        true => Ok(Array { missing: Missing::Nowhere, ..script.calculator.filled(array)? }),
        false => Ok(array),
    }
}

/// The elements that the first three arguments name, in their own type.
pub fn vector(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let array = data(script, call, 0)?;
    strided(script, call, array, (0, 2))
}

/// Vectors of doubles, with NaN in the gaps. As in NCO, each is first matched by dimension name to
/// the largest, if it can be.
pub fn columns<const N: usize>(
    script: &mut Interpreter,
    call: FunctionCall,
    columns: [Column; N],
) -> Result<[NodeRef; N]> {
    let arrays: Vec<Array> =
        columns.iter().map(|column| data(script, call, column.0)).collect::<Result<_>>()?;
    let widest = widest(&arrays);
    let mut vectors = columns.map(|_| widest.values.clone());
    for ((mut array, column), vector) in arrays.into_iter().zip(columns).zip(&mut vectors) {
        if let Some(fit) = Fit::of(&array, &widest.axes, widest.shape(), Matching::ByName) {
            array = script.calculator.fitted(array, fit, &widest.axes, widest.shape())?;
        }
        let array = strided(script, call, array, column)?;
        *vector = script.calculator.doubles(array, call.place)?;
    }
    Ok(vectors)
}

/// The elements keep their shape if all are taken.
fn strided(
    script: &mut Interpreter,
    call: FunctionCall,
    array: Array,
    (data, count): Column,
) -> Result<Array> {
    let mut size = |index: usize| -> Result<Option<usize>> {
        let Some(argument) = call.arguments.get(index) else { return Ok(None) };
        let size = usize::try_from(script.integer(argument)?).ok().filter(|&size| size > 0);
        size.map(Some).ok_or_else(|| argument.place.error("a stride or a count is at least 1"))
    };
    let (all, stride) = (array.elements(), size(data + 1)?.unwrap_or(1));
    let len = size(count)?.unwrap_or(all.div_ceil(stride));
    ensure!(
        len <= all.div_ceil(stride),
        "{len} elements with a stride of {stride} reach beyond the {all} of {}",
        call.arguments[data].place.text()
    );
    if len == all {
        return Ok(array);
    }
    script.calculator.moved(array, [ArrayAxis::Plain][..].into(), |graph, values| {
        let flat = graph.reshape(values, &[all])?;
        graph.slice(&flat, &Region::from(vec![Span::strided(0, len, stride)]), &[len])
    })
}

/// Vectors of one length, and weights that are NaN wherever any of them has a gap.
pub struct WeightedSample<'a> {
    calculator: &'a mut Calculator,
    weights: NodeRef,
    /// Their total.
    pub weight: NodeRef,
}

impl<'a> WeightedSample<'a> {
    /// Gives the vectors one shape. An element whose weight is not positive is left out.
    pub fn new(
        calculator: &'a mut Calculator,
        mut weights: Option<NodeRef>,
        vectors: &mut [&mut NodeRef],
    ) -> Result<Self> {
        let shape = vectors[0].shape().to_vec();
        let len = vectors[0].elements();
        for other in vectors.iter_mut().map(|it| &mut **it).chain(&mut weights) {
            ensure!(
                other.elements() == len,
                "the vectors have {len} and {} elements",
                other.elements()
            );
            *other = calculator.graph.reshape(other, &shape)?;
        }
        let weights = weights.unwrap_or_else(|| Array::scalar(1.0).values);
        let operands: Vec<&NodeRef> =
            [&weights].into_iter().chain(vectors.iter().map(|it| &**it)).collect();
        let weights =
            calculator.formula(&operands, |a| Ok(if a[0] > 0.0 { a[0] } else { f64::NAN }))?;
        let weight = calculator.total(weights.clone())?;
        Ok(Self { calculator, weights, weight })
    }

    /// A formula of vectors, of single numbers, or of both.
    pub fn of<const N: usize>(
        &mut self,
        operands: [&NodeRef; N],
        formula: fn([f64; N]) -> f64,
    ) -> Result<NodeRef> {
        self.calculator.formula(&operands, move |a| Ok(formula(std::array::from_fn(|at| a[at]))))
    }

    /// The weighted total of a formula.
    pub fn sum<const N: usize>(
        &mut self,
        operands: [&NodeRef; N],
        term: fn([f64; N]) -> f64,
    ) -> Result<NodeRef> {
        let (terms, weights) = (self.of(operands, term)?, self.weights.clone());
        let weighted = self.of([&terms, &weights], |[term, weight]| term * weight)?;
        self.calculator.total(weighted)
    }

    /// The weighted mean of a formula.
    pub fn mean<const N: usize>(
        &mut self,
        operands: [&NodeRef; N],
        term: fn([f64; N]) -> f64,
    ) -> Result<NodeRef> {
        let (sum, weight) = (self.sum(operands, term)?, self.weight.clone());
        self.of([&sum, &weight], |[sum, weight]| sum / weight)
    }

    /// The mean, corrected for its rounding so that a constant has no deviations from it.
    pub fn centre(&mut self, x: &NodeRef) -> Result<NodeRef> {
        let rough = self.mean([x], |[x]| x)?;
        let error = self.mean([x, &rough], |[x, mean]| x - mean)?;
        self.of([&rough, &error], |[rough, error]| rough + error)
    }

    pub fn deviations(&mut self, x: &NodeRef, centre: &NodeRef) -> Result<NodeRef> {
        self.of([x, centre], |[x, centre]| x - centre)
    }

    /// The deviations from the mean.
    pub fn anomalies(&mut self, x: &NodeRef) -> Result<NodeRef> {
        let centre = self.centre(x)?;
        self.deviations(x, &centre)
    }

    /// The unbiased covariance of two sets of deviations. Without weights its divisor is `n - 1`.
    pub fn covariance(&mut self, x: &NodeRef, y: &NodeRef) -> Result<NodeRef> {
        let (weights, weight) = (self.weights.clone(), self.weight.clone());
        let products = self.sum([x, y], |[x, y]| x * y)?;
        let squares = self.sum([&weights], |[w]| w)?;
        self.of([&products, &weight, &squares], |[sum, w, squares]| sum * w / (w * w - squares))
    }
}
