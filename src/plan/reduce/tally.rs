//! The means of kinds of variable that no sum gives: directions, longitudes, codes and flags.
//!
//! Their states vary in size, so one task takes all the inputs of a tile, and nothing is merged.

use anyhow::Result;
use smallvec::SmallVec;

use super::geometry::PlacedBlock;
use super::keys::IntegerKeys;
use crate::cf::ValueKind;
use crate::cf::angle::{Meridians, Resultant};
use crate::dataset::{Number, Values};
use crate::kernel::Statistic;
use crate::plan::Gaps;

/// Each code with its weight, in rising order.
#[derive(Clone, Default)]
struct CodeWeights(SmallVec<[(u64, f64); 2]>);

impl CodeWeights {
    fn add(&mut self, code: u64, weight: f64) {
        match self.0.binary_search_by_key(&code, |count| count.0) {
            Ok(at) => self.0[at].1 += weight,
            Err(at) => self.0.insert(at, (code, weight)),
        }
    }

    /// The lesser on a tie, which rounding of the weights must not break.
    fn most_frequent(&self) -> Option<u64> {
        let most = self.0.iter().map(|count| count.1).reduce(f64::max)?;
        self.0.iter().find(|count| count.1 >= most - most.abs() * 1e-12).map(|count| count.0)
    }
}

/// Whether a tally gives this statistic of this kind.
pub fn applies(kind: ValueKind, statistic: Statistic) -> bool {
    match kind {
        ValueKind::Plain | ValueKind::Date(_) => false,
        ValueKind::Direction { .. }
            if matches!(statistic, Statistic::Deviation | Statistic::Variance) =>
        {
            true
        }
        _ => statistic == Statistic::Mean,
    }
}

/// Bytes to budget for the state of one output.
pub const STATE_BYTES: usize = 56;

/// Passes each block of a tile's inputs, as doubles, to the function that it is given.
type BlockVisitor<'a> = &'a dyn Fn(&mut dyn FnMut(PlacedBlock)) -> Result<()>;

pub struct TalliedTile<'a> {
    pub outputs: usize,
    pub keys: Option<&'a IntegerKeys>,
    pub visit: BlockVisitor<'a>,
}

impl TalliedTile<'_> {
    pub fn results(&self, kind: ValueKind, statistic: Statistic) -> Result<(Values, Gaps)> {
        // Codes are 64-bit keys, or else whole numbers in doubles. Either way their order is kept.
        let code = |value: f64| match self.keys {
            Some(_) => value.to_bits(),
            None => (value as i64 as u64) ^ (1 << 63),
        };
        let value = |code: u64| match self.keys {
            Some(_) => f64::from_bits(code),
            None => (code ^ (1 << 63)) as i64 as f64,
        };
        let keys = self.keys;
        let results = match kind {
            ValueKind::Direction { turn } => {
                let add = |sum: &mut Resultant, angle, weight| sum.add(angle, weight, turn);
                self.fold(add, |sum| match statistic {
                    Statistic::Mean => sum.direction(turn),
                    Statistic::Deviation => sum.deviation(turn),
                    _ => sum.deviation(turn).map(|deviation| deviation * deviation),
                })?
            }
            ValueKind::Longitude { turn } => {
                let add = |all: &mut Meridians, longitude, weight| all.add(longitude, weight, turn);
                self.fold(add, |all| all.mean(turn))?
            }
            ValueKind::Category => {
                let add = |counts: &mut CodeWeights, value, weight| counts.add(code(value), weight);
                self.fold(add, |counts| counts.most_frequent().map(value))?
            }
            _ => {
                let bits = |value: f64| {
                    keys.map_or(value as i64 as u64, |keys| keys.bits(value.to_bits()))
                };
                let add =
                    |set: &mut Option<u64>, value, _| *set = Some(set.unwrap_or(0) | bits(value));
                let value =
                    |set: u64| keys.map_or(set as i64 as f64, |keys| f64::from_bits(keys.key(set)));
                self.fold(add, |set| set.map(value))?
            }
        };
        Ok(match keys {
            Some(keys) => {
                let key = |result: &Option<f64>| result.map_or(IntegerKeys::GAP, f64::to_bits);
                keys.decode(&results.iter().map(key).collect::<Vec<_>>())
            }
            None => {
                let results: Vec<f64> = results.iter().map(|it| it.unwrap_or(f64::NAN)).collect();
                (Values::from_slice(&results), Gaps::marked(Number::Float(f64::NAN)))
            }
        })
    }

    /// Adds each value that is present, and has weight, to the state of its output.
    fn fold<S: Clone + Default>(
        &self,
        add: impl Fn(&mut S, f64, f64),
        finish: impl Fn(&S) -> Option<f64>,
    ) -> Result<Vec<Option<f64>>> {
        let mut states = vec![S::default(); self.outputs];
        let is_keyed = self.keys.is_some();
        (self.visit)(&mut |block| {
            block.for_each(|value, weight, output| {
                let is_gap =
                    if is_keyed { value.to_bits() == IntegerKeys::GAP } else { value.is_nan() };
                if !is_gap && weight.abs() > 0.0 {
                    add(&mut states[output], value, weight);
                }
            })
        })?;
        Ok(states.iter().map(finish).collect())
    }
}
