//! What each variable is for, which decides whether arithmetic applies to it.

use crate::dataset::VarId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Data,
    /// Characters, strings and user types, even where they are coordinates.
    Text,
    /// Named as its dimension, in another variable's `coordinates`, or holding a dimension's dates.
    Coordinate,
    /// The `bounds` or `climatology` of that variable.
    Bounds(VarId),
    /// A part of each record's averaging period, where a model keeps that outside of bounds.
    Period(PeriodPart),
    /// Areas or volumes that do not vary in time.
    Measure,
    /// A `grid_mapping`, whose value means nothing.
    Mapping,
    /// A formula term of a vertical coordinate, other than the surface that it follows.
    Term,
    /// A property of a model's grid, or a constant, that is known by its name alone.
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeriodPart {
    Start,
    End,
    Length,
}

impl Role {
    /// Whether the variable says where or when, so that no statistic but its own applies to it.
    pub fn is_coordinate(self) -> bool {
        matches!(self, Self::Coordinate | Self::Bounds(_) | Self::Period(_))
    }

    /// Whether `ncbo`, `nces` and `ncflint` compute the variable, rather than copy it. Values taken
    /// `as_stored` are computed wherever NCO computes them.
    pub fn is_operand(self, as_stored: bool) -> bool {
        match self {
            Self::Data => true,
            Self::Period(_) | Self::Measure | Self::Mapping | Self::Term => as_stored,
            Self::Text | Self::Coordinate | Self::Bounds(_) | Self::Constant => false,
        }
    }
}
