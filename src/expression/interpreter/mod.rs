//! Runs a script's statements, which builds the graphs of its variables.

mod assign;
mod attributes;
mod define;
mod evaluate;
mod slabs;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::array::{Array, ArrayAxes, Calculator, Missing};
use super::graph::{Interrupted, Shape};
use super::numerics::{Curve, GeneratorChoice};
use super::symbols::Symbols;
use super::syntax::{BinaryOp, Expr, SourceSpan, Statement};
use crate::dataset::{DataType, FileFormat, Number};
use crate::kernel::Statistic;
use crate::resources::check_cancelled;

/// Turns of all loops together.
const MAX_TURNS: usize = 100_000_000;

pub struct Interpreter {
    pub calculator: Calculator,
    pub symbols: Symbols,
    /// The output's.
    pub format: FileFormat,
    /// 1 under `-F`.
    pub first_index: usize,
    pub generator: GeneratorChoice,
    /// How many streams of random numbers the script has used.
    pub streams: u32,
    /// What `gsl_interp_linear` and its kin have made, by name.
    pub curves: HashMap<String, Arc<Curve>>,
    /// What planning could not know.
    pub unknowns: Unknowns,
    /// The axes on the left of the assignment being evaluated.
    cast: Option<(ArrayAxes, Shape)>,
    /// The mask of the enclosing `where`.
    selection: Option<Array>,
    turns: usize,
}

#[derive(Default)]
pub struct Unknowns {
    /// Whether the plan holds stand-ins for data. They change no work, only attributes and types.
    pub assumed: bool,
    /// The names of the attributes among those.
    attributes: Vec<String>,
    /// Where planning stopped.
    pub interruption: Option<SourceSpan>,
}

enum LoopControl {
    Next,
    Break,
    Continue,
}

impl Interpreter {
    pub fn new(
        calculator: Calculator,
        symbols: Symbols,
        format: FileFormat,
        first_index: usize,
        generator: GeneratorChoice,
    ) -> Self {
        let unknowns = Unknowns::default();
        Self {
            calculator,
            symbols,
            format,
            first_index,
            generator,
            streams: 0,
            curves: HashMap::new(),
            unknowns,
            cast: None,
            selection: None,
            turns: 0,
        }
    }

    /// An interruption is no failure: it is left in `unknowns`.
    pub fn run(&mut self, statements: &[Statement]) -> Result<()> {
        match self.block(statements) {
            Err(error) if !error.is::<Interrupted>() => Err(error),
            _ => Ok(()),
        }
    }

    /// Points a failure of `work` at `place`, unless it points at something inside.
    pub fn at<T>(
        &mut self,
        place: &SourceSpan,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        work(self).map_err(|error| match error.is::<Interrupted>() {
            true => {
                self.unknowns.interruption.get_or_insert_with(|| place.clone());
                error
            }
            false => place.locate(error),
        })
    }

    /// The type of counts and indices: as in NCO, the widest that the output holds.
    pub fn index_type(&self) -> DataType {
        if self.format == FileFormat::Netcdf4 { DataType::UInt64 } else { DataType::Int }
    }

    /// A value that steers nothing. Planning carries on with `None` in its place.
    pub fn assume_number(&mut self, array: &Array) -> Result<Option<Number>> {
        match self.calculator.number(array) {
            Err(error) if error.is::<Interrupted>() => {
                self.unknowns.assumed = true;
                Ok(None)
            }
            number => number,
        }
    }

    /// Whether any element is missing. Planning carries on as if none were.
    pub fn assume_gaps(&mut self, array: &Array) -> Result<bool> {
        let (mut marked, gaps) = self.calculator.marked(array.clone())?;
        marked.missing = Missing::Marked(gaps, None);
        let gaps = self.calculator.gaps_as_numbers(&marked)?;
        let any = self.calculator.reduce_all(gaps, Statistic::Max)?;
        Ok(self.assume_number(&any)?.is_some_and(|any| any.to_f64() > 0.0))
    }

    /// True if no element is zero.
    pub fn condition(&mut self, condition: &Expr) -> Result<bool> {
        let mut array = self.evaluate(condition)?;
        self.at(&condition.place, |this| {
            array.ensure_numeric()?;
            // NCO counts a missing value as true, and does not treat NaN as missing.
            let if_missing = array.fill.is_some_and(|fill| fill.formal && !fill.value.is_nan());
            if array.elements() != 1 {
                array = this.calculator.reduce_all(array, Statistic::MinAbs)?;
            }
            Ok(this.calculator.number(&array)?.map_or(if_missing, |least| least.to_f64() != 0.0))
        })
    }

    fn block(&mut self, statements: &[Statement]) -> Result<LoopControl> {
        for statement in statements {
            if let flow @ (LoopControl::Break | LoopControl::Continue) = self.execute(statement)? {
                return Ok(flow);
            }
        }
        Ok(LoopControl::Next)
    }

    fn execute(&mut self, statement: &Statement) -> Result<LoopControl> {
        match statement {
            Statement::Expression(expression) => self.perform(expression)?,
            Statement::Block(statements) => return self.block(statements),
            Statement::If(arms, otherwise) => {
                for (condition, arm) in arms {
                    if self.condition(condition)? {
                        return self.execute(arm);
                    }
                }
                return otherwise.as_ref().map_or(Ok(LoopControl::Next), |arm| self.execute(arm));
            }
            Statement::Where { mask, inside, outside } => {
                let (array, place) = (self.evaluate(mask)?, &mask.place);
                let chosen = self.at(place, |this| this.calculator.truth(array, place))?;
                self.execute_within(chosen.clone(), inside, place)?;
                if let Some(outside) = outside {
                    let rest = self.at(place, |this| {
                        this.calculator.against_zero(BinaryOp::Equal, chosen, place)
                    })?;
                    self.execute_within(rest, outside, place)?;
                }
            }
            Statement::Loop { place, condition, step, body } => {
                while condition.as_ref().map_or(Ok(true), |test| self.condition(test))? {
                    self.at(place, Self::count_turn)?;
                    if let LoopControl::Break = self.execute(body)? {
                        break;
                    }
                    step.as_ref().map(|step| self.perform(step)).transpose()?;
                }
            }
            Statement::Break => return Ok(LoopControl::Break),
            Statement::Continue => return Ok(LoopControl::Continue),
        }
        Ok(LoopControl::Next)
    }

    fn execute_within(
        &mut self,
        mask: Array,
        statement: &Statement,
        place: &SourceSpan,
    ) -> Result<()> {
        let mask = match self.selection.clone() {
            Some(outer) => {
                self.at(place, |this| this.combine(BinaryOp::And, outer, mask, place))?
            }
            None => mask,
        };
        let outer = self.selection.replace(mask);
        self.execute(statement)?;
        self.selection = outer;
        Ok(())
    }

    fn count_turn(&mut self) -> Result<()> {
        check_cancelled()?;
        self.turns += 1;
        ensure!(
            self.turns <= MAX_TURNS,
            "loops may turn {MAX_TURNS} times in all; does this one end? Whole-array expressions and where need no loop"
        );
        Ok(())
    }
}
