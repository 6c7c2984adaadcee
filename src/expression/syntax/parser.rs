//! Parses statements.

use anyhow::{Error, Result};

use super::lexer::Token;
use super::{Expr, ExprKind, SourceSpan, Statement};
use crate::dataset::did_you_mean;

/// How deep statements, brackets and calls may lie inside each other.
pub const MAX_NESTING: usize = 200;

pub const KEYWORDS: [&str; 8] =
    ["if", "else", "where", "elsewhere", "for", "while", "break", "continue"];

/// `tokens` end with [`Token::End`].
pub fn parse(tokens: Vec<(Token, SourceSpan)>) -> Result<Vec<Statement>> {
    let mut parser = ScriptParser { tokens, at: 0, depth: 0, loops: 0, masked: false };
    let mut statements = Vec::new();
    while *parser.peek() != Token::End {
        statements.push(parser.statement()?);
    }
    Ok(statements)
}

pub struct ScriptParser {
    tokens: Vec<(Token, SourceSpan)>,
    at: usize,
    pub depth: usize,
    loops: usize,
    /// Whether this is inside a `where`.
    masked: bool,
}

impl ScriptParser {
    pub fn peek(&self) -> &Token {
        self.ahead(0)
    }

    pub fn ahead(&self, by: usize) -> &Token {
        self.tokens.get(self.at + by).map_or(&Token::End, |(token, _)| token)
    }

    pub fn place(&self) -> SourceSpan {
        self.tokens[self.at].1.clone()
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: &SourceSpan) -> SourceSpan {
        start.through(&self.tokens[self.at.saturating_sub(1)].1)
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    pub fn sees(&self, symbol: &'static str) -> bool {
        *self.peek() == Token::Symbol(symbol)
    }

    pub fn take(&mut self, symbol: &'static str) -> bool {
        let found = self.sees(symbol);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    pub fn expected(&self, wanted: &str) -> Error {
        let place = self.place();
        let advice = match self.peek() {
            Token::Symbol("&") => "; logical and is &&",
            Token::Symbol("|") => "; logical or is ||",
            _ => "",
        };
        match place.text() {
            "" => place.error(format!("expected {wanted} before the end of the script")),
            found => place.error(format!("expected {wanted} before '{found}'{advice}")),
        }
    }

    /// Goes one level deeper. The caller restores `depth`.
    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let advice = "split this into several statements";
            return Err(self
                .place()
                .error(format!("nesting is limited to {MAX_NESTING}; {advice}")));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Takes the keyword, and any empty statements before it.
    fn take_keyword(&mut self, keyword: &str) -> bool {
        let empty = (0..).take_while(|&by| *self.ahead(by) == Token::Symbol(";")).count();
        let found = matches!(self.ahead(empty), Token::Word(word) if word == keyword);
        self.at += if found { empty + 1 } else { 0 };
        found
    }

    fn statement(&mut self) -> Result<Statement> {
        let place = self.place();
        if self.take(";") {
            return Ok(Statement::Block(Vec::new()));
        }
        if self.take("{") {
            return self.nested(|parser| parser.block(&place));
        }
        let keyword = KEYWORDS.iter().find(|k| matches!(self.peek(), Token::Word(w) if w == *k));
        let Some(&keyword) = keyword else { return self.simple() };
        if self.masked && keyword != "where" && !keyword.starts_with("else") {
            return Err(place.error(format!("where may hold only assignments, not {keyword}")));
        }
        self.advance();
        match keyword {
            "if" => self.nested(Self::conditional),
            "where" => self.nested(Self::masked),
            "for" | "while" => self.nested(|parser| parser.repeated(place)),
            "else" => Err(place.error("this else follows no if; put several statements in { }")),
            "elsewhere" => {
                Err(place.error("this elsewhere follows no where; put several statements in { }"))
            }
            _ if self.loops == 0 => Err(place.error(format!("{keyword} is outside any loop"))),
            _ => {
                self.expect(";")?;
                Ok(if keyword == "break" { Statement::Break } else { Statement::Continue })
            }
        }
    }

    fn simple(&mut self) -> Result<Statement> {
        let first = self.peek().clone();
        let expression = self.expression()?;
        if !self.take(";") && !self.sees("}") {
            // `wher(x>0) y=1` reads as a hyperslab that lacks its semicolon.
            let advice = match (&first, &*expression.kind) {
                (Token::Word(word), ExprKind::Read(..)) => did_you_mean(word, KEYWORDS),
                _ => String::new(),
            };
            return Err(match self.peek() {
                Token::Symbol(symbol) if *symbol != "{" => self.expected("an operator or ';'"),
                _ => expression.place.after().error(format!("a ';' is missing here{advice}")),
            });
        }
        let assigns = matches!(*expression.kind, ExprKind::Assign(..) | ExprKind::Step { .. });
        if self.masked && !assigns {
            return Err(expression.place.error("where may hold only assignments"));
        }
        Ok(Statement::Expression(expression))
    }

    fn block(&mut self, opening: &SourceSpan) -> Result<Statement> {
        let mut statements = Vec::new();
        while !self.take("}") {
            if *self.peek() == Token::End {
                return Err(opening.error("this block is never closed; add }"));
            }
            statements.push(self.statement()?);
        }
        Ok(Statement::Block(statements))
    }

    fn condition(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn conditional(&mut self) -> Result<Statement> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.condition()?, self.statement()?));
            if !self.take_keyword("else") {
                return Ok(Statement::If(arms, None));
            }
            if self.sees(";") || !self.take_keyword("if") {
                return Ok(Statement::If(arms, Some(Box::new(self.statement()?))));
            }
        }
    }

    fn masked(&mut self) -> Result<Statement> {
        let mask = self.condition()?;
        let was_masked = std::mem::replace(&mut self.masked, true);
        let inside = Box::new(self.statement()?);
        let outside = self.take_keyword("elsewhere").then(|| self.statement()).transpose()?;
        self.masked = was_masked;
        Ok(Statement::Where { mask, inside, outside: outside.map(Box::new) })
    }

    fn repeated(&mut self, place: SourceSpan) -> Result<Statement> {
        let (start, condition, step) = if place.text() == "while" {
            (None, Some(self.condition()?), None)
        } else {
            self.expect("(")?;
            (self.clause(";")?, self.clause(";")?, self.clause(")")?)
        };
        self.loops += 1;
        let body = Box::new(self.statement()?);
        self.loops -= 1;
        let repeated = Statement::Loop { place, condition, step, body };
        Ok(Statement::Block(
            start.map(Statement::Expression).into_iter().chain([repeated]).collect(),
        ))
    }

    fn clause(&mut self, end: &'static str) -> Result<Option<Expr>> {
        let clause = (!self.sees(end)).then(|| self.expression()).transpose()?;
        self.expect(end)?;
        Ok(clause)
    }
}
