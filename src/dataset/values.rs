//! A flat run of elements of one type: an attribute's value, or a block of a variable.

use std::fmt;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::buffer::Buffer;
use super::strided::{self, StridedLayout};
use super::{DataType, Element, Number, Region};
use crate::simd::vectorised;
use crate::with_element;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// Reverses, in place, the bytes of each element of `size` bytes.
    pub fn swap(bytes: &mut [u8], size: usize) {
        macro_rules! swap_as {
            ($word:ty) => {
                vectorised(
                    #[inline(always)]
                    || {
                        for word in bytes.as_chunks_mut().0 {
                            *word = <$word>::from_ne_bytes(*word).swap_bytes().to_ne_bytes();
                        }
                    },
                )
            };
        }
        match size {
            2 => swap_as!(u16),
            4 => swap_as!(u32),
            8 => swap_as!(u64),
            _ => {}
        }
    }
}

/// Blocks stay in their file's byte order, so that a copy never swaps and a kernel swaps as it
/// loads. Attributes are always in native order.
#[derive(Clone)]
pub struct Values {
    ty: DataType,
    order: ByteOrder,
    data: Data,
}

#[derive(Clone)]
enum Data {
    Fixed(Buffer),
    /// Strings without their terminator, and user types as `io` serialises them.
    Ragged(Vec<Vec<u8>>),
}

impl Values {
    /// `len` elements with arbitrary contents, for the caller to overwrite.
    pub fn unfilled(ty: DataType, len: usize) -> Self {
        let data = match ty.size() {
            Some(size) => Data::Fixed(Buffer::unfilled(len * size)),
            None => Data::Ragged(vec![Vec::new(); len]),
        };
        Self { ty, order: ByteOrder::NATIVE, data }
    }

    /// Elements of a fixed-size type from their bytes.
    pub fn from_bytes(ty: DataType, order: ByteOrder, bytes: &[u8]) -> Self {
        let mut buffer = Buffer::unfilled(bytes.len());
        buffer.bytes_mut().copy_from_slice(bytes);
        Self { ty, order, data: Data::Fixed(buffer) }
    }

    pub fn from_slice<T: Element>(elements: &[T]) -> Self {
        Self::from_bytes(T::TYPE, ByteOrder::NATIVE, bytemuck::cast_slice(elements))
    }

    /// Elements of a string or user type.
    pub fn from_items(ty: DataType, items: Vec<Vec<u8>>) -> Self {
        Self { ty, order: ByteOrder::NATIVE, data: Data::Ragged(items) }
    }

    /// `None` unless `ty` can hold every number.
    pub fn from_numbers(ty: DataType, numbers: &[Number]) -> Option<Self> {
        with_element!(ty, T => {
            let elements: Option<Vec<T>> = numbers.iter().map(|&n| T::from_number(n)).collect();
            elements.map(|elements| Self::from_slice(&elements))
        }, else None)
    }

    /// An array of characters.
    pub fn text(text: &str) -> Self {
        Self::from_bytes(DataType::Char, ByteOrder::NATIVE, text.as_bytes())
    }

    pub fn ty(&self) -> DataType {
        self.ty
    }

