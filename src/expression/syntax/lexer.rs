//! Splits scripts into tokens, and splices in the files that they include.

use std::sync::Arc;

use anyhow::Result;

use super::{ScriptSource, SourceSpan};
use crate::dataset::{DataType, Number, Values};

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 10_000;
/// Counts a file each time it is included.
const MAX_SCRIPT_BYTES: usize = 16 << 20;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 37] = [
    "++", "--", "+=", "-=", "*=", "/=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+", "-",
    "*", "/", "%", "^", "<", ">", "=", "!", "&", "?", ":", ";", ",", ".", "(", ")", "[", "]", "{",
    "}", "|",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Symbol(&'static str),
    /// A keyword, a function, or a variable.
    Word(String),
    /// A quoted variable, or any attribute.
    Name(String),
    Dimension(String),
    Number(Number, DataType),
    Text(Values),
    End,
}

/// Finds the file that an `#include` names.
pub type Loader<'a> = &'a dyn Fn(&str) -> Result<Arc<ScriptSource>>;

/// The tokens of the scripts, one after another. Each script's last semicolon is optional.
pub fn tokenise(scripts: &[Arc<ScriptSource>], load: Loader) -> Result<Vec<(Token, SourceSpan)>> {
    let mut lexer = Lexer { tokens: Vec::new(), load, includes: 0, bytes: 0 };
    for script in scripts {
        lexer.script(script, 0)?;
        if let Some((last, place)) = lexer.tokens.last()
            && *last != Token::Symbol(";")
        {
            lexer.tokens.push((Token::Symbol(";"), place.after()));
        }
    }
    let end = match lexer.tokens.last() {
        Some((_, place)) => place.after(),
        None => SourceSpan::new(&ScriptSource::new("the script", b""), 0..0),
    };
    lexer.tokens.push((Token::End, end));
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    tokens: Vec<(Token, SourceSpan)>,
    load: Loader<'a>,
    includes: usize,
    bytes: usize,
}

/// A token and its length, or what is wrong with that many bytes.
type Scanned<T = Token> = Result<(T, usize), (String, usize)>;

impl Lexer<'_> {
    fn script(&mut self, source: &Arc<ScriptSource>, depth: usize) -> Result<()> {
        self.bytes += source.text.len();
        if self.bytes > MAX_SCRIPT_BYTES {
            let most = MAX_SCRIPT_BYTES >> 20;
            let message = format!("a script and its includes may hold at most {most} MiB");
            return Err(SourceSpan::new(source, 0..0).error(message));
        }
        let mut at = 0;
        while at < source.text.len() {
            let (rest, start) = (&source.text[at..], at);
            let place = |len| SourceSpan::new(source, start..start + len);
            let refuse = |(message, len): (String, usize)| {
                place(len).ensure_decoded().err().unwrap_or_else(|| place(len).error(message))
            };
            let blank = blank(rest).map_err(refuse)?;
            if blank > 0 {
                at += blank;
            } else if rest.starts_with('#') {
                let (name, len) = directive(rest).map_err(refuse)?;
                place(len).ensure_decoded()?;
                self.include(name, &place(len), depth)?;
                at += len;
            } else {
                let (token, len) = token(rest).map_err(refuse)?;
                place(len).ensure_decoded()?;
                self.tokens.push((token, place(len)));
                at += len;
            }
        }
        Ok(())
    }

    fn include(&mut self, name: &str, place: &SourceSpan, depth: usize) -> Result<()> {
        self.includes += 1;
        if depth == MAX_INCLUDE_DEPTH {
            return Err(place.error(format!(
                "includes may nest at most {MAX_INCLUDE_DEPTH} deep; does {name} include itself?"
            )));
        }
        if self.includes > MAX_INCLUDES {
            return Err(place.error(format!("a script may include at most {MAX_INCLUDES} files")));
        }
        let included = (self.load)(name).map_err(|error| place.error(format!("{error:#}")))?;
        self.script(&included, depth + 1)
    }
}

/// The length of the leading run of characters that pass `test`.
fn run(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the leading space, comment or line continuation.
fn blank(text: &str) -> Result<usize, (String, usize)> {
    if text.starts_with("//") {
        return Ok(run(text, |c| c != '\n'));
    }
    if let Some(comment) = text.strip_prefix("/*") {
        let unclosed = || ("this comment is never closed; add */".to_owned(), 2);
        return comment.find("*/").map(|end| end + 4).ok_or_else(unclosed);
    }
    if text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(char::is_whitespace)) {
        return Ok(1);
    }
    Ok(run(text, |c| c.is_whitespace() || c == '\u{feff}'))
}

/// Whether a script has an `#include`, be it in a comment or a string.
pub fn may_include(text: &str) -> bool {
    text.match_indices('#').any(|(at, _)| directive(&text[at..]).is_ok())
}

fn directive(text: &str) -> Scanned<&str> {
    let Some(rest) = text[1..].trim_start_matches([' ', '\t']).strip_prefix("include") else {
        return Err(("only #include begins with #; comments begin with //".to_owned(), 1));
    };
    let rest = rest.trim_start_matches([' ', '\t']);
    let head = text.len() - rest.len();
    let name = rest.strip_prefix('"').and_then(|rest| Some(rest.split_once('"')?.0));
    match name.filter(|name| !name.contains('\n')) {
        Some(name) => Ok((name, head + name.len() + 2)),
        None => Err(("put the file's name in double quotes: #include \"a.nco\"".to_owned(), head)),
    }
}

