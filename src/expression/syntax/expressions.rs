//! Parses expressions, with NCO's precedence.

use anyhow::Result;

use super::lexer::Token;
use super::parser::{KEYWORDS, ScriptParser};
use super::{
    AssignmentTarget, BinaryOp, Expr, ExprKind, NameReference, SourceSpan, Subscript, Unary,
};
use crate::dataset::{DataType, Number, Values};
use crate::expression::functions::Function;

/// The operators that group from the left, loosest first.
const LEVELS: [&[(&str, BinaryOp)]; 7] = [
    &[("||", BinaryOp::Or)],
    &[("&&", BinaryOp::And)],
    &[("==", BinaryOp::Equal), ("!=", BinaryOp::NotEqual)],
    &[
        ("<", BinaryOp::Less),
        ("<=", BinaryOp::LessOrEqual),
        (">", BinaryOp::Greater),
        (">=", BinaryOp::GreaterOrEqual),
    ],
    &[("<<", BinaryOp::AtMost), (">>", BinaryOp::AtLeast)],
    &[("+", BinaryOp::Add), ("-", BinaryOp::Subtract)],
    &[("*", BinaryOp::Multiply), ("/", BinaryOp::Divide), ("%", BinaryOp::Remainder)],
];
const UPDATES: [(&str, BinaryOp); 4] = [
    ("+=", BinaryOp::Add),
    ("-=", BinaryOp::Subtract),
    ("*=", BinaryOp::Multiply),
    ("/=", BinaryOp::Divide),
];
const STEPS: [(&str, BinaryOp); 2] = [("++", BinaryOp::Add), ("--", BinaryOp::Subtract)];

