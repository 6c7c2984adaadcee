//! Moves between the two forms of missing data: markers among the values, and a mask beside them.

use std::sync::Arc;

use anyhow::Result;

use super::{Array, ArrayAxes, Calculator, DeclaredFill, Missing, ValueOrigin};
use crate::cf::MissingRule;
use crate::dataset::{DataType, Field, Number};
use crate::expression::graph::{Graph, MASK, Node, NodeOperation, NodeRef, Op};
use crate::expression::syntax::BinaryOp;
use crate::plan::{Gaps, Notice, NoticeFlag};

impl Calculator {
    /// The gaps in the stored values of a variable that the script has made.
    pub fn marks(&self, ty: DataType, fill: Option<DeclaredFill>) -> Missing {
        let lenient = self.rule != MissingRule::Fill;
        let implied = ty.default_fill().filter(|_| lenient && ty.size() > Some(1));
        let Some(marker) = fill.map(|fill| fill.value).or(implied) else { return Missing::Nowhere };
        let gaps = Gaps::marked(marker);
        Missing::Marked(Gaps { nan: gaps.nan || (lenient && ty.is_float()), ..gaps }, None)
    }

    /// The mask of the missing elements, unless there are known to be none.
    pub fn mask(&mut self, array: &Array) -> Result<Option<NodeRef>> {
        let gaps = match &array.missing {
            Missing::Nowhere => return Ok(None),
            Missing::Masked(mask) | Missing::Marked(_, Some(mask)) => {
                return Ok(Some(mask.clone()));
            }
            Missing::Marked(gaps, None) => gaps,
        };
        let is_present = |value: Number| !value.is_nan() && Some(value) != gaps.marker;
        if (gaps.marker.is_none() && !gaps.nan) || array.known_number().is_some_and(is_present) {
            return Ok(None);
        }
        let matches = NodeOperation::new(Op::Matches(array.ty(), gaps.clone()), MASK);
        let mask = self.graph.apply(matches, array.shape(), &[&array.values])?;
        let is_clear = mask.values().is_some_and(|mask| mask.bytes().iter().all(|&set| set == 0));
        Ok((!is_clear).then_some(mask))
    }

    /// The mask, of `shape`, of what is in either of two masks of that shape or of one element.
    pub fn either(
        &mut self,
        masks: [Option<NodeRef>; 2],
        shape: &[usize],
    ) -> Result<Option<NodeRef>> {
        match masks {
            [Some(a), Some(b)] if !Arc::ptr_eq(&a, &b) => {
                let or = NodeOperation::new(Op::Binary(BinaryOp::Or), MASK);
                self.graph.apply(or, shape, &[&a, &b]).map(Some)
            }
            [Some(mask), _] | [_, Some(mask)] if mask.shape() != shape => {
                self.graph.arrange(&mask, shape, &vec![None; shape.len()]).map(Some)
            }
            [a, b] => Ok(a.or(b)),
        }
    }

    /// The array with its fill value in each gap or, if it has none, what readers take for one.
    /// Should a result equal that value, the script is run again with the type's default fill.
    pub fn filled(&mut self, array: Array) -> Result<Array> {
        let mut array = self.with_declared_gaps(array, None)?;
        let default = array.ty().default_fill().map(|value| DeclaredFill { value, formal: true });
        if !self.may_collide(&array) || array.fill.map(|it| it.value) == default.map(|it| it.value)
        {
            return self.filled_as_declared(array);
        }
        let retry = format!("the fill value of {}", self.graph.label);
        if self.notices.is_widened(&retry) {
            array.fill = default;
            return self.filled_as_declared(array);
        }
        self.mark(array, Notice::Widen(retry))
    }

    /// Readers take no default fill for bytes. Should those have a gap outside the mask `unused`,
    /// and no fill value, the script is run again to declare one.
    pub fn with_declared_gaps(&mut self, array: Array, unused: Option<&NodeRef>) -> Result<Array> {
        let is_bytes = matches!(array.ty(), DataType::Byte | DataType::UByte);
        let (true, None) = (is_bytes, array.fill) else { return Ok(array) };
        let Some(mut mask) = self.mask(&array)? else { return Ok(array) };
        let retry = format!("the gaps of {}", self.graph.label);
        if self.notices.is_widened(&retry) {
            let fill = array.ty().default_fill().map(|value| DeclaredFill { value, formal: true });
            let (missing, origin) = (Missing::Masked(mask), ValueOrigin::Computed);
            return Ok(Array { missing, fill, origin, ..array });
        }
        if let Some(unused) = unused {
            mask = self.select(unused, &Node::scalar(MASK, Number::Int(0)), &mask)?;
        }
        let undeclared = Some(self.notices.flag(Notice::Widen(retry)));
        let set = Gaps { declared: false, undeclared, ..Gaps::marked(Number::Int(1)) };
        let watch = NodeOperation::new(Op::Matches(MASK, set), MASK);
        let missing = Missing::Masked(self.graph.apply(watch, array.shape(), &[&mask])?);
        Ok(Array { missing, ..array })
    }

