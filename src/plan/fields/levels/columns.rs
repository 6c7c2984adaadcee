//! Reads a piece of columns and interpolates it, a strip at a time.

use std::ops::Range;

use anyhow::Result;

use super::{Extrapolation, LevelChange, LevelPositions, OnLevels};
use crate::cf::ValueKind;
use crate::dataset::{DataType, Field, FieldRef, Number, Region, Span, Values};
use crate::kernel::levels::{Brackets, LevelTable, STRIP, is_same_level, known_range, log_ratio};
use crate::plan::fields::Real;
use crate::plan::fields::blend::between;
use crate::simd::vectorised;

/// What is read for a piece. Those that its levels do not need are empty.
struct PieceInputs {
    /// The old levels that `values` has.
    band: Span,
    values: Values,
    /// The surface or the position of each cell, for the old levels and for the new.
    from: Values,
    to: Values,
    floors: Values,
    lengths: Values,
    /// The elements from one level of a column to the next.
    stride: usize,
}

/// Where each column of a strip begins, in an array with any number of levels.
struct StripLayout {
    columns: Range<usize>,
    stride: usize,
}

impl StripLayout {
    fn starts(&self, levels: usize) -> Vec<usize> {
        let (mut outer, mut inner) =
            (self.columns.start / self.stride, self.columns.start % self.stride);
        let next = |_| {
            let start = outer * levels * self.stride + inner;
            inner += 1;
            if inner == self.stride {
                (outer, inner) = (outer + 1, 0);
            }
            start
        };
        self.columns.clone().map(next).collect()
    }

    /// The strip's part of an array with one value a column, unless that is empty.
    fn of<'a>(&self, values: &'a Values) -> Option<&'a [f64]> {
        values.as_slice().get(self.columns.clone())
    }
}

impl OnLevels {
    /// The new `levels` of the `columns`.
    pub(super) fn compute(&self, columns: &Region, levels: Span) -> Result<Values> {
        let inputs = self.read_inputs(columns, levels)?;
        let mut results = Values::unfilled(self.ty(), columns.elements() * levels.len);
        match self.ty() {
            DataType::Float => self.fill::<f32>(&inputs, levels, results.as_mut_slice()),
            _ => self.fill::<f64>(&inputs, levels, results.as_mut_slice()),
        }
        Ok(results)
    }

    fn read_inputs(&self, columns: &Region, levels: Span) -> Result<PieceInputs> {
        let LevelChange { axis, from, to, floor, lengths, disorder, .. } = &self.change;
        let read = |field: Option<&FieldRef>, levels: Span| match field {
            Some(field) => field.read(&columns.with(*axis, levels)).map(Values::into_native),
            None => Ok(Values::unfilled(DataType::Double, 0)),
        };
        let one = Span::new(0, 1);
        let positions = |positions: &LevelPositions, levels: Span| {
            let is_of_cells = matches!(positions, LevelPositions::Cells(_));
            read(positions.field(), if is_of_cells { levels } else { one })
        };
        let (mut old, new) =
            (positions(from, Span::new(0, self.old_levels()))?, positions(to, levels)?);
        if let Some(formula) = &self.formula {
            for surface in old.as_mut_slice::<f64>() {
                if !formula.is_ordered_over(*surface) && !surface.is_nan() {
                    disorder.raise();
                    *surface = f64::NAN;
                }
            }
        }
        let surfaces = [(from, &old), (to, &new)].map(|(positions, values)| match positions {
            LevelPositions::Following { .. } => known_range(values.as_slice()),
            _ => [0.0; 2],
        });
        let band = self.band(levels, surfaces);
        Ok(PieceInputs {
            band,
            values: read(Some(&self.values.field), band)?,
            from: old,
            to: new,
            floors: read(floor.as_ref(), one)?,
            lengths: read(lengths.as_ref(), one)?,
            stride: columns.shape()[axis + 1..].iter().product(),
        })
    }