fn token(text: &str) -> Scanned {
    let digit_first = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    if digit_first(text.strip_prefix('.').unwrap_or(text)) {
        return number(text);
    }
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    match text.chars().next().unwrap_or_default() {
        '"' => string(text),
        '\'' => quoted(text),
        '$' => match run(&text[1..], is_word) {
            0 => Err(("a dimension's name must follow $".to_owned(), 1)),
            len => Ok((Token::Dimension(text[1..=len].to_owned()), len + 1)),
        },
        c if c == '@' || is_word(c) => {
            let word = run(text, is_word);
            match text[word..].strip_prefix('@').map(|rest| run(rest, is_word)) {
                None => Ok((Token::Word(text[..word].to_owned()), word)),
                Some(0) => Err(("an attribute's name must follow @".to_owned(), word + 1)),
                Some(len) => Ok((Token::Name(text[..=word + len].to_owned()), word + len + 1)),
            }
        }
        c @ ('“' | '”' | '‘' | '’' | '−' | '–') => {
            Err((format!("{c} is typographic; retype it as a plain \", ' or -"), c.len_utf8()))
        }
        '\0' => Err(("a zero byte, as in UTF-16; save the script as UTF-8".to_owned(), 1)),
        c => Err((format!("{c:?} has no meaning here; put odd names in 'quotes'"), c.len_utf8())),
    }
}

fn number(text: &str) -> Scanned {
    let digits = |from: usize| from + run(&text[from..], |c| c.is_ascii_digit());
    let whole = digits(0);
    let mut end = if text[whole..].starts_with('.') { digits(whole + 1) } else { whole };
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let first = end + 1 + usize::from(exponent.starts_with(['+', '-']));
        end = if digits(first) > first { digits(first) } else { end };
    }
    let len = end + run(&text[end..], is_word);
    let (digits, suffix) = (&text[..end], text[end..len].to_ascii_lowercase());
    let ty = match (suffix.as_str(), end == whole) {
        ("f", _) => DataType::Float,
        ("d", _) | ("" | "l", false) => DataType::Double,
        ("" | "l", true) => DataType::Int,
        ("b", true) => DataType::Byte,
        ("s", true) => DataType::Short,
        ("ub", true) => DataType::UByte,
        ("us", true) => DataType::UShort,
        ("u" | "ul", true) => DataType::UInt,
        ("ll", true) => DataType::Int64,
        ("ull", true) => DataType::UInt64,
        _ => {
            let suffixes = "f or d, and a whole one in b, s, l, ll, ub, us, u or ull";
            let message = format!("{} is not a number; one may end in {suffixes}", &text[..len]);
            return Err((message, len));
        }
    };
    let number = match ty.is_float() {
        true => digits.parse().ok().filter(|value: &f64| value.is_finite()).map(Number::Float),
        false => digits.parse().ok().map(Number::Int),
    };
    let number = number.ok_or_else(|| (format!("this number is too large for {ty}"), len))?;
    Ok((Token::Number(number, ty), len))
}

fn string(text: &str) -> Scanned {
    let mut contents = String::new();
    let mut characters = text.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        match c {
            '"' if text[at + 1..].starts_with('s') => {
                let value = Values::from_items(DataType::String, vec![contents.into_bytes()]);
                return Ok((Token::Text(value), at + 2));
            }
            '"' => return Ok((Token::Text(Values::text(&contents)), at + 1)),
            '\\' => match characters.next().map_or('\\', |(_, c)| c) {
                'n' => contents.push('\n'),
                't' => contents.push('\t'),
                'r' => contents.push('\r'),
                'a' => contents.push('\x07'),
                'b' => contents.push('\x08'),
                'f' => contents.push('\x0c'),
                'v' => contents.push('\x0b'),
                c @ ('\\' | '"' | '\'' | '?') => contents.push(c),
                c => contents.extend(['\\', c]),
            },
            c => contents.push(c),
        }
    }
    Err(("this string is never closed; add \"".to_owned(), 1))
}

fn quoted(text: &str) -> Scanned {
    let len = run(&text[1..], |c| c != '\'' && c != '\n');
    if !text[len + 1..].starts_with('\'') {
        return Err(("this quoted name is never closed; add '".to_owned(), 1));
    }
    let name = &text[1..=len];
    // The attribute's name may also stand outside the quotes: 'a-b'@units.
    let outside = text[len + 2..].strip_prefix('@').map_or(0, |rest| 1 + run(rest, is_word));
    let (name, len) = (name.to_owned() + &text[len + 2..][..outside], len + 2 + outside);
    match name.strip_prefix('$') {
        _ if name.is_empty() || name.ends_with(['@', '$']) => {
            Err(("a name is missing from these quotes".to_owned(), len))
        }
        Some(dimension) => Ok((Token::Dimension(dimension.to_owned()), len)),
        None => Ok((Token::Name(name), len)),
    }
}
