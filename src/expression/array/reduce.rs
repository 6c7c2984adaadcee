//! Reductions, on the engine's kernels.

use anyhow::Result;

use super::{Array, Calculator, Missing};
use crate::dataset::{DataType, Number};
use crate::kernel::Statistic;
use crate::plan::{Decoded, Gaps, Reduction, Store};

impl Calculator {
    /// Extremes, and means of floats, keep the array's type. Anything else is a double.
    pub fn reduce(&mut self, array: Array, axes: &[usize], statistic: Statistic) -> Result<Array> {
        self.reduce_with(array, axes, statistic, Vec::new())
    }

    /// The quantile `q`, from 0 to 1, in the type of a mean.
    pub fn quantile(&mut self, array: Array, axes: &[usize], q: f64) -> Result<Array> {
        self.reduce_with(array, axes, Statistic::Quantiles, vec![q])
    }

    fn reduce_with(
        &mut self,
        array: Array,
        axes: &[usize],
        statistic: Statistic,
        quantiles: Vec<f64>,
    ) -> Result<Array> {
        array.ensure_numeric()?;
        let (array, gaps) = self.marked(array)?;
        let keeps_type = match statistic {
            Statistic::Min | Statistic::Max => true,
            Statistic::Mean | Statistic::Quantiles => array.ty().is_float(),
            _ => false,
        };
        let ty = if keeps_type { array.ty() } else { DataType::Double };
        // An empty result needs a marker that no value has.
        let marker = match ty.is_float() {
            true if gaps.nan || array.ty().is_integer() => Some(Number::Float(f64::NAN)),
            true => ty.default_fill(),
            false => gaps.marker,
        };
        let mut store = Store::floats(ty);
        store.encoding.declared.extend(marker);

        let kept = || (0..array.axes.len()).filter(|axis| !axes.contains(axis));
        let shape: Vec<usize> = kept().map(|axis| array.shape()[axis]).collect();
        let input = Decoded { field: array.values.clone(), gaps };
        let reduction = Reduction { quantiles, ..Reduction::new(input, axes.to_vec(), statistic) };
        Ok(Array {
            values: self.graph.reduce(&array.values, reduction, &shape, store)?,
            axes: kept().map(|axis| array.axes[axis]).collect(),
            missing: Missing::Marked(marker.map(Gaps::marked).unwrap_or_default(), None),
            in_range: array.in_range
                && matches!(statistic, Statistic::Min | Statistic::Max | Statistic::Mean),
            packed: None,
            ..array
        })
    }

    pub fn reduce_all(&mut self, array: Array, statistic: Statistic) -> Result<Array> {
        let axes: Vec<usize> = (0..array.axes.len()).collect();
        self.reduce(array, &axes, statistic)
    }

    /// The array's first value, computed now; `None` if that is missing.
    pub fn number(&mut self, array: &Array) -> Result<Option<Number>> {
        let mask = self.mask(array)?;
        if let Some(mask) = mask
            && self.graph.values(&mask)?.bytes().first() != Some(&0)
        {
            return Ok(None);
        }
        match array.known_number() {
            Some(number) => Ok(Some(number)),
            None => Ok(self.graph.values(&array.values)?.number(0)),
        }
    }
}