    /// Like `filled`, for values that join others: a result that equals the fill value is refused.
    pub fn filled_as_declared(&mut self, array: Array) -> Result<Array> {
        let Some(DeclaredFill { value, .. }) = array.fill.filter(|_| self.may_collide(&array))
        else {
            return self.marked_with(array, NoticeFlag::default());
        };
        let label = &self.graph.label;
        let refusal = format!(
            "{label}: a result equals the fill value {value} and would read as missing; call {label}.change_miss() with another value first"
        );
        self.mark(array, Notice::Refusal(refusal))
    }

    /// Whether the array may hold a computed value that equals its fill value.
    fn may_collide(&self, array: &Array) -> bool {
        let Some(fill) = array.fill.map(|fill| fill.value) else { return false };
        self.rule != MissingRule::Fill
            && array.origin == ValueOrigin::Computed
            && array.ancestor.is_some()
            && !is_marked_with(array, Some(fill))
            && !fill.is_nan()
            && array.known_number().is_none_or(|number| number == fill)
    }

    /// Gives `collision` if a value that is present equals the fill value.
    fn mark(&mut self, array: Array, collision: Notice) -> Result<Array> {
        let mask = self.mask(&array)?.unwrap_or_else(|| Node::scalar(MASK, Number::Int(0)));
        let mask = self.either([Some(mask), None], array.shape())?;
        let missing = mask.map_or(Missing::Nowhere, Missing::Masked);
        self.marked_with(Array { missing, ..array }, self.notices.flag(collision))
    }

    fn marked_with(&mut self, array: Array, collision: NoticeFlag) -> Result<Array> {
        let fill = array.fill.map(|fill| fill.value);
        if is_marked_with(&array, fill) {
            return Ok(array);
        }
        let Some(mask) = self.mask(&array)? else {
            return Ok(Array { missing: Missing::Nowhere, ..array });
        };
        let ty = array.ty();
        let undeclared = ty.default_fill().filter(|_| ty.is_integer());
        let marker = fill.or(undeclared).unwrap_or(Number::Float(f64::NAN));
        let mark = NodeOperation::new(Op::Mark(marker, collision), ty);
        let values = self.graph.apply(mark, array.shape(), &[&mask, &array.values])?;
        Ok(Array { values, missing: Missing::Marked(Gaps::marked(marker), Some(mask)), ..array })
    }

    /// The array's values with markers in the gaps, and how to tell those.
    pub fn marked(&mut self, array: Array) -> Result<(Array, Gaps)> {
        let array = match array.missing {
            Missing::Masked(_) => self.filled(array)?,
            _ => array,
        };
        let mut gaps = match &array.missing {
            Missing::Marked(gaps, _) => gaps.clone(),
            _ => Gaps::default(),
        };
        gaps.nan |= self.rule != MissingRule::Fill && array.ty().is_float();
        Ok((array, gaps))
    }

    /// The array after a change that only moves its elements, and gives it these axes.
    pub fn moved(
        &mut self,
        array: Array,
        axes: ArrayAxes,
        change: impl FnOnce(&mut Graph, &NodeRef) -> Result<NodeRef>,
    ) -> Result<Array> {
        let (array, _) = self.marked(array)?;
        let missing = match array.missing {
            Missing::Marked(gaps, _) => Missing::Marked(gaps, None),
            other => other,
        };
        let values = change(&mut self.graph, &array.values)?;
        Ok(Array { values, axes, missing, packed: None, ..array })
    }
}

fn is_marked_with(array: &Array, fill: Option<Number>) -> bool {
    matches!(&array.missing, Missing::Marked(gaps, _)
        if fill.is_none_or(|fill| Gaps::marked(fill).marker == gaps.marker))
}
