//! Converts words: quoting, parameters and substitutions.

use anyhow::{Result, anyhow, bail, ensure};
use brush_parser::word::{
    self, ParameterExpr, ParameterTestType, SpecialParameter, TildeExpr, WordPiece,
    WordPieceWithSource,
};

use super::commands::Converter;
use super::{
    Name, Parameter, ParameterFallback, ParameterOperation, Word, WordContent, WordPart, braces,
    source, writing,
};
use crate::script::escapes::{self, EscapeDialect};
use crate::script::limits::WORDS;

/// Variables through which bash reports on itself, and which would read as empty here.
const BASH_ONLY: &[&str] = &[
    "BASHPID",
    "BASH_COMMAND",
    "BASH_LINENO",
    "DIRSTACK",
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "PIPESTATUS",
    "SRANDOM",
];

impl Converter {
    /// A word after brace expansion, which may make several of it.
    pub(super) fn words(&mut self, text: &str) -> Result<Vec<Word>> {
        if !text.contains('{') {
            return Ok(vec![self.word(text)?]);
        }
        let plain: Vec<_> = split(text)?
            .iter()
            .filter(|piece| matches!(piece.piece, WordPiece::Text(_)))
            .map(|piece| piece.start_index..piece.end_index)
            .collect();
        let expanded = braces::expand(text, &plain)?;
        self.braced += expanded.len() - 1;
        ensure!(self.braced <= WORDS, "the script's braces expand to more than {WORDS} words");
        expanded.iter().map(|text| self.word(text)).collect()
    }

    pub(super) fn word(&mut self, text: &str) -> Result<Word> {
        self.word_within(text, false)
    }

    /// The body of a here-document, in which quotes are ordinary characters.
    pub(super) fn document(&mut self, text: &str) -> Result<Word> {
        let pieces = word::parse_heredoc(&text.replace("\\\n", ""), &source::options())
            .map_err(|_| anyhow!("cannot read this here-document"))?;
        Ok(self.convert(text, |converter, word| converter.append(word, pieces, true)))
    }

    fn word_within(&mut self, text: &str, quoted: bool) -> Result<Word> {
        Ok(self.convert(text, |converter, word| converter.fill(word, text, quoted)))
    }

    /// The word that is written `text`. If `fill` fails, that is the fault of the word's command.
    fn convert(
        &mut self,
        text: &str,
        fill: impl FnOnce(&mut Self, &mut Word) -> Result<()>,
    ) -> Word {
        let mut word = Word { pieces: Vec::new(), written: text.to_owned() };
        let before = self.local_parameters;
        if let Err(error) = fill(self, &mut word) {
            self.fault.get_or_insert(error.to_string());
        }
        if self.local_parameters > before {
            let process = format!("${{{}-$$}}", writing::PROCESS_VARIABLE);
            let text = text.replace("$$", &process).replace("${$}", &process);
            word.written =
                String::from_utf8_lossy(&writing::relocated(text.as_bytes(), self.source)).into();
        }
        word
    }

    fn fill(&mut self, word: &mut Word, text: &str, quoted: bool) -> Result<()> {
        if text.contains(['$', '`', '"', '\'', '\\', '~']) {
            self.append(word, split(text)?, quoted)?;
        } else if !text.is_empty() {
            word.pieces.push(WordPart { quoted, content: WordContent::Text(text.to_owned()) });
        }
        Ok(())
    }

