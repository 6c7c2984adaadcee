//! Backslash escapes, as `printf`, `echo -e` and `$'...'` read them.

#[derive(Clone, Copy, PartialEq)]
pub enum EscapeDialect {
    /// `echo -e` and `%b`: octal starts with `\0`, and `\c` ends all output.
    Echo,
    /// The format of `printf`, and `$'...'`: any octal, and escaped quotes.
    Format,
}

pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// Whether `\c` cut the text short.
    pub stopped: bool,
}

pub fn decode(text: &str, dialect: EscapeDialect) -> Unescaped {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let letter = escape.bytes().next().unwrap_or(0);
        let simple = b"abeEfnrtv\\".iter().position(|&known| known == letter);
        let number = match letter {
            b'0' if dialect == EscapeDialect::Echo => digits(escape, 8, 4),
            b'0'..=b'7' if dialect == EscapeDialect::Format => digits(escape, 8, 3),
            b'x' => digits(&escape[1..], 16, 2),
            b'u' => digits(&escape[1..], 16, 4),
            b'U' => digits(&escape[1..], 16, 8),
            _ => None,
        };
        rest = match (simple, number, letter) {
            (Some(known), ..) => {
                bytes.push(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\"[known]);
                &escape[1..]
            }
            (_, Some((value, after)), b'u' | b'U') => {
                bytes
                    .extend(char::from_u32(value).map(String::from).unwrap_or_default().as_bytes());
                after
            }
            (_, Some((value, after)), _) => {
                bytes.push(value as u8);
                after
            }
            (.., b'c') if dialect == EscapeDialect::Echo => {
                return Unescaped { bytes, stopped: true };
            }
            (.., b'"' | b'\'' | b'?') if dialect == EscapeDialect::Format => escape,
            _ => {
                bytes.push(b'\\');
                escape
            }
        };
    }
    bytes.extend(rest.as_bytes());
    Unescaped { bytes, stopped: false }
}

/// The number that up to `most` leading digits spell, and the text after them.
fn digits(text: &str, radix: u32, most: usize) -> Option<(u32, &str)> {
    let count = text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    Some((u32::from_str_radix(&text[..count], radix).ok()?, &text[count..]))
}