    fn fill<V: Real>(&self, inputs: &PieceInputs, levels: Span, results: &mut [V]) {
        let (change, stride, count) = (&self.change, inputs.stride, results.len() / levels.len);
        let is_uniform =
            change.from.field().or(change.to.field()).is_none() && inputs.lengths.is_empty();
        let (mut brackets, mut table) = (Brackets::default(), LevelTable::default());
        let (mut targets, mut ends, mut blended) = ([0.0; STRIP], [[0.0; STRIP]; 2], [0.0; STRIP]);
        for first in (0..count).step_by(STRIP) {
            let strip = StripLayout { columns: first..count.min(first + STRIP), stride };
            let (sources, places) = (strip.starts(inputs.band.len), strip.starts(levels.len));
            let (width, lengths) = (places.len(), strip.of(&inputs.lengths));
            let surfaces = strip.of(&inputs.from).unwrap_or(&[0.0; STRIP][..width]);
            if self.formula.is_none() {
                self.tabulate(inputs, &sources, lengths, &mut table);
            }
            let (floors, range) =
                (self.floors(inputs, &strip, surfaces, &table), known_range(surfaces));
            for (at, level) in levels.indices().enumerate() {
                let targets = &mut targets[..width];
                let reach = self.aim(inputs, &strip, level, (&places, at), targets);
                // Where all columns have the same levels, one stands for them.
                let distinct = if is_uniform { 1 } else { width };
                match &self.formula {
                    Some(formula) => {
                        let surfaces = &surfaces[..distinct];
                        formula.locate(surfaces, lengths, targets, [range, reach], &mut brackets);
                    }
                    None => table.locate(targets, &mut brackets),
                }
                brackets.weigh(&targets[..distinct], change.scale);
                if is_uniform {
                    brackets.repeat_first();
                }
                for (ends, levels) in ends.iter_mut().zip(&brackets.levels) {
                    self.gather::<V>(inputs, &sources, levels, ends);
                }
                self.blend(&brackets, &ends, targets, &mut blended[..width]);
                for ((value, &floor), &target) in blended.iter_mut().zip(&floors).zip(&*targets) {
                    let is_above = (target <= floor) | is_same_level(target, floor);
                    *value = if is_above { *value } else { f64::NAN };
                }
                for (place, &value) in places.iter().zip(&blended) {
                    results[place + at * stride] = V::from_f64(value);
                }
            }
        }
    }

    fn tabulate(
        &self,
        inputs: &PieceInputs,
        starts: &[usize],
        lengths: Option<&[f64]>,
        table: &mut LevelTable,
    ) {
        let (cells, all) = (inputs.from.as_slice::<f64>(), inputs.band.len);
        table.clear();
        for (column, &start) in starts.iter().enumerate() {
            let len = lengths.map_or(all, |lengths| (lengths[column] as usize).min(all));
            let positions = (0..len).map(|level| cells[start + level * inputs.stride]);
            self.change.disorder.raise_if(!table.push(positions));
        }
    }

    /// The lowest position with a value in each column; empty if there is no such limit. Where no
    /// floor is given, a column that ends early has met one, and nothing is carried into it.
    fn floors(
        &self,
        inputs: &PieceInputs,
        strip: &StripLayout,
        surfaces: &[f64],
        table: &LevelTable,
    ) -> Vec<f64> {
        let all = self.old_levels();
        match (strip.of(&inputs.floors), &self.formula, strip.of(&inputs.lengths)) {
            (Some(floors), ..) => floors.to_vec(),
            (None, Some(_), None) => Vec::new(),
            (None, Some(formula), Some(lengths)) => {
                let end = |(&len, &surface): (&f64, &f64)| match len as usize {
                    len if len < all => formula.position(len.saturating_sub(1), surface),
                    _ => f64::INFINITY,
                };
                lengths.iter().zip(surfaces).map(end).collect()
            }
            (None, None, _) => (0..strip.columns.len())
                .map(|column| table.early_end(column, all).unwrap_or(f64::INFINITY))
                .collect(),
        }
    }

