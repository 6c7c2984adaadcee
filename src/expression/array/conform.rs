//! Gives an array the axes of another: by name where it can, and otherwise by position.

use anyhow::Result;

use super::{Array, ArrayAxis, Calculator};

/// How to give an array other axes.
pub enum Fit {
    /// Where each new axis comes from; the array is repeated along the others.
    Arrange(Vec<Option<usize>>),
    /// Its elements keep their order.
    Reshape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    ByName,
    /// Hyperslabs and lists may also stand for any dimension of their length.
    Operand,
    /// Any array of the right size will do.
    Assignment,
}

impl Fit {
    pub fn of(
        array: &Array,
        axes: &[ArrayAxis],
        shape: &[usize],
        matching: Matching,
    ) -> Option<Self> {
        let own = || array.axes.iter().copied().zip(array.shape().iter().copied());
        let wanted = || axes.iter().copied().zip(shape.iter().copied());
        let mut sources = vec![None; axes.len()];
        let mut placed = own().enumerate().map(|(source, axis)| {
            let free = wanted().zip(&mut sources).find(|(to, from)| *to == axis && from.is_none());
            free.map(|(_, from)| *from = Some(source)).is_some() || axis.1 == 1
        });
        if placed.all(|placed| placed) {
            return Some(Self::Arrange(sources));
        }

        let is_long = |&(_, len): &(ArrayAxis, usize)| len != 1;
        let (own, wanted): (Vec<_>, Vec<_>) =
            (own().filter(is_long).collect(), wanted().filter(is_long).collect());
        let stands_for = |(&(a, m), &(b, n)): (&(ArrayAxis, usize), &(ArrayAxis, usize))| {
            m == n && (a == b || !matches!((a, b), (ArrayAxis::Whole(_), ArrayAxis::Whole(_))))
        };
        let same_size = array.elements() == shape.iter().product::<usize>();
        let fits = match matching {
            Matching::ByName => false,
            Matching::Operand if own.iter().any(|(axis, _)| *axis != ArrayAxis::Plain) => {
                own.len() == wanted.len() && own.iter().zip(&wanted).all(stands_for)
            }
            Matching::Operand | Matching::Assignment => same_size,
        };
        fits.then_some(Self::Reshape)
    }
}

impl Calculator {
    pub fn fitted(
        &mut self,
        array: Array,
        fit: Fit,
        axes: &[ArrayAxis],
        shape: &[usize],
    ) -> Result<Array> {
        if *array.axes == *axes && array.shape() == shape {
            return Ok(array);
        }
        self.moved(array, axes.into(), |graph, values| match fit {
            Fit::Arrange(sources) => graph.arrange(values, shape, &sources),
            Fit::Reshape => graph.reshape(values, shape),
        })
    }
}
