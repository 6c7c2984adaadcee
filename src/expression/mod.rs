//! The expression language of ncap2.
//!
//! A script is parsed (`syntax`) and then interpreted symbolically (`interpreter`): a variable's
//! value is a lazy `graph` over the input's fields, or a small array computed on the spot. Each
//! graph that reaches the output is compiled into one fused pass, and reductions become earlier
//! stages of the same plan.

mod array;
mod functions;
mod graph;
mod interpreter;
mod numerics;
mod output;
mod passes;
mod symbols;
mod syntax;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use self::array::Calculator;
use self::functions::Function;
use self::graph::{Graph, Pass};
use self::interpreter::Interpreter;
pub use self::numerics::{GeneratorChoice, SEED_VARIABLE, TYPE_VARIABLE};
use self::passes::Interpretation;
use self::symbols::Symbols;
use self::syntax::{ScriptSource, Statement};
use crate::dataset::{FileFormat, Header};
use crate::io::{Dataset, Files};
use crate::ops::request::{Existing, Request};
use crate::ops::{Context, Operator};
use crate::plan::{Plan, Step};

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// Without an output, its one file is edited in place or, if absent or overwritten, made anew.
    pub request: Request,
    /// Run first, in order.
    pub inline: Vec<Vec<u8>>,
    pub files: Vec<PathBuf>,
    /// Where an included file is looked for, after the working directory.
    pub include_path: Vec<PathBuf>,
    /// Write only what the script makes, and its coordinates.
    pub only_defined: bool,
    /// The index of the first element: 0, or 1 as in Fortran.
    pub first_index: usize,
    pub generator: GeneratorChoice,
}

/// The names of all functions, one to a line.
pub fn function_list() -> String {
    let mut names: Vec<&str> = Function::names().collect();
    names.sort_unstable();
    names.iter().flat_map(|name| [name, "()\n"]).collect()
}

impl Operator for Script {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let (request, input, existing) = self.open(context)?;
        let (script, context) = (Self { request, ..self.clone() }, context.clone());
        passes::plan(move |pass| {
            let statements = script.parse(&context.files)?;
            script.interpret(
                &statements,
                Symbols::new(input.clone(), existing.clone()),
                pass,
                &context,
            )
        })
    }

    fn reads(&self) -> Vec<PathBuf> {
        let is_made_anew =
            self.request.output.is_none() && self.request.existing == Existing::Overwrite;
        let inputs = if is_made_anew { Vec::new() } else { self.request.reads() };
        [inputs, self.files.clone()].concat()
    }

    fn reads_unlisted(&self, text: &dyn Fn(&Path) -> Option<String>) -> bool {
        self.inline.iter().any(|inline| syntax::may_include(&ScriptSource::new("", inline).text))
            || self.files.iter().any(|path| text(path).is_none_or(|it| syntax::may_include(&it)))
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.output.iter().chain(&self.request.inputs).take(1).cloned().collect()
    }
}

impl Script {
    /// The request with its output named, the input, and the output as it is if that is added to.
    fn open(&self, context: &Context) -> Result<(Request, Dataset, Option<Dataset>)> {
        let (mut request, files) = (self.request.clone(), &context.files);
        let path = self.request.first_input()?;
        if request.output.is_none() {
            request.output = Some(path.to_owned());
            if request.existing == Existing::Overwrite || !files.exists(path) {
                let nothing =
                    Dataset::in_memory(Path::new(""), Header::new(FileFormat::Classic), Vec::new());
                return Ok((request, nothing, None));
            }
            request.existing = Existing::Append;
        }
        let (input, output) = (files.open(path)?, request.writable_output(context)?);
        let existing = match request.appends(context) {
            true if output == path => Some(input.clone()),
            true => Some(files.open(output)?),
            false => None,
        };
        Ok((request, input, existing))
    }

    fn parse(&self, files: &Files) -> Result<Vec<Statement>> {
        let read = |path: &Path| {
            Ok(ScriptSource::new(path.display().to_string(), &files.read_bytes(path)?))
        };
        let inline = self.inline.iter().enumerate().map(|(index, text)| match self.inline.len() {
            1 => Ok(ScriptSource::new("the script", text)),
            _ => Ok(ScriptSource::new(format!("script {}", index + 1), text)),
        });
        let sources: Vec<Arc<ScriptSource>> =
            inline.chain(self.files.iter().map(|path| read(path))).collect::<Result<_>>()?;
        let include = |name: &str| {
            let elsewhere = self.include_path.iter().map(|directory| directory.join(name));
            let found =
                [PathBuf::from(name)].into_iter().chain(elsewhere).find(|path| files.exists(path));
            read(found.as_deref().unwrap_or(Path::new(name))).context("cannot include this file")
        };
        syntax::parse(syntax::tokenise(&sources, &include)?)
    }

    fn interpret(
        &self,
        statements: &[Statement],
        symbols: Symbols,
        pass: Pass,
        context: &Context,
    ) -> Result<Interpretation> {
        let format = match &symbols.existing {
            Some(existing) => existing.header.format,
            None => self.request.output_format(symbols.input.header.format),
        };
        let graph = Graph::new(pass);
        let calculator = Calculator {
            graph,
            rule: self.request.missing,
            as_stored: self.request.as_stored(),
            notices: context.notices.clone(),
        };
        let mut interpreter =
            Interpreter::new(calculator, symbols, format, self.first_index, self.generator.clone());
        interpreter.run(statements)?;

        let Interpreter { mut calculator, symbols, unknowns, .. } = interpreter;
        let mut steps = calculator.graph.take_steps();
        // A script that only prints leaves the file that it would edit alone.
        if symbols.has_changes() || !symbols.is_in_place() {
            match output::output(&symbols, &self.request, self.only_defined, context) {
                Ok(output) => steps.push(Step::Write(output)),
                // Appending compares coordinates, which may be yet to be computed.
                Err(_) if unknowns.interruption.is_some() => {}
                Err(error) => return Err(error),
            }
        }
        let uncounted = unknowns.interruption.map(|place| {
            format!(
                "the script from {} on, where `{}` depends on the data",
                place.line(),
                place.text()
            )
        });
        Ok(Interpretation {
            plan: Plan { steps },
            is_final: !unknowns.assumed && uncounted.is_none(),
            uncounted,
        })
    }
}
