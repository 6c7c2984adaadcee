//! Converts commands, and collects everything that cannot be followed.

use std::rc::Rc;

use anyhow::{Result, anyhow, bail, ensure};
use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, SourceLocation};

use super::{
    Arm, AssignedValue, Assignment, Chain, List, ListOperator, Pipeline, Redirect, ShellCommand,
    ShellCommandKind, ShellScript, Simple, Stream, Test, Word, WordContent, WordPart, is_name,
    source,
};
use crate::script::limits::EXPRESSION;

/// Built-ins whose `name=value` arguments are assignments.
const DECLARERS: &[&str] = &["declare", "export", "local", "readonly", "typeset"];

/// Parses a script, or gives every refusal in the order of its lines, those of `check` included.
pub fn parse(
    text: &str,
    check: &dyn Fn(&ShellScript) -> Vec<(usize, String)>,
) -> Result<ShellScript, Vec<String>> {
    let program =
        source::program(text, 1).map_err(|(line, cause)| vec![format!("line {line}: {cause}")])?;
    let mut converter = Converter::default();
    let body = converter.program(&program);
    let Converter { mut refusals, functions, calls, .. } = converter;
    let script = ShellScript { body, functions, calls };
    refusals.extend(check(&script));
    refusals.sort();
    refusals.dedup();
    match refusals.is_empty() {
        true => Ok(script),
        false => {
            Err(refusals.into_iter().map(|(line, cause)| format!("line {line}: {cause}")).collect())
        }
    }
}

/// Parses text that is met while the script runs, and starts on line `first` of the file `source`.
/// A word that cannot be followed is only noted in its command, which may never be reached.
pub fn parse_later(text: &str, first: usize, source: usize) -> Result<List, (usize, String)> {
    let mut converter = Converter { line: first, source, lenient: true, ..Converter::default() };
    let body = converter.nested(text);
    converter.refusals.into_iter().min().map_or(Ok(body), Err)
}

#[derive(Default)]
pub(super) struct Converter {
    /// The lines of the script before the text being converted, which may be a substitution.
    lines_before: usize,
    line: usize,
    pub(super) source: usize,
    pub(super) braced: usize,
    /// How many parameters so far have had a value that another bash would not share.
    pub(super) local_parameters: usize,
    /// The first fault in the words of the current command.
    pub(super) fault: Option<String>,
    lenient: bool,
    refusals: Vec<(usize, String)>,
    functions: Vec<String>,
    calls: Vec<(usize, Vec<String>)>,
}

impl Converter {
    /// Commands written inside a word.
    pub(super) fn nested(&mut self, text: &str) -> List {
        let program = match source::program(text, self.line) {
            Ok(program) => program,
            Err(refusal) => {
                self.refusals.push(refusal);
                return List::new();
            }
        };
        let outer = (self.lines_before, self.line);
        self.lines_before = self.line - 1;
        let list = self.program(&program);
        (self.lines_before, self.line) = outer;
        list
    }

    fn program(&mut self, program: &ast::Program) -> List {
        program.complete_commands.iter().flat_map(|list| self.list(list)).collect()
    }

    fn list(&mut self, list: &ast::CompoundList) -> List {
        list.0
            .iter()
            .map(|ast::CompoundListItem(chain, separator)| Chain {
                first: self.pipeline(&chain.first),
                rest: chain
                    .additional
                    .iter()
                    .map(|next| match next {
                        ast::AndOr::And(pipeline) => (ListOperator::And, self.pipeline(pipeline)),
                        ast::AndOr::Or(pipeline) => (ListOperator::Or, self.pipeline(pipeline)),
                    })
                    .collect(),
                background: matches!(separator, ast::SeparatorOperator::Async),
            })
            .collect()
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Pipeline {
        let mut stages = Vec::new();
        for command in &pipeline.seq {
            self.line = match command.location() {
                Some(span) => self.lines_before + span.start.line,
                None => self.line.max(1),
            };
            let line = self.line;
            let outer = self.fault.take();
            let converted = self.command(command);
            let fault = std::mem::replace(&mut self.fault, outer);
            self.refusals
                .extend(fault.clone().filter(|_| !self.lenient).map(|fault| (line, fault)));
            match converted {
                Ok(command) => stages.push(ShellCommand { fault, ..command }),
                Err(error) => self.refusals.push((line, error.to_string())),
            }
        }
        Pipeline { negated: pipeline.bang, timed: pipeline.timed.is_some(), stages }
    }

    fn command(&mut self, command: &ast::Command) -> Result<ShellCommand> {
        let line = self.line;
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => self.redirected(compound, redirects),
            ast::Command::ExtendedTest(test, redirects) => {
                let kind = ShellCommandKind::Test(self.test(&test.expr, 0)?);
                Ok(ShellCommand { line, kind, redirects: self.redirects(redirects)?, fault: None })
            }
            ast::Command::Function(function) => {
                let name = function.fname.value.clone();
                self.functions.push(name.clone());
                let body = Rc::new(self.redirected(&function.body.0, &function.body.1)?);
                let kind = ShellCommandKind::Function { name, body };
                Ok(ShellCommand { line, kind, redirects: Vec::new(), fault: None })
            }
        }
    }

