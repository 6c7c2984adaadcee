//! `test`, `[ ]` and `[[ ]]`.

use std::fs::Metadata;
use std::io::IsTerminal;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use anyhow::{Result, anyhow, ensure};
use brush_parser::ast::TestExpr;
use regex::Regex;
use rustix::fs::Access as Permission;

use super::expand::Chunk;
use super::{Shell, ShellResult, unfollowed};
use crate::script::arithmetic;
use crate::script::limits::EXPRESSION;
use crate::script::schedule::{Access, FileKind, Sight, TextSink};
use crate::script::syntax::{BinaryPredicate as Binary, Test, UnaryPredicate as Unary, Word};

impl Shell<'_> {
    /// The arguments of `test`.
    pub(super) fn plain_test(&mut self, arguments: &[String]) -> Result<bool> {
        ensure!(arguments.len() <= EXPRESSION, "more than {EXPRESSION} arguments");
        let test = brush_parser::test_command::parse(arguments)
            .map_err(|_| anyhow!("cannot read the condition {}", arguments.join(" ")))?;
        self.evaluate(&test)
    }

    fn evaluate(&mut self, test: &TestExpr) -> Result<bool> {
        Ok(match test {
            TestExpr::False => false,
            TestExpr::Literal(text) => !text.is_empty(),
            TestExpr::And(..) | TestExpr::Or(..) => {
                let (earlier, last) = self.alternatives(test)?;
                earlier || last
            }
            TestExpr::Not(test) => !self.evaluate(test)?,
            TestExpr::Parenthesized(test) => self.evaluate(test)?,
            TestExpr::UnaryTest(predicate, operand) => self.unary(predicate, operand)?,
            TestExpr::BinaryTest(predicate, left, right) => {
                self.binary(predicate, left, right, |_, text| {
                    text.trim().parse().map_err(|_| anyhow!("{text}: integer expression expected"))
                })?
            }
        })
    }

    /// The parser gives `-a` and `-o` one precedence, but `-a` binds tighter. Gives whether any
    /// alternative before the last holds, and whether the last does.
    fn alternatives(&mut self, test: &TestExpr) -> Result<(bool, bool)> {
        Ok(match test {
            TestExpr::And(left, right) => {
                let (earlier, last) = self.alternatives(left)?;
                (earlier, self.evaluate(right)? && last)
            }
            TestExpr::Or(left, right) => (self.evaluate(left)?, self.evaluate(right)?),
            other => (false, self.evaluate(other)?),
        })
    }

    pub(super) fn extended_test(&mut self, test: &Test) -> ShellResult<bool> {
        Ok(match test {
            Test::And(left, right) => self.extended_test(left)? && self.extended_test(right)?,
            Test::Or(left, right) => self.extended_test(left)? || self.extended_test(right)?,
            Test::Not(test) => !self.extended_test(test)?,
            Test::Unary(predicate, word) => {
                let operand = self.text(word)?;
                self.unary(predicate, &operand)?
            }
            Test::Binary(predicate, left, right) => {
                let left = self.text(left)?;
                match predicate {
                    Binary::StringExactlyMatchesPattern => self.pattern(right)?.matches(&left),
                    Binary::StringDoesNotExactlyMatchPattern => {
                        !self.pattern(right)?.matches(&left)
                    }
                    Binary::StringMatchesRegex | Binary::StringContainsSubstring => {
                        self.search(&left, right)?
                    }
                    _ => {
                        let right = self.text(right)?;
                        self.binary(predicate, &left, &right, |shell, text| {
                            arithmetic::evaluate(text, &mut shell.state.variables)
                        })?
                    }
                }
            }
        })
    }

    /// `[[ text =~ expression ]]`.
    fn search(&mut self, text: &str, expression: &Word) -> ShellResult<bool> {
        let source: String = (self.chunks(expression)?.iter())
            .map(|chunk| match chunk {
                Chunk::Quoted(text) => regex::escape(text),
                other => other.text().to_owned(),
            })
            .collect();
        let regex = Regex::new(&source)
            .map_err(|_| unfollowed(format!("cannot read the regular expression {source}")))?;
        let found = regex.captures(text);
        let groups = found.iter().flat_map(|found| found.iter());
        let groups = groups.map(|group| group.map_or("", |group| group.as_str()).to_owned());
        self.state.variables.set_array("BASH_REMATCH", groups)?;
        Ok(found.is_some())
    }

    fn unary(&mut self, predicate: &Unary, operand: &str) -> Result<bool> {
        Ok(match predicate {
            Unary::StringHasZeroLength => operand.is_empty(),
            Unary::StringHasNonZeroLength => !operand.is_empty(),
            Unary::ShellVariableIsSetAndAssigned => {
                let (name, key) = self.subscripted(operand)?;
                self.state.variables.element(name, &key).is_some()
            }
            Unary::FdIsOpenTerminal => match (operand, &self.streams.output, &self.streams.error) {
                ("0", ..) => self.streams.input.is_terminal(),
                ("1", TextSink::Output, _) => std::io::stdout().is_terminal(),
                ("2", _, TextSink::Error) => std::io::stderr().is_terminal(),
                _ => false,
            },
            Unary::FileExists => self.nature(operand, Sight::Certain)?.is_some(),
            Unary::FileExistsAndIsDir => {
                self.nature(operand, Sight::Certain)? == Some(FileKind::Directory)
            }
            Unary::FileExistsAndIsRegularFile => {
                matches!(
                    self.nature(operand, Sight::Certain)?,
                    Some(FileKind::File | FileKind::Result)
                )
            }
            Unary::FileExistsAndIsNotZeroLength | Unary::FileExistsAndIsReadable
                if self.nature(operand, Sight::Certain)? == Some(FileKind::Result) =>
            {
                true
            }
            Unary::FileExistsAndIsNotZeroLength => {
                self.metadata(operand)?.is_some_and(|file| file.len() > 0)
            }
            Unary::FileExistsAndIsFifo => {
                self.metadata(operand)?.is_some_and(|file| file.file_type().is_fifo())
            }
            Unary::FileExistsAndIsReadable => self.permits(operand, Permission::READ_OK)?,
            Unary::FileExistsAndIsWritable => self.permits(operand, Permission::WRITE_OK)?,
            Unary::FileExistsAndIsExecutable => self.permits(operand, Permission::EXEC_OK)?,
            Unary::FileExistsAndIsSymlink => {
                self.on_disk(operand, Access::Inspect)?.is_some_and(|path| path.is_symlink())
            }
            other => return Err(unfollowed(format!("the test {other} is not supported"))),
        })
    }

    fn binary(
        &mut self,
        predicate: &Binary,
        left: &str,
        right: &str,
        integer: fn(&mut Self, &str) -> Result<i64>,
    ) -> Result<bool> {
        let mut order = || anyhow::Ok(integer(self, left)?.cmp(&integer(self, right)?));
        Ok(match predicate {
            Binary::ArithmeticEqualTo => order()?.is_eq(),
            Binary::ArithmeticNotEqualTo => order()?.is_ne(),
            Binary::ArithmeticLessThan => order()?.is_lt(),
            Binary::ArithmeticLessThanOrEqualTo => order()?.is_le(),
            Binary::ArithmeticGreaterThan => order()?.is_gt(),
            Binary::ArithmeticGreaterThanOrEqualTo => order()?.is_ge(),
            Binary::LeftSortsBeforeRight => left < right,
            Binary::LeftSortsAfterRight => left > right,
            Binary::StringDoesNotExactlyMatchString => left != right,
            Binary::LeftFileIsNewerOrExistsWhenRightDoesNot => {
                self.changed(left)? > self.changed(right)?
            }
            Binary::LeftFileIsOlderOrDoesNotExistWhenRightDoes => {
                self.changed(left)? < self.changed(right)?
            }
            Binary::FilesReferToSameDeviceAndInodeNumbers => {
                let files = self.metadata(left)?.zip(self.metadata(right)?);
                files.is_some_and(|(left, right)| {
                    (left.dev(), left.ino()) == (right.dev(), right.ino())
                })
            }
            _ => left == right,
        })
    }

    /// The path of `name`, once the disk shows it as the script has left it.
    fn on_disk(&mut self, name: &str, access: Access) -> Result<Option<std::path::PathBuf>> {
        let Ok(path) = self.path(name, access) else { return Ok(None) };
        self.schedule.settle(&path)?;
        Ok(Some(path))
    }

    fn metadata(&mut self, name: &str) -> Result<Option<Metadata>> {
        Ok(self.on_disk(name, Access::Read)?.and_then(|path| path.metadata().ok()))
    }

    fn changed(&mut self, name: &str) -> Result<Option<std::time::SystemTime>> {
        Ok(self.metadata(name)?.and_then(|file| file.modified().ok()))
    }

    fn permits(&mut self, name: &str, permission: Permission) -> Result<bool> {
        Ok(self
            .on_disk(name, Access::Read)?
            .is_some_and(|path| rustix::fs::access(&path, permission).is_ok()))
    }
}
