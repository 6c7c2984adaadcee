//! The parsed form of a script.

use super::SourceSpan;
use crate::dataset::Values;
use crate::expression::functions::Function;

pub enum Statement {
    Expression(Expr),
    Block(Vec<Statement>),
    /// `if` and each `else if`, then `else`.
    If(Vec<(Expr, Statement)>, Option<Box<Statement>>),
    Where {
        mask: Expr,
        inside: Box<Statement>,
        outside: Option<Box<Statement>>,
    },
    /// `for` or `while`, whose keyword is at `place`.
    Loop {
        place: SourceSpan,
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Box<Statement>,
    },
    Break,
    Continue,
}

pub struct Expr {
    pub kind: Box<ExprKind>,
    pub place: SourceSpan,
}

pub enum ExprKind {
    Literal(Values),
    /// `{1,2,3}`
    List(Vec<Expr>),
    /// `v`, `v@units` or `v(0,:)`
    Read(NameReference, Option<Vec<Subscript>>),
    /// `&v`
    ByReference(NameReference),
    /// `$lat`, or `/$lat,$lon/`
    Dimensions(Vec<(String, SourceSpan)>),
    /// `$lat.size`
    DimensionSize(String),
    Unary(Unary, Expr),
    /// Operations applied from left to right. A long sum so makes no deep tree.
    Chain(Expr, Vec<(BinaryOp, SourceSpan, Expr)>),
    /// `condition ? a : b`
    Choice(Expr, Expr, Expr),
    /// `=`, or `+=` and its kin.
    Assign(AssignmentTarget, Option<BinaryOp>, Expr),
    /// `++` or `--`.
    Step {
        target: AssignmentTarget,
        by: BinaryOp,
        postfix: bool,
    },
    /// A method's object is its first argument.
    Call(&'static Function, Vec<Expr>),
}

#[derive(Clone)]
pub enum NameReference {
    Variable {
        name: String,
        ram: bool,
    },
    Attribute {
        owner: String,
        name: String,
    },
    /// `*v@name`: the variable or attribute whose name that attribute holds.
    Pointer {
        owner: String,
        name: String,
    },
}

impl NameReference {
    /// The owner of the file's own attributes.
    pub const GLOBAL: &str = "global";

    /// `v`, `v@name` or `@name`.
    pub fn named(text: &str) -> Self {
        match text.split_once('@') {
            None => Self::Variable { name: text.to_owned(), ram: false },
            Some((owner, name)) => {
                let owner = if owner.is_empty() { Self::GLOBAL } else { owner };
                Self::Attribute { owner: owner.to_owned(), name: name.to_owned() }
            }
        }
    }
}

/// The left side of an assignment.
pub struct AssignmentTarget {
    pub reference: NameReference,
    pub place: SourceSpan,
    pub subscripts: Option<Vec<Subscript>>,
    /// `v[time,lat]`
    pub cast: Option<Vec<(String, SourceSpan)>>,
}

pub enum Subscript {
    Index(Expr),
    /// Start, end and stride.
    Range([Option<Expr>; 3]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    /// `<<`
    AtMost,
    /// `>>`
    AtLeast,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Atan2,
}
