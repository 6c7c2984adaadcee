//! Arithmetic on plain doubles, among which NaN is the only gap.

use std::sync::Arc;

use anyhow::Result;

use super::{Array, Calculator, Missing};
use crate::dataset::{DataType, Field, Number, Values};
use crate::expression::graph::{Graph, NodeOperation, NodeRef, Op};
use crate::expression::syntax::SourceSpan;
use crate::kernel::Statistic;
use crate::plan::Gaps;

impl Array {
    pub fn of_doubles(values: NodeRef) -> Self {
        let missing = Missing::Marked(Gaps::marked(Number::Float(f64::NAN)), None);
        Self { missing, ..Self::list(values) }
    }
}

impl Calculator {
    pub fn doubles(&mut self, array: Array, place: &SourceSpan) -> Result<NodeRef> {
        array.ensure_numeric()?;
        let array = self.convert(array, DataType::Double, place)?;
        match self.mask(&array)? {
            Some(mask) => self.select(&mask, &Array::scalar(f64::NAN).values, &array.values),
            None => Ok(array.values),
        }
    }

    /// The operands have one shape, or one element. A NaN among them gives NaN.
    pub fn formula(
        &mut self,
        operands: &[&NodeRef],
        formula: impl Fn(&[f64]) -> Result<f64> + Send + Sync + 'static,
    ) -> Result<NodeRef> {
        let shapes = operands.iter().map(|node| (node.elements() != 1, node.shape()));
        let (_, shape) =
            shapes.max_by_key(|&(is_array, shape)| (is_array, shape.len())).unwrap_or_default();
        let operation = NodeOperation::new(Op::Formula(Arc::new(formula)), DataType::Double);
        self.graph.apply(operation, shape, operands)
    }

    /// The total of the elements other than NaN, or NaN if there are none.
    pub fn total(&mut self, values: NodeRef) -> Result<NodeRef> {
        if values.elements() > Graph::SMALL {
            return Ok(self.reduce_all(Array::of_doubles(values), Statistic::Total)?.values);
        }
        // Scripts take many totals at each point of a grid, and a job costs more than such a sum.
        self.graph.whole(&[&values], DataType::Double, &[], |mut inputs| {
            let values = inputs.swap_remove(0).into_native();
            let present = values.as_slice::<f64>().iter().copied().filter(|it| !it.is_nan());
            Ok(Values::from_slice(&[present.reduce(|sum, it| sum + it).unwrap_or(f64::NAN)]))
        })
    }
}