    /// Fills in the positions of a new `level`, which is the piece's level `at`, and gives their range.
    fn aim(
        &self,
        inputs: &PieceInputs,
        strip: &StripLayout,
        level: usize,
        (starts, at): (&[usize], usize),
        targets: &mut [f64],
    ) -> [f64; 2] {
        let read = inputs.to.as_slice::<f64>();
        match &self.change.to {
            LevelPositions::Fixed(positions) => {
                targets.fill(positions[level]);
                return [positions[level]; 2];
            }
            LevelPositions::Following { a, b, .. } => {
                let (a, b, surfaces) = (a[level], b[level], &read[strip.columns.clone()]);
                targets.iter_mut().zip(surfaces).for_each(|(it, surface)| *it = a + b * surface);
            }
            LevelPositions::Cells(_) => {
                let cells = starts.iter().map(|start| read[start + at * inputs.stride]);
                targets.iter_mut().zip(cells).for_each(|(it, cell)| *it = cell);
            }
        }
        known_range(targets)
    }

    /// The value of each column at its own level, with NaN for a gap.
    fn gather<V: Real>(
        &self,
        inputs: &PieceInputs,
        starts: &[usize],
        levels: &[u32],
        ends: &mut [f64],
    ) {
        let (values, band, stride) = (inputs.values.as_slice::<V>(), inputs.band, inputs.stride);
        let mut picked = [V::from_f64(0.0); STRIP];
        for ((value, start), &level) in picked.iter_mut().zip(starts).zip(levels) {
            // Only a column without positions, whose values are not used, points outside the band.
            let level = (level as usize).wrapping_sub(band.start).min(band.len - 1);
            *value = values[start + level * stride];
        }
        let (test, mut skipped) = (self.values.gaps.test::<V>(), false);
        vectorised(
            #[inline(always)]
            || {
                for (end, &value) in ends.iter_mut().zip(&picked[..starts.len()]) {
                    let (is_missing, is_undeclared) = test(value);
                    skipped |= is_undeclared;
                    *end = if is_missing { f64::NAN } else { value.to_f64() };
                }
            },
        );
        self.values.gaps.report(skipped);
    }

    fn blend(
        &self,
        brackets: &Brackets,
        ends: &[[f64; STRIP]; 2],
        targets: &[f64],
        results: &mut [f64],
    ) {
        let (change, mut is_beyond) = (&self.change, false);
        let columns = || brackets.weights.iter().zip(ends[0].iter().zip(&ends[1]));
        vectorised(
            #[inline(always)]
            || {
                for (result, (&weight, (&upper, &lower))) in results.iter_mut().zip(columns()) {
                    // On a level, a gap at the next one does not matter.
                    let value =
                        if weight == 1.0 { lower } else { upper + weight * (lower - upper) };
                    *result = if weight == 0.0 { upper } else { value };
                    is_beyond |= (weight - 0.5).abs() >= 0.5;
                }
            },
        );
        if change.kind != ValueKind::Plain {
            for (result, (&weight, (&upper, &lower))) in results.iter_mut().zip(columns()) {
                if 0.0 < weight && weight < 1.0 {
                    *result = of_kind(change.kind, weight, upper, lower);
                }
            }
        }
        if !is_beyond {
            return;
        }
        for (column, (result, &target)) in results.iter_mut().zip(targets).enumerate() {
            let (side, method) = match brackets.weights[column] {
                weight if weight < 0.0 => (0, change.above),
                weight if weight > 1.0 => (1, change.below),
                _ => continue,
            };
            let (end, position) = (ends[side][column], brackets.positions[side][column]);
            *result = match method {
                Extrapolation::Linear if change.kind == ValueKind::Plain => *result,
                Extrapolation::Linear | Extrapolation::Nearest => end,
                Extrapolation::Zero if !end.is_nan() => 0.0,
                Extrapolation::Gradient(rate) => end + rate * (target - position),
                Extrapolation::LogGradient(rate) if target > 0.0 && position > 0.0 => {
                    end + rate * log_ratio(target, position)
                }
                Extrapolation::Missing | Extrapolation::Zero | Extrapolation::LogGradient(_) => {
                    f64::NAN
                }
            };
        }
    }
}

/// Between two values that are no plain numbers. Codes are those of the nearer level.
fn of_kind(kind: ValueKind, weight: f64, upper: f64, lower: f64) -> f64 {
    if upper.is_nan() || lower.is_nan() {
        return f64::NAN;
    }
    let kind = if kind.is_coded() { ValueKind::Category } else { kind };
    between(kind, [1.0 - weight, weight], Number::Float(upper), Number::Float(lower))
        .map_or(f64::NAN, Number::to_f64)
}
