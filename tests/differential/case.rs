//! One case: the files and the command line that a seed gives, and what that line means.

use fastrand::Rng;

use crate::array::Missing;
use crate::commands::{Line, OPERATORS};
use crate::dataset::{Dataset, Type};
use crate::inputs::{Dice, Needs, Schema};
use crate::scripts::Script;

pub const INPUTS: [&str; 3] = ["a.nc", "b.nc", "c.nc"];

pub enum Weights {
    None,
    OfFiles(Vec<f64>),
    Variable(&'static str),
}

pub enum Operation {
    Print,
    Copy,
    /// `ncks -A` of these variables, or of all if there are none.
    Append(Vec<&'static str>),
    /// `ncwa`, and the comparison that `mask` must pass.
    Average {
        dims: Vec<&'static str>,
        mask: Option<(&'static str, f64)>,
    },
    /// `ncra`, and the records of the series that make each result.
    Records(Vec<Vec<usize>>),
    /// `ncrcat`, and the records that it takes.
    Join(Vec<usize>),
    Ensemble,
    /// `ncecat`, along a new dimension or else into groups.
    Stack(Option<&'static str>),
    Binary(&'static str),
    Interpolate(f64, f64),
    /// `ncpdq -a`, and the dimensions that it reverses.
    Permute(Vec<&'static str>),
    Pack,
    EditAttributes,
    /// `ncrename`, and the variable and the dimension that it calls `renamed`.
    Rename {
        variable: Option<&'static str>,
        dim: Option<&'static str>,
    },
    Script(Script),
}

pub struct Case {
    pub schema: Schema,
    pub inputs: Vec<Dataset>,
    /// What `out.nc` is beforehand.
    pub existing: Option<Dataset>,
    pub command: String,
    pub as_stored: bool,
    pub missing: Missing,
    /// The indices that `-d` takes, but for the records of a series.
    pub slabs: Vec<(&'static str, Vec<usize>)>,
    pub statistic: &'static str,
    pub weights: Weights,
    pub operation: Operation,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let operator = &OPERATORS[seed as usize % OPERATORS.len()];
        let mut random = Rng::with_seed(seed);
        let as_stored = random.one_in(3);
        let missing = match as_stored {
            true if operator.computes && random.bool() => Missing::Fill,
            true => Missing::Declared,
            false => Missing::Auto,
        };
        let needs = Needs {
            files: if operator.files == 3 { random.usize(2..=3) } else { operator.files },
            is_series: operator.is_series,
            // Extremes and integers have no defined value where NaN counts as a number.
            allows_nan: missing != Missing::Fill,
        };
        let schema = Schema::random(&mut random, needs);
        let inputs = (0..needs.files).map(|file| schema.file(file, &mut random)).collect();
        let case = Self {
            schema,
            inputs,
            existing: None,
            command: String::new(),
            as_stored,
            missing,
            slabs: Vec::new(),
            statistic: "avg",
            weights: Weights::None,
            operation: Operation::Copy,
        };
        let mut line = Line { case, random };
        (operator.write)(&mut line);
        line.case
    }

    /// The command as ncops gets it.
    pub fn our_command(&self) -> String {
        let mode = if self.as_stored { "NCOPS_AS_STORED=1 " } else { "" };
        let missing = if self.missing == Missing::Fill { " --missing=fill" } else { "" };
        format!("{mode}{}{missing}", self.command)
    }

    /// Whether the command has one of these words.
    pub fn says(&self, words: &str) -> bool {
        self.command.split(' ').any(|word| words.split(' ').any(|wanted| word == wanted))
    }

    /// The type that stands for `ty` in the output's format.
    pub fn stored_as(&self, ty: Type, output: &Dataset) -> Type {
        match ty {
            _ if output.format.holds(ty) => ty,
            Type::UByte => Type::Short,
            Type::Text => Type::Char,
            _ => Type::Int,
        }
    }
}
