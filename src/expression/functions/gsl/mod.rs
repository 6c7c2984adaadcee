//! The functions that NCO takes from the GNU Scientific Library, under its names.

pub mod distributions;
pub mod fits;
pub mod interpolation;
pub mod random;
mod sample;
pub mod special;
pub mod statistics;

use anyhow::{Error, Result};

use super::FunctionCall;
use crate::dataset::{DataType, Number};
use crate::expression::array::{Array, Missing};
use crate::expression::graph::NodeRef;
use crate::expression::interpreter::Interpreter;
use crate::expression::syntax::SourceSpan;
use crate::plan::Gaps;

/// The arguments of an element-wise function, as doubles of one shape or of one element.
struct GslArguments {
    values: Vec<NodeRef>,
    /// Has the result's axes, ancestor and fill value.
    like: Array,
}

impl GslArguments {
    /// As in NCO, the result has the attributes of the argument at `main`, or else of the first.
    fn of(script: &mut Interpreter, call: FunctionCall, main: usize) -> Result<Self> {
        let mut arrays = Vec::new();
        for index in 0..call.arguments.len() {
            let array = call.array(script, index)?;
            array.ensure_numeric()?;
            arrays.push(script.calculator.convert(array, DataType::Double, call.place)?);
        }
        let preferred = || arrays.get(main).into_iter().chain(&arrays);
        let ancestor = preferred().take(2).find_map(|array| array.ancestor.clone());
        let fill = preferred().filter_map(|array| array.fill).min_by_key(|fill| !fill.formal);
        let is_attribute = arrays.iter().all(|array| array.is_attribute);

        let mut widest = widest(&arrays);
        for array in &arrays {
            widest = script.aligned(array.clone(), widest)?.1;
        }
        let mut values = Vec::new();
        for array in arrays {
            let (array, _) = script.aligned(array, widest.clone())?;
            values.push(script.calculator.doubles(array, call.place)?);
        }
        let like = Array { ancestor, fill, is_attribute, ..widest };
        Ok(Self { values, like })
    }

    /// `function` gives NaN where it is undefined, and `None` where it cannot be computed.
    fn apply(
        &self,
        script: &mut Interpreter,
        place: &SourceSpan,
        function: impl Fn(&[f64]) -> Option<f64> + Send + Sync + 'static,
    ) -> Result<Array> {
        let (operands, place): (Vec<_>, _) = (self.values.iter().collect(), place.clone());
        let values = script.calculator.formula(&operands, move |arguments| {
            function(arguments).ok_or_else(|| out_of_range(&place, arguments))
        })?;
        self.result(script, values)
    }

    /// The array of `values`, whose gaps are NaN or the default fill.
    fn result(&self, script: &mut Interpreter, values: NodeRef) -> Result<Array> {
        let gaps = Gaps { nan: true, ..Gaps::marked(Number::Float(default_fill())) };
        let mut result = Array {
            missing: Missing::Marked(gaps, None),
            fill: self.like.fill,
            ..self.like.derived(values)
        };
        if result.fill.is_some() {
            result.missing =
                script.calculator.mask(&result)?.map_or(Missing::Nowhere, Missing::Masked);
        }
        Ok(result)
    }
}

fn widest(arrays: &[Array]) -> Array {
    let size = |array: &&Array| (array.elements() != 1, array.elements(), array.axes.len());
    arrays.iter().max_by_key(size).unwrap_or(&arrays[0]).clone()
}

fn default_fill() -> f64 {
    DataType::Double.default_fill().map_or(f64::NAN, Number::to_f64)
}

fn out_of_range(place: &SourceSpan, arguments: &[f64]) -> Error {
    let arguments: Vec<String> = arguments.iter().map(|value| format!("{value:?}")).collect();
    place.error(format!(
        "this cannot be computed accurately for ({}); docs/ncap2.md lists the ranges",
        arguments.join(", ")
    ))
}

/// What a function returns that leaves its results in its arguments.
fn status(succeeded: bool) -> Result<Array> {
    Ok(Array::count(usize::from(!succeeded)))
}
