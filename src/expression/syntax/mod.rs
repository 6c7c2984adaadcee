//! Script text to a tree of statements.

mod expressions;
mod lexer;
mod parser;
mod source;
mod tree;

pub use lexer::{may_include, tokenise};
pub use parser::parse;
pub use source::{ScriptSource, SourceSpan};
pub use tree::{
    AssignmentTarget, BinaryOp, Expr, ExprKind, NameReference, Statement, Subscript, Unary,
};
