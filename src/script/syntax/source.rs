//! From a script's file to brush-parser's tree, within the limits that its recursion needs.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use brush_parser::ast::ArithmeticExpr;
use brush_parser::{ParseError, ParserOptions, Token, ast};

use crate::script::limits::{BRACKETS, EXPRESSION, NESTING, SCRIPT_BYTES};

/// The text of a script, without a byte-order mark and with Unix line ends.
pub struct Text {
    pub bytes: Vec<u8>,
    /// Whether bash would find just this in the file.
    pub is_as_saved: bool,
}

impl Text {
    pub fn of_script(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        Self::read(
            &File::open(path).with_context(|| format!("cannot read the script {name}"))?,
            &name,
        )
    }

    pub fn read(file: &File, name: &str) -> Result<Self> {
        let mut saved = Vec::new();
        (file.take(SCRIPT_BYTES + 1).read_to_end(&mut saved))
            .with_context(|| format!("cannot read the script {name}"))?;
        ensure!(
            saved.len() as u64 <= SCRIPT_BYTES,
            "{name} is larger than a script may be ({} MiB)",
            SCRIPT_BYTES >> 20
        );
        ensure!(
            !saved.contains(&0),
            "{name} is not a shell script in UTF-8: it holds zero bytes; if it is UTF-16, save it as UTF-8"
        );
        let bytes = unix_lines(saved.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&saved));
        // A pipe cannot be read again.
        Ok(Self { is_as_saved: bytes == saved && file.metadata()?.is_file(), bytes })
    }

    /// Bytes that are not UTF-8 become U+FFFD, which is harmless in a comment and not followed in a word.
    pub fn decoded(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

/// A CR before a LF is dropped. A bare one may be meant, as in `tr -d '^M'`, so it ends a line only
/// where most lines end so, or where a first comment would otherwise hide what follows it.
fn unix_lines(saved: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(saved.len());
    for &byte in saved {
        while byte == b'\n' && bytes.pop_if(|last| *last == b'\r').is_some() {}
        bytes.push(byte);
    }
    let count = |end: u8| bytes.iter().filter(|&&byte| byte == end).count();
    let first_end = bytes.iter().find(|byte| b"\r\n".contains(byte));
    if count(b'\r') > count(b'\n') || (bytes.starts_with(b"#") && first_end == Some(&b'\r')) {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    bytes
}

pub fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

/// Parses `text`, which starts on line `first` of the script, or gives a line and its fault.
pub fn program(text: &str, first: usize) -> Result<ast::Program, (usize, String)> {
    if let Some(line) = deepest_line(text) {
        return Err((first + line, format!("more than {BRACKETS} brackets are open")));
    }
    let options = options();
    let syntax_error = |error: ParseError| {
        let last = text.lines().count().max(1);
        let (line, cause) = match error {
            ParseError::ParsingNear(near) => (near.line, "syntax error".to_owned()),
            ParseError::ParsingAtEndOfInput => {
                (last, "syntax error: a fi, done, esac or } is missing".to_owned())
            }
            ParseError::Tokenizing { inner, .. } => (last, format!("syntax error: {inner}")),
        };
        (first + line - 1, cause)
    };
    let tokens = brush_parser::uncached_tokenize_str(text, &options.tokenizer_options())
        .map_err(|inner| syntax_error(ParseError::Tokenizing { inner, position: None }))?;
    check_tokens(&tokens, first)?;
    brush_parser::parse_tokens(&repair(tokens, text), &options).map_err(syntax_error)
}

/// Refuses an expression whose brackets would exhaust the parser's stack.
pub(super) fn check_brackets(text: &str) -> Result<()> {
    ensure!(deepest_line(text).is_none(), "more than {BRACKETS} brackets are open");
    Ok(())
}

/// The line, counted from zero, on which too many brackets are open.
fn deepest_line(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.lines().position(|line| {
        line.bytes().any(|byte| {
            match byte {
                b'(' | b'{' | b'[' => depth += 1,
                b')' | b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth > BRACKETS
        })
    })
}

/// The parser backtracks, in time that doubles with each level of nesting.
fn check_tokens(tokens: &[Token], first: usize) -> Result<(), (usize, String)> {
    let mut depth = 0_usize;
    let mut starts_command = true;
    for (index, token) in tokens.iter().enumerate() {
        let line = first + token.location().start.line - 1;
        let text = token.to_str();
        let operator = matches!(token, Token::Operator(..));
        match text {
            "(" if operator => depth += 1,
            ")" if operator => depth = depth.saturating_sub(1),
            "if" | "do" | "case" | "{" if starts_command => depth += 1,
            "fi" | "done" | "esac" | "}" if starts_command => depth = depth.saturating_sub(1),
            "select" if starts_command => return Err((line, "select is not supported".to_owned())),
            _ => {}
        }
        if depth.max(expansion_depth(text)) > NESTING {
            return Err((line, format!("commands or expansions nest more than {NESTING} deep")));
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err((line, "this text is not UTF-8".to_owned()));
        }
        // The parser panics on a descriptor that overflows.
        let redirects = |next: &Token| {
            next.to_str().starts_with(['<', '>'])
                && next.location().start.index == token.location().end.index
        };
        if text.len() > 9
            && text.bytes().all(|byte| byte.is_ascii_digit())
            && tokens.get(index + 1).is_some_and(redirects)
        {
            return Err((line, format!("there is no descriptor {text}")));
        }
        starts_command = operator
            || matches!(
                text,
                "if" | "then" | "else" | "elif" | "while" | "until" | "do" | "{" | "!"
            );
    }
    Ok(())
}

/// How deeply braces and the brackets of expansions nest in a word.
fn expansion_depth(word: &str) -> usize {
    let (mut open, mut depth, mut deepest) = (Vec::new(), 0, 0);
    let mut previous = 0;
    for byte in word.bytes() {
        match byte {
            b'(' | b'{' => {
                let counted = usize::from(previous == b'$' || depth > 0);
                open.push(counted);
                depth += counted;
            }
            b')' | b'}' => depth -= open.pop().unwrap_or(0),
            _ => {}
        }
        deepest = deepest.max(depth);
        previous = byte;
    }
    deepest
}

/// Puts right what brush-parser would misread.
fn repair(tokens: Vec<Token>, text: &str) -> Vec<Token> {
    let characters: Vec<char> =
        if text.contains("${") { text.chars().collect() } else { Vec::new() };
    let mut repaired: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut in_header = false;
    for token in tokens {
        let place = token.location().clone();
        let back = |count: usize| repaired.len().checked_sub(count).map(|at| repaired[at].to_str());
        match token.to_str() {
            "(" if back(1) == Some("for") => in_header = true,
            "do" | "{" => in_header = false,
            // In `for ((;;))` this does not end an arm of a `case`.
            ";;" if in_header => {
                let semicolon = Token::Operator(";".to_owned(), place);
                repaired.extend([semicolon.clone(), semicolon]);
                continue;
            }
            // A loop over no words is not a loop over the script's arguments.
            ";" | "\n" if back(1) == Some("in") && back(3) == Some("for") => {
                repaired.push(Token::Word("$()".to_owned(), place));
            }
            // The tokenizer runs the blanks inside `${...}` together.
            word if word.contains("${") && !word.ends_with('\n') => {
                let written =
                    characters.get(place.start.index..place.end.index).unwrap_or_default();
                let written = String::from_iter(written).replace("\\\n", "");
                if written.split_whitespace().eq(word.split_whitespace()) {
                    repaired.push(Token::Word(written.trim_start().to_owned(), place));
                    continue;
                }
            }
            _ => {}
        }
        repaired.push(token);
    }
    repaired
}

pub fn parse_arithmetic(text: &str) -> Result<ArithmeticExpr> {
    ensure!(text.len() <= EXPRESSION, "an expression is longer than {EXPRESSION} characters");
    check_brackets(text)?;
    brush_parser::arithmetic::parse(text.trim()).map_err(|_| {
        let octal = text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '#')
            .find(|word| word.starts_with('0') && word.contains(['8', '9']));
        match octal {
            Some(number) => anyhow!("the leading zero makes {number} octal; write 10#{number}"),
            None => anyhow!("{} is not integer arithmetic", text.trim()),
        }
    })
}
