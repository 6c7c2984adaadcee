//! The published formulas for the operations of a difference and of a weighted mean.

use std::any::Any;
use std::collections::HashSet;

use serde::Serialize;

use super::algorithm::{PublishedAlgorithm, is_trailing};
use crate::kernel::Statistic;
use crate::plan::{ConvertingJob, Job, Reduce, Reduction, Transfer};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Operations {
    pub flops: u64,
    pub int_ops: u64,
}

/// One job in the terms of the paper.
#[derive(Default)]
pub struct PublishedCounts {
    /// `None` for a reduction that has no formula.
    pub operations: Option<Operations>,
    /// Whether weights are re-used, and whether the averaged axes are reduced where they lie.
    pub wru: bool,
    pub mrv: bool,
}

/// Remembers the shapes seen, since the first variable of each pays for broadcasting the weight.
#[derive(Default)]
pub struct PublishedModel {
    shapes: HashSet<Vec<usize>>,
}

impl PublishedModel {
    /// `None` for a kind of job that the paper does not treat.
    pub fn count(&mut self, job: &dyn Job) -> Option<PublishedCounts> {
        let job: &dyn Any = job;
        if let Some(converting) = job.downcast_ref::<ConvertingJob>() {
            return self.count(&*converting.job);
        }
        if let Some((reduction, word)) = job.downcast_ref().map(Reduce::describe) {
            return Some(self.reduction(reduction, word as f64));
        }
        let field = job.downcast_ref::<Transfer>().filter(|it| it.is_binary)?.inputs()[0];
        let (elements, word) = (field.elements() as u64, field.ty().nominal_size() as u64);
        let operations = Operations { flops: elements, int_ops: 3 * elements * (word + 2) };
        Some(PublishedCounts { operations: Some(operations), ..PublishedCounts::default() })
    }

    fn reduction(&mut self, reduction: &Reduction, word: f64) -> PublishedCounts {
        let Reduction { input, axes, weight, statistic, groups, preparation, .. } = reduction;
        let shape = input.field.shape();
        let kept: Vec<bool> = (0..shape.len()).map(|axis| !axes.contains(&axis)).collect();
        let mrv = preparation.as_ref().is_none_or(|it| !it.collects(&kept, shape));
        let (Some(weight), Statistic::Mean, None) = (weight, statistic, groups) else {
            return PublishedCounts { mrv, ..PublishedCounts::default() };
        };
        let algorithm = preparation.as_deref().and_then(|it| (it as &dyn Any).downcast_ref());
        let wru = algorithm.is_none_or(|algorithm: &PublishedAlgorithm| algorithm.wru);

        let count = |shape: &[usize]| shape.iter().product::<usize>() as f64;
        let inputs = axes.iter().map(|&axis| shape[axis]).product::<usize>().max(1) as f64;
        let (rank, weight_rank) = (shape.len() as f64, weight.shape().len() as f64);
        let reused = !self.shapes.insert(shape.to_vec()) && wru;
        let broadcast = if reused { 0.0 } else { 6.0 * rank + 8.0 * weight_rank + 2.0 };
        let collection = if mrv && is_trailing(&kept, shape) { 0.0 } else { 28.0 * rank + 8.0 };
        let per_element = broadcast + collection + 15.0 + word + (word + 11.0) / inputs;
        let flops = count(shape) * (3.0 + 2.0 / inputs);
        let int_ops = count(shape) * per_element + (word + 2.0) * count(weight.shape());
        let operations =
            Operations { flops: flops.round() as u64, int_ops: int_ops.round() as u64 };
        PublishedCounts { operations: Some(operations), wru, mrv }
    }
}
