//! The part of the shell's language that `ncrun` follows, as a tree.
//!
//! brush-parser reads the text. Converting its tree into this one visits every command and
//! word, so whatever has no place here is found, by line, before anything runs.

mod braces;
mod commands;
mod source;
mod words;
pub mod writing;

use std::rc::Rc;

pub use brush_parser::ast::{BinaryPredicate, CaseItemPostAction, UnaryPredicate};
pub use brush_parser::word::SubstringMatchKind;
pub use commands::{parse, parse_later};
pub use source::{Text, parse_arithmetic};

/// A parsed script.
pub struct ShellScript {
    pub body: List,
    /// The names of the functions that it defines.
    pub functions: Vec<String>,
    /// Every command whose name is written out, with its leading literal words.
    pub calls: Vec<(usize, Vec<String>)>,
}

pub type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
pub struct Chain {
    pub first: Pipeline,
    pub rest: Vec<(ListOperator, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListOperator {
    And,
    Or,
}

pub struct Pipeline {
    pub negated: bool,
    pub timed: bool,
    pub stages: Vec<ShellCommand>,
}

pub struct ShellCommand {
    pub line: usize,
    pub kind: ShellCommandKind,
    pub redirects: Vec<Redirect>,
    /// What cannot be followed in its own words, which then have no pieces.
    pub fault: Option<String>,
}

pub enum ShellCommandKind {
    Simple(Simple),
    Group(List),
    Subshell(List),
    /// Conditions with their bodies; an `else` has an empty condition.
    If(Vec<(List, List)>),
    For {
        name: String,
        values: Vec<Word>,
        body: List,
    },
    CountedFor {
        start: Word,
        condition: Option<Word>,
        step: Word,
        body: List,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    Case {
        value: Word,
        arms: Vec<Arm>,
    },
    Arithmetic(Word),
    Test(Test),
    Function {
        name: String,
        body: Rc<ShellCommand>,
    },
}

#[derive(Default)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// The `name=value` arguments of `local`, `export`, `declare` and `readonly`.
    pub declarations: Vec<Assignment>,
}

pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub then: CaseItemPostAction,
}

/// The inside of `[[ ]]`.
pub enum Test {
    And(Box<Test>, Box<Test>),
    Or(Box<Test>, Box<Test>),
    Not(Box<Test>),
    Unary(UnaryPredicate, Word),
    Binary(BinaryPredicate, Word, Word),
}

pub struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    pub append: bool,
    pub value: AssignedValue,
}

pub enum AssignedValue {
    Scalar(Word),
    Array(Vec<(Option<Word>, Word)>),
}

pub enum Redirect {
    Read(Word),
    /// A here-string.
    Line(Word),
    Document {
        body: Word,
        expands: bool,
    },
    Write {
        stream: Stream,
        target: Word,
        append: bool,
    },
    Duplicate {
        stream: Stream,
        onto: Stream,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Output,
    Error,
}

#[derive(Default)]
pub struct Word {
    pub pieces: Vec<WordPart>,
    /// For [`writing`].
    pub written: String,
}

pub struct WordPart {
    pub quoted: bool,
    pub content: WordContent,
}

pub enum WordContent {
    Text(String),
    Parameter(Box<Parameter>),
    /// With its text between the brackets or the backquotes.
    Command(List, String),
    Arithmetic(Word),
}

pub struct Parameter {
    pub name: Name,
    /// `${!name}`.
    pub indirect: bool,
    pub operation: ParameterOperation,
}

pub enum Name {
    Variable(String),
    Element(String, Word),
    /// `${name[@]}`, or when joined `${name[*]}`.
    Elements {
        name: String,
        joined: bool,
    },
    Keys {
        name: String,
        joined: bool,
    },
    Positional(usize),
    /// `$@`, or when joined `$*`.
    Arguments {
        joined: bool,
    },
    Count,
    Status,
    Process,
    LastJob,
    Flags,
}

pub enum ParameterOperation {
    Value,
    Length,
    /// `${name-word}` and its kin; with `or_empty`, the forms with a colon.
    Fallback {
        kind: ParameterFallback,
        or_empty: bool,
        word: Word,
    },
    Trim {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    Replace {
        place: SubstringMatchKind,
        pattern: Word,
        replacement: Word,
    },
    Case {
        upper: bool,
        all: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterFallback {
    Use,
    Assign,
    Fail,
    Alternative,
}

impl Chain {
    /// Its command, if it has only one, without `!` or `time`.
    pub fn lone_command(&self) -> Option<&ShellCommand> {
        let Pipeline { negated, timed, stages } = &self.first;
        stages.first().filter(|_| self.rest.is_empty() && stages.len() == 1 && !negated && !timed)
    }
}

impl ShellCommandKind {
    /// The lists of commands that it runs.
    pub fn lists(&self) -> Vec<&List> {
        match self {
            ShellCommandKind::Group(body)
            | ShellCommandKind::Subshell(body)
            | ShellCommandKind::For { body, .. }
            | ShellCommandKind::CountedFor { body, .. } => vec![body],
            ShellCommandKind::If(branches) => {
                branches.iter().flat_map(|(test, body)| [test, body]).collect()
            }
            ShellCommandKind::While { condition, body, .. } => vec![condition, body],
            ShellCommandKind::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
            ShellCommandKind::Simple(_)
            | ShellCommandKind::Arithmetic(_)
            | ShellCommandKind::Test(_)
            | ShellCommandKind::Function { .. } => Vec::new(),
        }
    }
}

impl Word {
    /// The word's text, if nothing in it expands.
    pub fn literal(&self) -> Option<String> {
        self.pieces
            .iter()
            .map(|piece| match &piece.content {
                WordContent::Text(text) => Some(text.as_str()),
                _ => None,
            })
            .collect()
    }
}

/// Whether `text` can name a variable.
pub fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
