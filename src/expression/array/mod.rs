//! The values of the language: arrays with named axes, missing elements and an ancestor.

mod arithmetic;
mod conform;
mod formula;
mod gaps;
mod reduce;

use std::rc::Rc;

use anyhow::{Result, ensure};
pub use arithmetic::{holds_exactly, promoted};
pub use conform::{Fit, Matching};
use smallvec::SmallVec;

use super::graph::{Graph, Node, NodeRef};
use crate::cf::{Encoding, MissingRule};
use crate::dataset::{Attributes, DataType, DimId, Element, Field, Number, Storage, Values};
use crate::plan::{Gaps, Notices};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayAxis {
    Whole(DimId),
    /// A hyperslab's part of a dimension.
    Cut(DimId),
    /// That of a list or an attribute.
    Plain,
}

impl ArrayAxis {
    pub fn dim(self) -> Option<DimId> {
        match self {
            Self::Whole(dim) | Self::Cut(dim) => Some(dim),
            Self::Plain => None,
        }
    }
}

pub type ArrayAxes = SmallVec<[ArrayAxis; 4]>;

#[derive(Clone)]
pub enum Missing {
    Nowhere,
    /// Missing elements hold a marker. Their mask is kept, once it is made.
    Marked(Gaps, Option<NodeRef>),
    /// Missing elements hold anything. This is what arithmetic gives.
    Masked(NodeRef),
}

/// The value that an attribute declares missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeclaredFill {
    pub value: Number,
    /// Whether that attribute is `_FillValue`, the only one that NCO heeds.
    pub formal: bool,
}

/// What a variable hands down to those made from it.
#[derive(Clone, Default)]
pub struct InheritedMetadata {
    pub name: String,
    pub dims: Vec<DimId>,
    pub attributes: Attributes,
    pub storage: Storage,
    /// Whether the codes that its attributes list were read as gaps, and so are gone.
    pub had_codes: bool,
}

/// The stored form of a variable whose numbers may not be its values.
#[derive(Clone)]
pub struct Encoded {
    pub stored: NodeRef,
    pub encoding: Encoding,
}

/// The result of `pack`.
pub struct Packed {
    pub encoded: Rc<Encoded>,
    /// The attributes that hold the scale, where one is needed, and the offset.
    pub factors: Attributes,
}

/// Where an array's values come from, which decides what one that equals the fill value means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueOrigin {
    /// Read or typed: it is meant as a gap.
    Given,
    /// It is a value like any other.
    Computed,
    /// Computed from the fill value itself, as in `x*0 + x@_FillValue`: it is meant as a gap.
    FromFill,
}

#[derive(Clone)]
pub struct Array {
    pub values: NodeRef,
    pub axes: ArrayAxes,
    pub missing: Missing,
    /// In the array's type.
    pub fill: Option<DeclaredFill>,
    pub origin: ValueOrigin,
    /// The leftmost variable of the expression.
    pub ancestor: Option<Rc<InheritedMetadata>>,
    /// Whether the ancestor's valid range is still true of these values.
    pub in_range: bool,
    /// Attributes and lists give way to a variable's type.
    pub is_attribute: bool,
    /// Of the result of `pack`, until anything is done with it.
    pub packed: Option<Rc<Packed>>,
}

impl Array {
    pub fn new(values: NodeRef, axes: ArrayAxes) -> Self {
        Self {
            values,
            axes,
            missing: Missing::Nowhere,
            fill: None,
            origin: ValueOrigin::Given,
            ancestor: None,
            in_range: false,
            is_attribute: false,
            packed: None,
        }
    }

    /// A scalar, or a list.
    pub fn literal(values: Values) -> Self {
        let shape = [values.len()];
        Self::list(Node::known(if shape == [1] { &[] } else { &shape }, values))
    }

    pub fn list(values: NodeRef) -> Self {
        let axes = values.shape().iter().map(|_| ArrayAxis::Plain).collect();
        Self::new(values, axes)
    }

    pub fn attribute(values: Values) -> Self {
        Self { is_attribute: true, ..Self::literal(values) }
    }

    pub fn scalar<T: Element>(value: T) -> Self {
        Self::literal(Values::from_slice(&[value]))
    }

    /// An int, or an int64 if it must be.
    pub fn count(count: usize) -> Self {
        i32::try_from(count).map_or_else(|_| Self::scalar(count as i64), Self::scalar)
    }

    pub fn strings<S: AsRef<str>>(strings: impl IntoIterator<Item = S>) -> Self {
        let items = strings.into_iter().map(|text| text.as_ref().into()).collect();
        Self::attribute(Values::from_items(DataType::String, items))
    }

    pub fn ty(&self) -> DataType {
        self.values.ty()
    }

    pub fn shape(&self) -> &[usize] {
        self.values.shape()
    }

    pub fn elements(&self) -> usize {
        self.values.elements()
    }

    /// The array's one value, if that is at hand.
    pub fn known_number(&self) -> Option<Number> {
        self.values.values().filter(|values| values.len() == 1)?.number(0)
    }

    /// Other values, none of them missing, with the same axes and ancestor.
    pub fn derived(&self, values: NodeRef) -> Self {
        let (ancestor, is_attribute) = (self.ancestor.clone(), self.is_attribute);
        Self {
            ancestor,
            is_attribute,
            origin: ValueOrigin::Computed,
            ..Self::new(values, self.axes.clone())
        }
    }

    pub fn ensure_numeric(&self) -> Result<()> {
        let ty = self.ty();
        ensure!(ty.is_numeric(), "this needs numbers, not {ty} values");
        Ok(())
    }
}

/// Does arithmetic on arrays, by adding to a graph.
pub struct Calculator {
    pub graph: Graph,
    pub rule: MissingRule,
    /// Whether integers stay integers where NCO's do, although that rounds.
    pub as_stored: bool,
    pub notices: Notices,
}
