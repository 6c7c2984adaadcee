//! Undoes the codecs that turn one array into another.

use anyhow::Result;

use super::description::ArrayDescription;
use super::element::{ZarrElement, widen_half};
use crate::dataset::strided::StridedLayout;
use crate::dataset::{ByteOrder, DataType, Number, Values};
use crate::io::buffer::ByteBuffer;
use crate::io::chunk::Recoding;
use crate::with_element;

/// Each type is that of the array before the step.
#[derive(Clone)]
pub enum ArrayStep {
    /// The axis of the array that each axis of the result is.
    Transpose(Vec<usize>),
    Delta(DataType),
    Cast(DataType),
    Scaled {
        ty: DataType,
        scale: f64,
        offset: f64,
    },
}

pub struct ArrayRecoding {
    stored: (ZarrElement, ByteOrder),
    /// Each with the shape before it.
    steps: Vec<(ArrayStep, Vec<usize>)>,
}

impl ArrayRecoding {
    pub fn of(description: &ArrayDescription) -> Self {
        let mut shape = description.chunks.clone();
        let steps = description.steps.iter().map(|step| {
            let before = shape.clone();
            if let ArrayStep::Transpose(order) = step {
                shape = order.iter().map(|&axis| before[axis]).collect();
            }
            (step.clone(), before)
        });
        Self { stored: description.stored.clone(), steps: steps.collect() }
    }

    pub fn is_needed(&self) -> bool {
        !self.steps.is_empty() || self.stored.0 == ZarrElement::Half
    }

    pub fn undo(&self, stored: Values) -> Values {
        self.steps.iter().rev().fold(stored, |values, (step, shape)| match *step {
            ArrayStep::Transpose(ref order) => {
                let stored: Vec<usize> = order.iter().map(|&axis| shape[axis]).collect();
                let (dense, mut layout) =
                    (StridedLayout::dense(&stored), StridedLayout::dense(shape));
                order.iter().zip(dense.strides).for_each(|(&axis, it)| layout.strides[axis] = it);
                values.gather(shape, &layout)
            }
            ArrayStep::Cast(ty) => converted(&values, ty, |number, _| number),
            ArrayStep::Delta(ty) => converted(&values, ty, |number, last| match (number, last) {
                (Number::Int(step), Number::Int(last)) => Number::Int(last + step),
                _ => Number::Float(last.to_f64() + number.to_f64()),
            }),
            ArrayStep::Scaled { ty, scale, offset } => {
                converted(&values, ty, |number, _| Number::Float(number.to_f64() / scale + offset))
            }
        })
    }
}

/// `next` of each value and the result before it, cast to `ty` as NumPy does.
fn converted(values: &Values, ty: DataType, next: impl Fn(Number, Number) -> Number) -> Values {
    use crate::dataset::Element;
    let mut results = Values::unfilled(ty, values.len());
    with_element!(ty, T => {
        let mut last = T::default();
        for (result, number) in results.as_mut_slice::<T>().iter_mut().zip(values.numbers()) {
            last = match next(number, last.to_number()) {
                Number::Int(whole) => whole as T,
                Number::Float(real) => real as T,
            };
            *result = last;
        }
    }, else unreachable!("only numbers are converted"));
    results
}

impl Recoding for ArrayRecoding {
    fn width(&self) -> usize {
        self.stored.0.width()
    }

    fn values(&self, stored: &[u8]) -> Result<ByteBuffer> {
        let values = match &self.stored {
            (ZarrElement::Half, order) => {
                let bits = Values::from_bytes(DataType::UShort, *order, stored).into_native();
                let wide = bits.as_slice().iter().map(|&bits| widen_half(bits));
                Values::from_slice(&wide.collect::<Vec<f32>>())
            }
            (element, order) => Values::from_bytes(element.ty(), *order, stored).into_native(),
        };
        ByteBuffer::copy_of(self.undo(values).bytes())
    }
}