    fn redirected(
        &mut self,
        compound: &ast::CompoundCommand,
        redirects: &Option<ast::RedirectList>,
    ) -> Result<ShellCommand> {
        let line = self.line;
        let kind = self.compound(compound)?;
        Ok(ShellCommand { line, kind, redirects: self.redirects(redirects)?, fault: None })
    }

    fn compound(&mut self, compound: &ast::CompoundCommand) -> Result<ShellCommandKind> {
        use ast::CompoundCommand as C;
        Ok(match compound {
            C::Arithmetic(command) => {
                ShellCommandKind::Arithmetic(self.arithmetic(&command.expr.value)?)
            }
            C::BraceGroup(group) => ShellCommandKind::Group(self.list(&group.list)),
            C::Subshell(subshell) => ShellCommandKind::Subshell(self.list(&subshell.list)),
            C::ForClause(clause) => {
                let name = clause.variable_name.clone();
                ensure!(is_name(&name), "{name} cannot name a loop's variable");
                let mut values = Vec::new();
                match &clause.values {
                    Some(words) => {
                        for word in words {
                            values.extend(self.words(&word.value)?);
                        }
                    }
                    None => values.push(self.word("\"$@\"")?),
                }
                ShellCommandKind::For { name, values, body: self.list(&clause.body.list) }
            }
            C::ArithmeticForClause(clause) => {
                let mut part = |part: &Option<ast::UnexpandedArithmeticExpr>| {
                    self.arithmetic(part.as_ref().map_or("", |part| part.value.trim()))
                };
                ShellCommandKind::CountedFor {
                    start: part(&clause.initializer)?,
                    condition: Some(part(&clause.condition)?)
                        .filter(|word| !word.written.is_empty()),
                    step: part(&clause.updater)?,
                    body: self.list(&clause.body.list),
                }
            }
            C::WhileClause(clause) | C::UntilClause(clause) => ShellCommandKind::While {
                until: matches!(compound, C::UntilClause(_)),
                condition: self.list(&clause.0),
                body: self.list(&clause.1.list),
            },
            C::IfClause(clause) => {
                let mut branches = vec![(self.list(&clause.condition), self.list(&clause.then))];
                for branch in clause.elses.iter().flatten() {
                    let condition = branch.condition.as_ref().map(|list| self.list(list));
                    branches.push((condition.unwrap_or_default(), self.list(&branch.body)));
                }
                ShellCommandKind::If(branches)
            }
            C::CaseClause(clause) => {
                let value = self.word(&clause.value.value)?;
                let mut arms = Vec::new();
                for arm in &clause.cases {
                    arms.push(Arm {
                        patterns: arm
                            .patterns
                            .iter()
                            .map(|word| self.word(&word.value))
                            .collect::<Result<_>>()?,
                        body: arm.cmd.as_ref().map(|list| self.list(list)).unwrap_or_default(),
                        then: arm.post_action.clone(),
                    });
                }
                ShellCommandKind::Case { value, arms }
            }
            C::Coprocess(_) => bail!("coproc is not supported"),
        })
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr, depth: usize) -> Result<Test> {
        use ast::ExtendedTestExpr as T;
        ensure!(depth < EXPRESSION, "a test has more than {EXPRESSION} terms");
        let mut inner = |test| self.test(test, depth + 1).map(Box::new);
        Ok(match test {
            T::And(left, right) => Test::And(inner(left)?, inner(right)?),
            T::Or(left, right) => Test::Or(inner(left)?, inner(right)?),
            T::Not(test) => Test::Not(inner(test)?),
            T::Parenthesized(test) => *inner(test)?,
            T::UnaryTest(predicate, word) => {
                Test::Unary(predicate.clone(), self.word(&word.value)?)
            }
            T::BinaryTest(predicate, left, right) => {
                Test::Binary(predicate.clone(), self.word(&left.value)?, self.word(&right.value)?)
            }
        })
    }