    pub fn len(&self) -> usize {
        match &self.data {
            Data::Fixed(buffer) => buffer.bytes().len() / self.ty.nominal_size(),
            Data::Ragged(items) => items.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn order(&self) -> ByteOrder {
        self.order
    }

    /// Declares what order the bytes are in, without touching them.
    pub fn assume_order(mut self, order: ByteOrder) -> Self {
        self.order = order;
        self
    }

    /// Declares the bytes to be of another type of the same size.
    pub fn assume_type(mut self, ty: DataType) -> Self {
        assert_eq!(self.ty.size(), ty.size());
        self.ty = ty;
        self
    }

    pub fn into_order(mut self, order: ByteOrder) -> Self {
        if self.order != order {
            let size = self.ty.nominal_size();
            ByteOrder::swap(self.bytes_mut(), size);
        }
        self.assume_order(order)
    }

    pub fn into_native(self) -> Self {
        self.into_order(ByteOrder::NATIVE)
    }

    /// The elements of a fixed-size type; empty for the others.
    pub fn bytes(&self) -> &[u8] {
        match &self.data {
            Data::Fixed(buffer) => buffer.bytes(),
            Data::Ragged(_) => &[],
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.data {
            Data::Fixed(buffer) => buffer.bytes_mut(),
            Data::Ragged(_) => &mut [],
        }
    }

    /// The elements of a string or user type; empty for the others.
    pub fn items(&self) -> &[Vec<u8>] {
        match &self.data {
            Data::Fixed(_) => &[],
            Data::Ragged(items) => items,
        }
    }

    /// Panics unless the elements are of type `T` and in native order.
    pub fn as_slice<T: Element>(&self) -> &[T] {
        assert_eq!((self.ty, self.order), (T::TYPE, ByteOrder::NATIVE));
        self.words()
    }

    /// Panics unless the elements are of type `T` and in native order.
    pub fn as_mut_slice<T: Element>(&mut self) -> &mut [T] {
        assert_eq!((self.ty, self.order), (T::TYPE, ByteOrder::NATIVE));
        self.words_mut()
    }

    /// The bytes as words of any type, in whatever order they are.
    pub fn words<W: Pod>(&self) -> &[W] {
        bytemuck::cast_slice(self.bytes())
    }

    pub fn words_mut<W: Pod>(&mut self) -> &mut [W] {
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    /// `None` past the end, and for types that are not numeric.
    pub fn number(&self, index: usize) -> Option<Number> {
        with_element!(self.ty, T => {
            let mut element = *self.words::<T>().get(index)?;
            if self.order != ByteOrder::NATIVE {
                bytemuck::bytes_of_mut(&mut element).reverse();
            }
            Some(element.to_number())
        }, else None)
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        (0..).map_while(|index| self.number(index))
    }

    /// The stored numbers, not decoded; empty for types that are not numeric.
    pub fn to_f64(&self) -> Vec<f64> {
        let native = self.clone().into_native();
        with_element!(self.ty, T => {
            native.words::<T>().iter().map(|element| element.to_number().to_f64()).collect()
        }, else Vec::new())
    }

    /// Characters without trailing NULs, or strings joined by spaces.
    pub fn as_text(&self) -> Option<String> {
        let text = match self.ty {
            DataType::Char => String::from_utf8_lossy(self.bytes()).into_owned(),
            DataType::String => String::from_utf8_lossy(&self.items().join(&b' ')).into_owned(),
            _ => return None,
        };
        Some(text.trim_end_matches('\0').to_owned())
    }

    /// The first element, `len` times.
    pub fn repeated(&self, len: usize) -> Self {
        self.gather(&[len], &StridedLayout { offset: 0, strides: [0].into_iter().collect() })
    }

    /// A dense array of `shape`, whose elements lie in `self` as `from` says.
    pub fn gather(&self, shape: &[usize], from: &StridedLayout) -> Self {
        let mut dense = Self::unfilled(self.ty, shape.iter().product()).assume_order(self.order);
        dense.copy_from(&StridedLayout::dense(shape), self, from, shape);
        dense
    }

    /// A region of `self`, seen as an array of `shape`.
    pub fn slice(&self, shape: &[usize], region: &Region) -> Self {
        self.gather(&region.shape(), &StridedLayout::of_region(shape, region))
    }

    /// Overwrites a region of `self`, seen as an array of `shape`, with the dense `block`.
    pub fn paste(&mut self, shape: &[usize], region: &Region, block: Self) {
        let (block, extent) = (block.into_order(self.order), region.shape());
        self.copy_from(
            &StridedLayout::of_region(shape, region),
            &block,
            &StridedLayout::dense(&extent),
            &extent,
        );
    }

    /// For each of `starts` and each of `moves`, which both give a place here and one in `source`,
    /// copies the element at their sum. Both sides have the same type and byte order.
    pub fn scatter(&mut self, source: &Self, starts: &[(usize, usize)], moves: &[(usize, usize)]) {
        fn copy<T: Clone>(
            to: &mut [T],
            from: &[T],
            starts: &[(usize, usize)],
            moves: &[(usize, usize)],
        ) {
            for &(here, there) in starts {
                let (to, from) = (&mut to[here..], &from[there..]);
                moves.iter().for_each(|&(here, there)| to[here] = from[there].clone());
            }
        }
        assert_eq!((self.ty, self.order), (source.ty, source.order));
        match (self.ty.size(), &mut self.data) {
            (_, Data::Ragged(items)) => copy(items, source.items(), starts, moves),
            (Some(1), _) => copy::<u8>(self.words_mut(), source.words(), starts, moves),
            (Some(2), _) => copy::<u16>(self.words_mut(), source.words(), starts, moves),
            (Some(4), _) => copy::<u32>(self.words_mut(), source.words(), starts, moves),
            _ => copy::<u64>(self.words_mut(), source.words(), starts, moves),
        }
    }

    /// Copies an array of `shape` between layouts. Both sides have the same type and byte order.
    pub fn copy_from(
        &mut self,
        to: &StridedLayout,
        source: &Self,
        from: &StridedLayout,
        shape: &[usize],
    ) {
        assert_eq!((self.ty, self.order), (source.ty, source.order));
        let size = self.ty.nominal_size();
        match &mut self.data {
            Data::Ragged(items) => strided::copy(shape, source.items(), from, items, to),
            Data::Fixed(buffer) => {
                strided::copy_bytes(size, shape, source.bytes(), from, buffer.bytes_mut(), to)
            }
        }
    }
}

impl Serialize for Values {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.ty, self.order, self.bytes(), self.items()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (ty, order, bytes, items) = <(DataType, _, Vec<u8>, _)>::deserialize(deserializer)?;
        Ok(match ty.size() {
            Some(_) => Self::from_bytes(ty, order, &bytes),
            None => Self::from_items(ty, items),
        })
    }
}

/// Equal types and bits, in whichever byte order.
impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        if self.order != other.order {
            return *self == other.clone().into_order(self.order);
        }
        self.ty == other.ty && self.bytes() == other.bytes() && self.items() == other.items()
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_text(), self.ty) {
            (Some(text), ty) => write!(f, "{ty} {text:?}"),
            (None, DataType::User(id)) => write!(f, "user type {id} {:?}", self.items()),
            (None, ty) => write!(f, "{ty} {:?}", self.to_f64()),
        }
    }
}
