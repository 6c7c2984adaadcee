//! Script text to a tree of statements.

mod expressions;
mod lexer;
mod parser;
mod source;
mod tree;

pub use lexer::{may_include, tokenise};
pub use parser::parse;
pub use source::{Place, Source};
pub use tree::{Binary, Expr, ExprKind, Reference, Statement, Subscript, Target, Unary};