    fn simple(&mut self, command: &ast::SimpleCommand) -> Result<ShellCommand> {
        let line = self.line;
        let mut simple = Simple::default();
        let mut redirects = Vec::new();
        let name = command.word_or_name.as_ref();
        let declares = name.is_some_and(|name| DECLARERS.contains(&name.value.as_str()));
        if let Some(name) = name {
            simple.words = self.words(&name.value)?;
        }
        let before = command.prefix.iter().flat_map(|prefix| &prefix.0).map(|item| (true, item));
        let after = command.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| (false, item));
        for (leading, item) in before.chain(after) {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect, &mut redirects)?,
                Item::AssignmentWord(assignment, _) if leading => {
                    simple.assignments.push(self.assignment(assignment)?)
                }
                Item::AssignmentWord(assignment, _) if declares => {
                    simple.declarations.push(self.assignment(assignment)?)
                }
                Item::AssignmentWord(_, word) | Item::Word(word) => {
                    simple.words.extend(self.words(&word.value)?)
                }
                Item::ProcessSubstitution(..) => return Err(process_substitution()),
            }
        }
        let literal: Vec<String> = simple.words.iter().map_while(Word::literal).collect();
        if let [name, body, ..] = &literal[..]
            && name == "trap"
        {
            // Only to find what the trap could not follow.
            self.nested(body);
        }
        if !literal.is_empty() {
            self.calls.push((line, literal));
        }
        Ok(ShellCommand { line, kind: ShellCommandKind::Simple(simple), redirects, fault: None })
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Result<Assignment> {
        let (name, index) = match &assignment.name {
            ast::AssignmentName::VariableName(name) => (name, None),
            ast::AssignmentName::ArrayElementName(name, index) => (name, Some(self.word(index)?)),
        };
        ensure!(name != "RANDOM", "a seed for RANDOM is not supported");
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => AssignedValue::Scalar(self.word(&word.value)?),
            ast::AssignmentValue::Array(elements) => {
                let mut converted = Vec::new();
                for (key, value) in elements {
                    match key {
                        Some(key) => {
                            converted.push((Some(self.word(&key.value)?), self.word(&value.value)?))
                        }
                        None => converted
                            .extend(self.words(&value.value)?.into_iter().map(|word| (None, word))),
                    }
                }
                AssignedValue::Array(converted)
            }
        };
        Ok(Assignment { name: name.clone(), index, append: assignment.append, value })
    }

    fn redirects(&mut self, list: &Option<ast::RedirectList>) -> Result<Vec<Redirect>> {
        let mut redirects = Vec::new();
        for redirect in list.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut redirects)?;
        }
        Ok(redirects)
    }

    fn redirect(&mut self, redirect: &ast::IoRedirect, into: &mut Vec<Redirect>) -> Result<()> {
        use ast::{IoFileRedirectKind as K, IoFileRedirectTarget as T, IoRedirect as R};
        let unsupported = || {
            anyhow!(
                "the redirection {} is not supported: only those of descriptors 0, 1 and 2 are",
                redirect.to_string().trim()
            )
        };
        let stream = |descriptor: Option<i32>| match descriptor {
            None | Some(1) => Ok(Stream::Output),
            Some(2) => Ok(Stream::Error),
            _ => Err(unsupported()),
        };
        let both = |target, append| {
            [
                Redirect::Write { stream: Stream::Output, target, append },
                Redirect::Duplicate { stream: Stream::Error, onto: Stream::Output },
            ]
        };
        match redirect {
            R::File(_, _, T::ProcessSubstitution(..)) => return Err(process_substitution()),
            R::File(None | Some(0), K::Read, T::Filename(word)) => {
                into.push(Redirect::Read(self.word(&word.value)?))
            }
            R::File(from, kind @ (K::Write | K::Clobber | K::Append), T::Filename(word)) => into
                .push(Redirect::Write {
                    stream: stream(*from)?,
                    target: self.word(&word.value)?,
                    append: matches!(kind, K::Append),
                }),
            R::File(from, K::DuplicateOutput, T::Fd(onto)) => {
                into.push(Redirect::Duplicate {
                    stream: stream(*from)?,
                    onto: stream(Some(*onto))?,
                });
            }
            R::File(from, K::DuplicateOutput, T::Duplicate(word)) => match word.value.parse() {
                Ok(onto) => into.push(Redirect::Duplicate {
                    stream: stream(*from)?,
                    onto: stream(Some(onto))?,
                }),
                Err(_) if from.is_none() && word.value != "-" => {
                    into.extend(both(self.word(&word.value)?, false))
                }
                Err(_) => return Err(unsupported()),
            },
            R::OutputAndError(word, append) => into.extend(both(self.word(&word.value)?, *append)),
            R::HereString(None | Some(0), word) => {
                into.push(Redirect::Line(self.word(&word.value)?))
            }
            R::HereDocument(None | Some(0), here) => {
                let (text, expands) = (&here.doc.value, here.requires_expansion);
                let body = if expands { self.document(text)? } else { verbatim(text) };
                into.push(Redirect::Document { body, expands })
            }
            _ => return Err(unsupported()),
        }
        Ok(())
    }
}

fn verbatim(text: &str) -> Word {
    let piece = WordPart { quoted: true, content: WordContent::Text(text.to_owned()) };
    Word { pieces: vec![piece], written: text.to_owned() }
}

fn process_substitution() -> anyhow::Error {
    anyhow!("process substitution, <(...) or >(...), is not supported")
}