impl ScriptParser {
    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(Self::assignment)
    }

    fn finish(&self, start: &SourceSpan, kind: ExprKind) -> Expr {
        Expr { kind: Box::new(kind), place: self.since(start) }
    }

    fn operator(&mut self, among: &[(&'static str, BinaryOp)]) -> Option<BinaryOp> {
        among.iter().find(|(symbol, _)| self.take(symbol)).map(|&(_, operator)| operator)
    }

    /// Items separated by commas, up to and including `close`.
    fn list<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() && !self.take(",") {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn assignment(&mut self) -> Result<Expr> {
        let start = self.place();
        let left = self.choice()?;
        if self.take("[") {
            return self.cast(left);
        }
        let update = self.operator(&UPDATES);
        if update.is_none() && !self.take("=") {
            return Ok(left);
        }
        let kind = ExprKind::Assign(target(left)?, update, self.expression()?);
        Ok(self.finish(&start, kind))
    }

    fn cast(&mut self, left: Expr) -> Result<Expr> {
        let mut target = target(left)?;
        let start = target.place.clone();
        target.cast = Some(self.list("]", Self::dimension)?);
        if target.subscripts.is_some() || !self.take("=") {
            let message = "[ ] lists the dimensions of a variable before '='; subscripts go in ( )";
            return Err(self.since(&start).error(message));
        }
        let kind = ExprKind::Assign(target, None, self.expression()?);
        Ok(self.finish(&start, kind))
    }

    fn dimension(&mut self) -> Result<(String, SourceSpan)> {
        let place = self.place();
        match self.advance() {
            Token::Dimension(name) | Token::Word(name) | Token::Name(name) => Ok((name, place)),
            _ => Err(place.error("expected a dimension's name; subscripts go in ( ), not [ ]")),
        }
    }

    fn choice(&mut self) -> Result<Expr> {
        let start = self.place();
        let condition = self.chain(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let chosen = self.expression()?;
        self.expect(":")?;
        let kind = ExprKind::Choice(condition, chosen, self.nested(Self::choice)?);
        Ok(self.finish(&start, kind))
    }

    fn chain(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.power() };
        let start = self.place();
        let first = self.chain(level + 1)?;
        let mut rest = Vec::new();
        loop {
            let place = self.place();
            let Some(operator) = self.operator(operators) else { break };
            // NCO reads a**b as a times the RAM variable b.
            let points = matches!(self.ahead(1), Token::Name(name) if name.contains('@'));
            if place.through(&self.place()).text() == "**" && !points {
                return Err(place.through(&self.place()).error("powers are written with ^"));
            }
            rest.push((operator, place, self.chain(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { self.finish(&start, ExprKind::Chain(first, rest)) })
    }

    /// A sign binds more tightly than `^`, as in NCO: `-2^2` is 4.
    fn power(&mut self) -> Result<Expr> {
        let start = self.place();
        let base = self.unary()?;
        let place = self.place();
        if !self.take("^") {
            return Ok(base);
        }
        let exponent = self.nested(Self::power)?;
        Ok(self.finish(&start, ExprKind::Chain(base, vec![(BinaryOp::Power, place, exponent)])))
    }

    fn unary(&mut self) -> Result<Expr> {
        let start = self.place();
        // The sign is part of the number, so that the least value of a type can be written.
        if let (true, &Token::Number(Number::Int(value), ty)) = (self.sees("-"), self.ahead(1)) {
            self.advance();
            self.advance();
            return self.number(&start, Number::Int(-value), ty);
        }
        let kind = if let Some(by) = self.operator(&STEPS) {
            ExprKind::Step { target: target(self.nested(Self::unary)?)?, by, postfix: false }
        } else if self.take("-") {
            ExprKind::Unary(Unary::Negate, self.nested(Self::unary)?)
        } else if self.take("!") {
            ExprKind::Unary(Unary::Not, self.nested(Self::unary)?)
        } else if self.take("+") {
            return self.nested(Self::unary);
        } else {
            return self.postfix();
        };
        Ok(self.finish(&start, kind))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let (start, depth) = (self.place(), self.depth);
        let mut object = self.primary()?;
        while self.take(".") {
            self.descend()?;
            let place = self.place();
            let Token::Word(name) = self.advance() else {
                return Err(place.error("expected a method's name after '.'"));
            };
            let function = Function::find(&name, &place)?;
            let function = function.ok_or_else(|| Function::unknown(&name, &place))?;
            if !self.take("(") {
                return Err(place.error(format!("a method needs brackets: {name}()")));
            }
            let mut arguments = self.list(")", Self::expression)?;
            arguments.insert(0, object);
            object = self.call(&start, function, arguments)?;
        }
        self.depth = depth;
        let Some(by) = self.operator(&STEPS) else { return Ok(object) };
        let kind = ExprKind::Step { target: target(object)?, by, postfix: true };
        Ok(self.finish(&start, kind))
    }

    fn call(
        &self,
        start: &SourceSpan,
        function: &'static Function,
        all: Vec<Expr>,
    ) -> Result<Expr> {
        function.check_count(all.len(), &self.since(start))?;
        Ok(self.finish(start, ExprKind::Call(function, all)))
    }

    fn number(&self, start: &SourceSpan, number: Number, ty: DataType) -> Result<Expr> {
        let values = Values::from_numbers(ty, &[number]).ok_or_else(|| {
            let advice = "end it in .0 for a double, or in ll for an int64";
            let advice = if ty.is_float() { "leave out the f" } else { advice };
            self.since(start).error(format!("{number} does not fit in {ty}; {advice}"))
        })?;
        Ok(self.finish(start, ExprKind::Literal(values)))
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.place();
        let kind = match self.peek().clone() {
            Token::Word(_) | Token::Name(_) | Token::Symbol("*") => return self.named(),
            Token::Number(number, ty) => {
                self.advance();
                return self.number(&start, number, ty);
            }
            Token::Text(text) => {
                self.advance();
                ExprKind::Literal(text)
            }
            Token::Dimension(name) => {
                self.advance();
                self.dimension_or_size(name, &start)?
            }
            _ if self.take("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(inner);
            }
            _ if self.take("{") => ExprKind::List(self.list("}", Self::expression)?),
            _ if self.take("&") => ExprKind::ByReference(self.reference()?),
            Token::Symbol("/") if matches!(self.ahead(1), Token::Dimension(_)) => {
                self.advance();
                ExprKind::Dimensions(self.list("/", Self::dimension)?)
            }
            _ => return Err(self.expected("a value")),
        };
        Ok(self.finish(&start, kind))
    }

    fn dimension_or_size(&mut self, name: String, place: &SourceSpan) -> Result<ExprKind> {
        if !self.take(".") {
            return Ok(ExprKind::Dimensions(vec![(name, place.clone())]));
        }
        if !matches!(self.advance(), Token::Word(word) if word == "size") {
            return Err(self
                .since(place)
                .error(format!("a dimension has only a size: ${name}.size")));
        }
        if self.take("(") {
            self.expect(")")?;
        }
        Ok(ExprKind::DimensionSize(name))
    }

    fn reference(&mut self) -> Result<NameReference> {
        let starred = self.take("*");
        let reference = match self.peek() {
            Token::Word(word) if !KEYWORDS.contains(&word.as_str()) => NameReference::named(word),
            Token::Name(name) => NameReference::named(name),
            _ => return Err(self.expected("a variable or an attribute")),
        };
        self.advance();
        Ok(match reference {
            NameReference::Variable { name, .. } => NameReference::Variable { name, ram: starred },
            NameReference::Attribute { owner, name } if starred => {
                NameReference::Pointer { owner, name }
            }
            other => other,
        })
    }

    /// A name, a hyperslab or a call.
    fn named(&mut self) -> Result<Expr> {
        let (start, first) = (self.place(), self.peek().clone());
        let reference = self.reference()?;
        if !self.take("(") {
            return Ok(self.finish(&start, ExprKind::Read(reference, None)));
        }
        let subscripts = self.list(")", Self::subscript)?;
        // With a range among its subscripts, a function's name is a variable's.
        if let Token::Word(word) = first
            && subscripts.iter().all(|subscript| matches!(subscript, Subscript::Index(_)))
            && let Some(function) = Function::find(&word, &start)?
        {
            let arguments = subscripts.into_iter().filter_map(|subscript| match subscript {
                Subscript::Index(argument) => Some(argument),
                Subscript::Range(_) => None,
            });
            return self.call(&start, function, arguments.collect());
        }
        Ok(self.finish(&start, ExprKind::Read(reference, Some(subscripts))))
    }

    fn subscript(&mut self) -> Result<Subscript> {
        let part = |parser: &mut Self| {
            let absent = [":", ",", ")"].iter().any(|symbol| parser.sees(symbol));
            (!absent).then(|| parser.expression()).transpose()
        };
        let start = part(self)?;
        if !self.take(":") {
            return start.map(Subscript::Index).ok_or_else(|| self.expected("a value or ':'"));
        }
        let end = part(self)?;
        let stride = if self.take(":") { part(self)? } else { None };
        Ok(Subscript::Range([start, end, stride]))
    }
}

fn target(expression: Expr) -> Result<AssignmentTarget> {
    let Expr { kind, place } = expression;
    match *kind {
        ExprKind::Read(reference, subscripts) => {
            Ok(AssignmentTarget { reference, place, subscripts, cast: None })
        }
        ExprKind::Call(function, _) => Err(place.error(format!(
            "cannot assign to a call; if {0} is a variable, quote it: '{0}'",
            function.name
        ))),
        _ => Err(place.error("only a variable or an attribute can be assigned; == compares")),
    }
}
