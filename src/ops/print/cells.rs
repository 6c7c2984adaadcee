//! A field's elements one by one in row-major order, read a block at a time.

use anyhow::Result;

use super::format::Argument;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Number, TypeId, Values, Work};
use crate::plan::{BLOCK_BYTES, Tiling};
use crate::resources::{budget, check_cancelled};
use crate::with_element;

/// The most that a block grows to so that no stored chunk is decoded twice.
const MAX_BLOCK_BYTES: usize = 48 << 20;

/// One printed value. Two are equal if their bits are, which is how NCO finds fill values.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
    Char(u8),
    /// A string, or a row of characters.
    Text(&'a [u8]),
    User(TypeId, &'a [u8]),
}

macro_rules! cells_from {
    ($($variant:ident: $($rust:ty),*;)*) => {$($(
        impl From<$rust> for Cell<'_> {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}
cells_from!(Signed: i8, i16, i32, i64; Unsigned: u8, u16, u32, u64; Single: f32; Double: f64;);

impl<'a> Cell<'a> {
    /// The element at `index` of values in native order.
    pub fn at(values: &'a Values, index: usize) -> Self {
        with_element!(values.ty(), T => values.as_slice::<T>()[index].into(), else match values.ty() {
            DataType::Char => Self::Char(values.bytes()[index]),
            DataType::User(id) => Self::User(id, &values.items()[index]),
            _ => Self::Text(&values.items()[index]),
        })
    }

    pub fn all(values: &'a Values) -> impl Iterator<Item = Self> {
        (0..values.len()).map(|index| Self::at(values, index))
    }

    /// An attribute's values, with characters taken as one text.
    pub fn of_attribute(values: &'a Values) -> Vec<Self> {
        match values.ty() {
            DataType::Char => vec![Self::Text(values.bytes())],
            _ => Self::all(values).collect(),
        }
    }

    pub fn number(self) -> Option<Number> {
        match self {
            Self::Signed(value) => Some(Number::Int(value.into())),
            Self::Unsigned(value) => Some(Number::Int(value.into())),
            Self::Single(value) => Some(Number::Float(value.into())),
            Self::Double(value) => Some(Number::Float(value)),
            _ => None,
        }
    }

    pub fn argument(self) -> Argument<'a> {
        match self {
            Self::Signed(value) => Argument::Signed(value),
            Self::Unsigned(value) => Argument::Unsigned(value),
            Self::Single(value) => Argument::Float(value.into()),
            Self::Double(value) => Argument::Float(value),
            Self::Char(value) => Argument::Char(value),
            Self::Text(text) | Self::User(_, text) => Argument::Text(text),
        }
    }
}

impl PartialEq for Cell<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self.argument(), other.argument()) {
            (Argument::Float(ours), Argument::Float(theirs)) => ours.to_bits() == theirs.to_bits(),
            (ours, theirs) => ours == theirs,
        }
    }
}

/// A field with the blocks in which it is read.
pub struct PrintedField {
    field: FieldRef,
    blocks: Tiling,
}

impl PrintedField {
    pub fn new(field: FieldRef) -> Self {
        Self { blocks: blocks_in_order(&*field, budget().target()), field }
    }

    pub fn elements(&self) -> usize {
        self.field.elements()
    }

    pub fn cost(&self, per_element: Effort, work: &mut Work) {
        for block in 0..self.blocks.count() {
            self.field.cost(&self.blocks.region(block), work);
        }
        work.add(per_element, self.elements());
        work.hold(self.blocks.box_elements() * self.field.ty().nominal_size());
    }

    /// Visits every element.
    pub fn each(&self, mut visit: impl FnMut(Cell) -> Result<()>) -> Result<()> {
        (0..self.blocks.count()).try_for_each(|block| {
            check_cancelled()?;
            let values = self.field.read(&self.blocks.region(block))?.into_native();
            with_element!(values.ty(),
                T => values.as_slice::<T>().iter().try_for_each(|&value| visit(value.into())),
                else Cell::all(&values).try_for_each(&mut visit))
        })
    }

    /// The shape that [`PrintedField::each_item`] walks: characters lose their last axis.
    pub fn item_shape(&self) -> &[usize] {
        match (self.field.ty(), self.field.shape()) {
            (DataType::Char, [outer @ .., _]) => outer,
            (_, shape) => shape,
        }
    }

    /// Visits every element, or every row of characters as one text. Each comes with the number
    /// of axes that have just started over, which is `None` for the first.
    pub fn each_item(
        &self,
        mut visit: impl FnMut(Cell, Option<usize>) -> Result<()>,
    ) -> Result<()> {
        let shape = self.item_shape();
        let row_len = self.field.shape().last().copied().unwrap_or(1);
        let mut position = vec![0; shape.len()];
        let mut restarted = None;
        let mut row = Vec::new();
        self.each(|cell| {
            match cell {
                Cell::Char(letter) => {
                    row.push(letter);
                    if row.len() < row_len {
                        return Ok(());
                    }
                    visit(Cell::Text(&row), restarted)?;
                    row.clear();
                }
                _ => visit(cell, restarted)?,
            }
            restarted = Some(advance(&mut position, shape));
            Ok(())
        })
    }
}

/// Steps to the next position in row-major order, and counts the axes that start over.
pub fn advance(position: &mut [usize], shape: &[usize]) -> usize {
    let mut restarted = 0;
    for (index, &len) in position.iter_mut().zip(shape).rev() {
        *index += 1;
        if *index < len {
            break;
        }
        *index = 0;
        restarted += 1;
    }
    restarted
}

/// Blocks that follow each other in row-major order, and hold whole chunks where memory allows.
fn blocks_in_order(field: &dyn Field, memory: usize) -> Tiling {
    let (shape, size) = (field.shape(), field.ty().nominal_size());
    let mut cuts = field.grain();
    let chunked = cuts.iter().zip(shape).position(|(cut, &len)| cut.size > 1 && len > 1);
    for axis in chunked.map_or(shape.len(), |axis| axis + 1)..shape.len() {
        cuts[axis] = Cut::every(shape[axis].max(1));
    }
    let grid = Tiling::blocks(shape, cuts, BLOCK_BYTES / size);
    let most = (memory / 8).clamp(BLOCK_BYTES, MAX_BLOCK_BYTES) / size;
    match grid.box_elements() <= most {
        true => grid,
        false => Tiling::blocks(shape, vec![Cut::ANYWHERE; shape.len()], most),
    }
}
