//! The vectors that statistics and fits take, and weighted sums over them.

use anyhow::{Result, ensure};

use crate::dataset::{Field, Region, Span};
use crate::expression::array::{Array, Axis, Calculator, Missing};
use crate::expression::functions::Call;
use crate::expression::graph::NodeRef;
use crate::expression::interpreter::Interpreter;

/// The elements of the argument at `data`, whose stride follows it and whose count is at `count`.
/// They keep their shape if they are all there. Under `--as-stored`, fill values are data.
pub fn vector(script: &mut Interpreter, call: Call, data: usize, count: usize) -> Result<Array> {
    let mut array = call.array(script, data)?;
    array.ensure_numeric()?;
    if script.calculator.as_stored {
        array = Array { missing: Missing::Nowhere, ..script.calculator.filled(array)? };
    }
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
    script.calculator.moved(array, [Axis::Plain][..].into(), |graph, values| {
        let flat = graph.reshape(values, &[all])?;
        graph.slice(&flat, &Region::from(vec![Span::strided(0, len, stride)]), &[len])
    })
}

/// The same as doubles, with NaN in the gaps.
pub fn doubles(script: &mut Interpreter, call: Call, data: usize, count: usize) -> Result<NodeRef> {
    let vector = vector(script, call, data, count)?;
    script.calculator.doubles(vector, call.place)
}

/// Vectors of one length, and weights that are NaN wherever any of them has a gap.
pub struct Sample<'a> {
    calculator: &'a mut Calculator,
    weights: NodeRef,
    /// Their total.
    pub weight: NodeRef,
}

impl<'a> Sample<'a> {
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
