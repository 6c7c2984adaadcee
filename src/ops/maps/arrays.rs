//! Reads the long arrays of grid and map files, a block at a time and on every thread.

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};

use crate::cf::{MissingRule, Source};
use crate::dataset::{ByteOrder, DataType, Element, FieldRef, Region, Span, VarId};
use crate::ops::selection::Selection;
use crate::resources::{check_cancelled, parallel_map};

/// Few enough elements to stay in a core's cache.
const BLOCK_ELEMENTS: usize = 1 << 15;
/// Anything larger is a fill value.
const MAX_MAGNITUDE: f64 = 1e30;

/// A numeric variable whose first dimension is long.
pub struct LongArray<'a> {
    file: &'a Selection,
    pub var: VarId,
    field: FieldRef,
}

impl<'a> LongArray<'a> {
    pub fn find(file: &'a Selection, name: &str) -> Result<Option<Self>> {
        let Some(var) = file.view().at_root(name) else { return Ok(None) };
        let field = file.field(var)?;
        ensure!(
            field.ty().is_numeric() && !field.shape().is_empty(),
            "{name} is not an array of numbers"
        );
        Ok(Some(Self { file, var, field }))
    }

    pub fn named(file: &'a Selection, name: &str) -> Result<Self> {
        Self::find(file, name)?.with_context(|| format!("it lacks the variable {name}"))
    }

    pub fn name(&self) -> String {
        self.file.view().label(self.var)
    }

    pub fn shape(&self) -> &[usize] {
        self.field.shape()
    }

    pub fn len(&self) -> usize {
        self.shape()[0]
    }

    /// The elements at each index of the first dimension.
    pub fn width(&self) -> usize {
        self.shape()[1..].iter().product()
    }

    /// Fails unless it has one value for each of `count` things.
    pub fn ensure_one_each(&self, count: usize, things: &str) -> Result<()> {
        let elements = self.field.elements();
        ensure!(
            elements == count && self.len() == count,
            "{} has {elements} values for {count} {things}",
            self.name()
        );
        Ok(())
    }

    /// How many indices of the first dimension to read at once.
    pub fn step(&self) -> usize {
        (BLOCK_ELEMENTS / self.width().max(1)).max(1).next_multiple_of(self.field.grain()[0].size)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (len, step) = (self.len(), self.step());
        (0..len).step_by(step).map(move |start| start..len.min(start + step))
    }

    fn region(&self, indices: Span) -> Region {
        Region::whole(self.shape()).with(0, indices)
    }

    /// Reads values of the stored type.
    fn copy<T: Element>(&self, indices: Span, values: &mut [T]) -> Result<()> {
        let bytes = bytemuck::cast_slice_mut(values);
        if self.field.read_into(&self.region(indices), bytes)? != ByteOrder::NATIVE {
            ByteOrder::swap(bytes, size_of::<T>());
        }
        Ok(())
    }

    /// Unpacked, and NaN where missing.
    pub fn read_into(&self, indices: impl Into<Span>, numbers: &mut [f64]) -> Result<()> {
        let indices = indices.into();
        check_cancelled()?;
        let encoding = self.file.view().encoding(self.var, MissingRule::Markers);
        if self.field.ty() != DataType::Double || encoding.packing.is_some() {
            numbers.copy_from_slice(&encoding.numbers(self.field.read(&self.region(indices))?));
            return Ok(());
        }
        self.copy(indices, numbers)?;
        for marker in encoding.declared.iter().map(|marker| marker.to_f64()) {
            numbers.iter_mut().for_each(|it| *it = if *it == marker { f64::NAN } else { *it });
        }
        numbers
            .iter_mut()
            .for_each(|it| *it = if it.abs() < MAX_MAGNITUDE { *it } else { f64::NAN });
        Ok(())
    }

    pub fn read(&self, indices: impl Into<Span>) -> Result<Vec<f64>> {
        let indices = indices.into();
        let mut numbers = vec![0.0; indices.len * self.width()];
        self.read_into(indices, &mut numbers)?;
        Ok(numbers)
    }

    /// The same as integers, of which those that are missing or fractional are negative.
    pub fn read_integers(&self, indices: Range<usize>, integers: &mut [i32]) -> Result<()> {
        if self.field.ty() == DataType::Int {
            return self.copy(indices.into(), integers);
        }
        for (integer, number) in integers.iter_mut().zip(self.read(indices)?) {
            *integer = if f64::from(number as i32) == number { number as i32 } else { -1 };
        }
        Ok(())
    }

    /// An element for each of its own, which `fill` sets for a block of its first dimension.
    pub fn gather<T: Clone + Default + Send>(
        &self,
        fill: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let mut all = vec![T::default(); self.field.elements()];
        let blocks = self.blocks().zip(all.chunks_mut((self.step() * self.width()).max(1)));
        parallel_map(blocks, |(indices, block)| fill(indices, block))
            .into_iter()
            .collect::<Result<()>>()?;
        Ok(all)
    }

    pub fn read_all(&self) -> Result<Vec<f64>> {
        self.gather(|indices, numbers| self.read_into(indices, numbers))
    }

    /// Whether `test` holds of every block.
    pub fn all(&self, test: impl Fn(Range<usize>) -> Result<bool> + Sync) -> Result<bool> {
        // Most arrays that fail do so at once.
        let mut blocks = self.blocks();
        if !blocks.next().map_or(Ok(true), &test)? {
            return Ok(false);
        }
        parallel_map(blocks, test).into_iter().try_fold(true, |all, one| Ok(all & one?))
    }
}
