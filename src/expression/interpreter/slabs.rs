//! Subscripts: which elements they name, and reading those.

use anyhow::{Result, bail, ensure};

use super::Interpreter;
use crate::dataset::{Region, Span, did_you_mean};
use crate::expression::array::{Array, ArrayAxes, ArrayAxis, Missing};
use crate::expression::functions::Function;
use crate::expression::graph::{Graph, Shape};
use crate::expression::syntax::{Expr, NameReference, Subscript};

/// A hyperslab, with the axes that it keeps: those along which it has other than one element.
pub struct Slab {
    pub region: Region,
    pub axes: ArrayAxes,
    pub shape: Shape,
}

impl Interpreter {
    /// `reference` is no pointer.
    pub(super) fn slab(
        &mut self,
        reference: &NameReference,
        subscripts: &[Subscript],
    ) -> Result<Slab> {
        let (axes, shape): (ArrayAxes, Shape) = match reference {
            NameReference::Variable { name, .. } if !self.symbols.exists(name) => {
                let near = did_you_mean(name, self.symbols.names().chain(Function::names()));
                bail!("there is no variable or function {name}{near}")
            }
            NameReference::Variable { name, .. } => {
                let array = &self.symbols.variable(name, &self.calculator)?.array;
                (array.axes.clone(), array.shape().into())
            }
            NameReference::Attribute { owner, name } | NameReference::Pointer { owner, name } => {
                ([ArrayAxis::Plain][..].into(), [self.attribute(owner, name)?.len()][..].into())
            }
        };
        ensure!(
            subscripts.len() == axes.len(),
            "this has {} subscripts, but needs one for each of {}; ':' takes all of a dimension",
            subscripts.len(),
            self.symbols.describe(&axes, &shape)
        );
        let mut slab =
            Slab { region: Region::whole(&shape), axes: ArrayAxes::new(), shape: Shape::new() };
        for (at, subscript) in subscripts.iter().enumerate() {
            let span = self.span(subscript, axes[at], shape[at])?;
            slab.region[at] = span;
            if span.len != 1 {
                let cut = axes[at].dim().filter(|_| span.len != shape[at]).map(ArrayAxis::Cut);
                slab.axes.push(cut.unwrap_or(axes[at]));
                slab.shape.push(span.len);
            }
        }
        if let NameReference::Variable { name, .. } = reference
            && slab.region.elements() <= Graph::SMALL
        {
            self.touch(name)?;
        }
        Ok(slab)
    }

    /// `reference` is no pointer.
    pub(super) fn read(&mut self, reference: &NameReference, slab: Option<&Slab>) -> Result<Array> {
        let whole = match (reference, slab) {
            (NameReference::Variable { name, .. }, None) => return self.whole_variable(name),
            (NameReference::Variable { name, .. }, Some(_)) => self.peek_variable(name)?,
            (
                NameReference::Attribute { owner, name } | NameReference::Pointer { owner, name },
                _,
            ) => {
                let values = self.attribute(owner, name)?;
                let part = slab.map(|slab| values.slice(&[values.len()], &slab.region));
                return Ok(Array::attribute(part.unwrap_or_else(|| values.clone())));
            }
        };
        let Some(Slab { region, axes, shape }) = slab else { return Ok(whole) };
        self.calculator
            .moved(whole, axes.clone(), |graph, values| graph.slice(values, region, shape))
    }

    fn span(&mut self, subscript: &Subscript, axis: ArrayAxis, len: usize) -> Result<Span> {
        let [start, end, stride] = match subscript {
            Subscript::Index(index) => return Ok(Span::new(self.index(index, axis, len)?, 1)),
            Subscript::Range(parts) => parts,
        };
        let mut index =
            |part: &Option<Expr>| part.as_ref().map(|at| self.index(at, axis, len)).transpose();
        let (first, last) = (index(start)?.unwrap_or(0), index(end)?);
        ensure!(
            last.is_none_or(|last| first <= last),
            "this range ends before it starts; reverse() turns a dimension round"
        );
        let step = stride.as_ref().map_or(Ok(1), |stride| self.integer(stride))?;
        ensure!(step > 0, "a stride must be positive; reverse() turns a dimension round");
        let covered = last.map_or(len, |last| last + 1) - first;
        Ok(Span::strided(first, covered.div_ceil(step as usize), step as usize))
    }

    /// Negative indices count from the end.
    fn index(&mut self, index: &Expr, axis: ArrayAxis, len: usize) -> Result<usize> {
        let (typed, first) = (self.integer(index)?, self.first_index as i64);
        let position = if typed < 0 { typed + len as i64 } else { typed - first };
        usize::try_from(position).ok().filter(|&position| position < len).ok_or_else(|| {
            let (axis, last) = (self.symbols.describe(&[axis], &[len]), len as i64 - 1 + first);
            index.place.error(format!("index {typed} is outside {axis}; use {first} to {last}"))
        })
    }

    /// Loads a variable that a loop goes through a few elements at a time.
    fn touch(&mut self, name: &str) -> Result<()> {
        let variable = self.symbols.variable(name, &self.calculator)?;
        let (graph, array) = (&mut self.calculator.graph, &mut variable.array);
        if array.values.values().is_some() {
            return Ok(());
        }
        variable.touches += 1;
        if variable.touches > 64 + array.elements() / Graph::SMALL
            && let Some(loaded) = graph.load(&array.values)?
        {
            array.values = loaded;
            if let Missing::Marked(_, mask) = &mut array.missing {
                *mask = None;
            }
            variable.touches = 0;
        }
        Ok(())
    }
}