    fn append(
        &mut self,
        word: &mut Word,
        pieces: Vec<WordPieceWithSource>,
        quoted: bool,
    ) -> Result<()> {
        let mut pieces = pieces.into_iter().map(|piece| piece.piece).peekable();
        while let Some(piece) = pieces.next() {
            let (quoted, content) = match piece {
                WordPiece::Text(text) => {
                    // The parser falls back on plain text for an expansion that it cannot read.
                    let brace_follows = matches!(pieces.peek(), Some(WordPiece::Text(next)) if next.starts_with('{'));
                    ensure!(text != "$" || !brace_follows, "bad substitution");
                    (quoted, WordContent::Text(text))
                }
                WordPiece::SingleQuotedText(text) if quoted => {
                    (true, WordContent::Text(format!("'{text}'")))
                }
                WordPiece::SingleQuotedText(text) => (true, WordContent::Text(text)),
                WordPiece::AnsiCQuotedText(text) => {
                    let bytes = escapes::decode(&text, EscapeDialect::Format).bytes;
                    let text =
                        String::from_utf8(bytes).map_err(|_| anyhow!("$'{text}' is not UTF-8"))?;
                    (true, WordContent::Text(text))
                }
                WordPiece::EscapeSequence(text) => (true, WordContent::Text(text[1..].to_owned())),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if !inner.is_empty() {
                        self.append(word, inner, true)?;
                        continue;
                    }
                    (true, WordContent::Text(String::new()))
                }
                WordPiece::TildeExpansion(TildeExpr::Home) if quoted => {
                    (true, WordContent::Text("~".to_owned()))
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    (true, plain(Name::Variable("HOME".to_owned())))
                }
                WordPiece::TildeExpansion(_) => bail!("~name is not supported"),
                WordPiece::ParameterExpansion(expression) => {
                    (quoted, self.parameter(expression, quoted)?)
                }
                WordPiece::CommandSubstitution(text) => {
                    (quoted, WordContent::Command(self.nested(&text), text))
                }
                WordPiece::BackquotedCommandSubstitution(text) => {
                    let unescaped = text.replace("\\$", "$").replace("\\\\", "\\");
                    (quoted, WordContent::Command(self.nested(&unescaped), text))
                }
                WordPiece::ArithmeticExpression(expression) => {
                    (quoted, WordContent::Arithmetic(self.arithmetic(&expression.value)?))
                }
            };
            word.pieces.push(WordPart { quoted, content });
        }
        Ok(())
    }

    /// Arithmetic is parsed after its expansions, so only one without any can be checked here.
    pub(super) fn arithmetic(&mut self, text: &str) -> Result<Word> {
        Ok(self.convert(text, |converter, word| {
            converter.fill(word, &text.replace('~', "\\~"), true)?;
            word.literal().map_or(Ok(()), |text| super::parse_arithmetic(&text).map(drop))
        }))
    }

    fn parameter(&mut self, expression: ParameterExpr, quoted: bool) -> Result<WordContent> {
        use ParameterExpr as E;
        let mut fallback = |kind, test, word: &Option<String>| {
            let word = self.word_within(word.as_deref().unwrap_or(""), quoted)?;
            let or_empty = matches!(test, &ParameterTestType::UnsetOrNull);
            anyhow::Ok(ParameterOperation::Fallback { kind, or_empty, word })
        };
        let (parameter, indirect, operation) = match &expression {
            E::Parameter { parameter, indirect } => {
                (parameter, indirect, ParameterOperation::Value)
            }
            E::ParameterLength { parameter, indirect } => {
                (parameter, indirect, ParameterOperation::Length)
            }
            E::UseDefaultValues { parameter, indirect, test_type, default_value } => {
                (parameter, indirect, fallback(ParameterFallback::Use, test_type, default_value)?)
            }
            E::AssignDefaultValues { parameter, indirect, test_type, default_value } => (
                parameter,
                indirect,
                fallback(ParameterFallback::Assign, test_type, default_value)?,
            ),
            E::IndicateErrorIfNullOrUnset { parameter, indirect, test_type, error_message } => {
                (parameter, indirect, fallback(ParameterFallback::Fail, test_type, error_message)?)
            }
            E::UseAlternativeValue { parameter, indirect, test_type, alternative_value } => (
                parameter,
                indirect,
                fallback(ParameterFallback::Alternative, test_type, alternative_value)?,
            ),
            E::RemoveSmallestSuffixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, self.trim(true, false, pattern)?)
            }
            E::RemoveLargestSuffixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, self.trim(true, true, pattern)?)
            }
            E::RemoveSmallestPrefixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, self.trim(false, false, pattern)?)
            }
            E::RemoveLargestPrefixPattern { parameter, indirect, pattern } => {
                (parameter, indirect, self.trim(false, true, pattern)?)
            }
            E::Substring { parameter, indirect, offset, length } => {
                let offset = self.arithmetic(&offset.value)?;
                let length =
                    length.as_ref().map(|length| self.arithmetic(&length.value)).transpose()?;
                (parameter, indirect, ParameterOperation::Slice { offset, length })
            }
            E::ReplaceSubstring { parameter, indirect, pattern, replacement, match_kind } => {
                let pattern = self.word(pattern)?;
                let replacement = self.word(replacement.as_deref().unwrap_or(""))?;
                (
                    parameter,
                    indirect,
                    ParameterOperation::Replace { place: match_kind.clone(), pattern, replacement },
                )
            }
            E::UppercaseFirstChar { parameter, indirect, pattern } => {
                (parameter, indirect, case(true, false, pattern)?)
            }
            E::UppercasePattern { parameter, indirect, pattern } => {
                (parameter, indirect, case(true, true, pattern)?)
            }
            E::LowercaseFirstChar { parameter, indirect, pattern } => {
                (parameter, indirect, case(false, false, pattern)?)
            }
            E::LowercasePattern { parameter, indirect, pattern } => {
                (parameter, indirect, case(false, true, pattern)?)
            }
            E::MemberKeys { variable_name, concatenate } => {
                return Ok(plain(Name::Keys { name: variable_name.clone(), joined: *concatenate }));
            }
            E::Transform { .. } => bail!("${{name@operator}} is not supported"),
            E::VariableNames { .. } => bail!("${{!prefix*}} is not supported"),
        };
        let name = self.name(parameter)?;
        Ok(WordContent::Parameter(Box::new(Parameter { name, indirect: *indirect, operation })))
    }

    fn trim(
        &mut self,
        suffix: bool,
        longest: bool,
        pattern: &Option<String>,
    ) -> Result<ParameterOperation> {
        let pattern = self.word(pattern.as_deref().unwrap_or(""))?;
        Ok(ParameterOperation::Trim { suffix, longest, pattern })
    }

    fn name(&mut self, parameter: &word::Parameter) -> Result<Name> {
        use word::Parameter as P;
        if let P::Named(name)
        | P::NamedWithIndex { name, .. }
        | P::NamedWithAllIndices { name, .. } = parameter
        {
            ensure!(!BASH_ONLY.contains(&name.as_str()), "${name} is not supported");
            self.local_parameters += usize::from(name == "BASH_SOURCE");
        }
        Ok(match parameter {
            P::Named(name) => Name::Variable(name.clone()),
            P::NamedWithIndex { name, index } => Name::Element(name.clone(), self.word(index)?),
            P::NamedWithAllIndices { name, concatenate } => {
                Name::Elements { name: name.clone(), joined: *concatenate }
            }
            P::Positional(position) => Name::Positional(*position as usize),
            P::Special(special) => match special {
                SpecialParameter::AllPositionalParameters { concatenate } => {
                    Name::Arguments { joined: *concatenate }
                }
                SpecialParameter::PositionalParameterCount => Name::Count,
                SpecialParameter::LastExitStatus => Name::Status,
                SpecialParameter::ProcessId => {
                    self.local_parameters += 1;
                    Name::Process
                }
                SpecialParameter::LastBackgroundProcessId => Name::LastJob,
                SpecialParameter::ShellName => Name::Positional(0),
                SpecialParameter::CurrentOptionFlags => Name::Flags,
            },
        })
    }
}

fn split(text: &str) -> Result<Vec<WordPieceWithSource>> {
    let mut options = source::options();
    // `~2` would name an entry of the directory stack, and the parser panics on a long number.
    options.tilde_expansion_at_word_start =
        !text.trim_start_matches(['~', '+', '-']).starts_with(|c: char| c.is_ascii_digit());
    word::parse(text, &options).map_err(|_| anyhow!("cannot read the word {text}"))
}

fn plain(name: Name) -> WordContent {
    WordContent::Parameter(Box::new(Parameter {
        name,
        indirect: false,
        operation: ParameterOperation::Value,
    }))
}

fn case(upper: bool, all: bool, pattern: &Option<String>) -> Result<ParameterOperation> {
    ensure!(pattern.as_deref().unwrap_or("").is_empty(), "a pattern after ^ or , is not supported");
    Ok(ParameterOperation::Case { upper, all })
}
