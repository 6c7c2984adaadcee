//! The statistics that a reduction can give: which state each keeps, and how it finishes.

use super::pairs::PairMoments;
use super::{Accumulator, translate_in_place};
use crate::simd::vectorised;

/// With weights `w`, "mean" is `sum(w x) / sum(w)`. Extremes are those of the values whose
/// weight is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Mean,
    Total,
    Min,
    Max,
    MinAbs,
    MaxAbs,
    MeanAbs,
    TotalAbs,
    SquareOfMean,
    MeanSquare,
    RootOfMean,
    Rms,
    /// `sqrt(sum(w x^2) / (sum(w) - 1))`
    RmsLessOne,
    /// `RmsLessOne` for weights of any scale: the divisor is that of `Variance`.
    UnbiasedRms,
    /// The sample variance. Weights tell reliability, so their scale does not matter.
    Variance,
    Deviation,
    /// How many values are present, and have a weight that is not zero.
    Count,
    /// The greatest value less the least.
    Range,
    /// Exact quantiles, which no running state gives.
    Quantiles,
    /// That of the least-squares line against a second field.
    Slope,
    /// Two results: that slope and the intercept.
    Line,
    /// Three results: that slope, its standard error and its p-value.
    TestedSlope,
    Covariance,
    Correlation,
}

impl Statistic {
    pub fn accumulator(self) -> Accumulator {
        match self {
            Self::Mean | Self::Total | Self::SquareOfMean | Self::RootOfMean => Accumulator::Sum,
            Self::MeanAbs | Self::TotalAbs => Accumulator::SumOfMagnitudes,
            Self::MeanSquare | Self::Rms | Self::RmsLessOne => Accumulator::SumOfSquares,
            Self::Min => Accumulator::Least,
            Self::Max | Self::Count => Accumulator::Greatest,
            Self::Range => Accumulator::Extremes,
            Self::Slope | Self::Line | Self::TestedSlope | Self::Covariance | Self::Correlation => {
                Accumulator::Pairs
            }
            Self::Quantiles => unreachable!("quantiles have no running state"),
            Self::MinAbs => Accumulator::LeastMagnitude,
            Self::MaxAbs => Accumulator::GreatestMagnitude,
            Self::UnbiasedRms | Self::Variance | Self::Deviation => Accumulator::Moments,
        }
    }

    pub fn is_extreme(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::MinAbs | Self::MaxAbs)
    }

    pub fn is_total(self) -> bool {
        matches!(self, Self::Total | Self::TotalAbs)
    }

    /// Whether a weight only tells if its value counts.
    pub fn ignores_weights(self) -> bool {
        self.is_extreme() || matches!(self, Self::Count | Self::Range)
    }

    pub fn is_of_pairs(self) -> bool {
        !self.of_pairs().is_empty()
    }

    /// How each result follows from the state, for a statistic of two fields.
    pub fn of_pairs(self) -> &'static [fn(&PairMoments) -> f64] {
        match self {
            Self::Slope => &[PairMoments::slope],
            Self::Line => &[PairMoments::slope, PairMoments::intercept],
            Self::TestedSlope => &[PairMoments::slope, PairMoments::error, PairMoments::p_value],
            Self::Covariance => &[PairMoments::covariance],
            Self::Correlation => &[PairMoments::correlation],
            _ => &[],
        }
    }

    /// Turns states into results, with `gap` where there is none. Unless `normalise`, sums are not
    /// divided by their weights.
    pub fn finish(self, states: &[f64], normalise: bool, gap: f64, results: &mut [f64]) {
        let outputs = results.len();
        let (values, weights) = (&states[..outputs], &states[outputs..2 * outputs]);
        let divides = normalise && !self.is_extreme() && !self.is_total();
        if self == Self::Count {
            results.iter_mut().zip(weights).for_each(|(result, count)| *result = count.abs());
        } else if self == Self::Range {
            for (output, result) in results.iter_mut().enumerate() {
                *result = if weights[output] > 0.0 {
                    states[2 * outputs + output] - values[output]
                } else {
                    gap
                };
            }
        } else if self.accumulator() == Accumulator::Moments {
            let (squares, squared_weights) = states[2 * outputs..].split_at(outputs);
            let (squared_weights, results) = (&squared_weights[..outputs], &mut *results);
            vectorised(
                #[inline(always)]
                move || {
                    for output in 0..outputs {
                        let pairs = weights[output] * weights[output] - squared_weights[output];
                        let mean = if self == Self::UnbiasedRms { values[output] } else { 0.0 };
                        // Rounding can leave the squares of equal values just below zero.
                        let about_mean = if squares[output] < 0.0 { 0.0 } else { squares[output] };
                        let squares = about_mean + weights[output] * mean * mean;
                        let result = squares * weights[output] / pairs;
                        results[output] = if pairs > 0.0 { result } else { gap };
                    }
                },
            );
        } else {
            let less = if self == Self::RmsLessOne { 1.0 } else { 0.0 };
            let results = &mut *results;
            vectorised(
                #[inline(always)]
                move || {
                    for ((result, value), weight) in results.iter_mut().zip(values).zip(weights) {
                        let divisor = if divides { weight - less } else { 1.0 };
                        let empty = (weight.to_bits() == (-0.0f64).to_bits()) | (divisor == 0.0);
                        *result = if empty { gap } else { value / divisor };
                    }
                },
            );
        }
        match self {
            Self::SquareOfMean => apply(results, gap, |mean| mean * mean),
            Self::RootOfMean
            | Self::Rms
            | Self::RmsLessOne
            | Self::UnbiasedRms
            | Self::Deviation => apply(results, gap, f64::sqrt),
            _ => {}
        }
    }
}

/// Takes each result but the gaps through a last step.
fn apply(results: &mut [f64], gap: f64, step: impl Fn(f64) -> f64) {
    translate_in_place(
        results,
        #[inline(always)]
        move |result| (if result == gap { gap } else { step(result) }, 0),
    );
}
