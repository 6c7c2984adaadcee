//! What a reduction is to compute.

use std::sync::Arc;

use super::{Factor, Groups, Preparation};
use crate::cf::ValueKind;
use crate::kernel::Statistic;
use crate::plan::Decoded;

/// What to compute. Build one with `..Reduction::new(..)`.
#[derive(Clone)]
pub struct Reduction {
    pub input: Decoded,
    /// The axes that each collapse to one value.
    pub axes: Vec<usize>,
    pub statistic: Statistic,
    /// What the values are, where that changes their mean.
    pub kind: ValueKind,
    /// False leaves sums undivided by their weights.
    pub normalise: bool,
    /// From [`Factor::weight`]. A missing weight makes its value missing.
    pub weight: Option<Factor>,
    /// From [`Factor::mask`].
    pub mask: Option<Factor>,
    /// One more axis, not among `axes`, that collapses to one value for each group.
    pub groups: Option<(usize, Arc<Groups>)>,
    /// An axis with the width of its running windows, in place of `axes` and `groups`.
    pub window: Option<(usize, usize)>,
    /// From [`Factor::paired`]: the x of a statistic of pairs, whose y is the input.
    pub paired: Option<Factor>,
    /// Those of [`Statistic::Quantiles`], from 0 to 1. Each is a result.
    pub quantiles: Vec<f64>,
    pub presence: Option<Presence>,
    /// An axis of the result with, for each index, whether to leave its results missing.
    pub voids: Option<(usize, Vec<bool>)>,
    /// `None` reduces each block where it lies, which is quickest.
    pub preparation: Option<Arc<dyn Preparation>>,
}

/// Makes a result missing where too few of its values are present.
#[derive(Clone)]
pub struct Presence {
    pub least_share: f64,
    /// The input before any test of its own values.
    pub values: Decoded,
    /// Only the places that pass all of these count.
    pub masks: Vec<Factor>,
}

impl Reduction {
    pub fn new(input: Decoded, axes: Vec<usize>, statistic: Statistic) -> Self {
        Self {
            input,
            axes,
            statistic,
            kind: ValueKind::Plain,
            normalise: true,
            weight: None,
            mask: None,
            groups: None,
            window: None,
            paired: None,
            quantiles: Vec::new(),
            presence: None,
            voids: None,
            preparation: None,
        }
    }

    /// The result's shape, with length 1 along `axes`.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = self.input.field.shape().to_vec();
        self.axes.iter().for_each(|&axis| shape[axis] = 1);
        if let Some((axis, groups)) = &self.groups {
            shape[*axis] = groups.count();
        }
        if let Some((axis, width)) = self.window {
            shape[axis] -= width - 1;
        }
        shape
    }

    /// Whether one [`Reduce`](super::Reduce) job gives its one result, and so can write it anywhere.
    pub fn is_one_job(&self) -> bool {
        self.quantiles.is_empty()
            && self.window.is_none()
            && self.presence.is_none()
            && self.statistic.of_pairs().len() <= 1
            && self.voids.is_none()
    }

    /// The input with what the mask excludes made missing.
    pub fn masked(&self) -> Decoded {
        match &self.mask {
            Some(mask) => self.input.only_where(mask.spread(self.input.field.shape())),
            None => self.input.to_real(),
        }
    }
}
