//! The shell's integer arithmetic.

use anyhow::{Result, anyhow, ensure};
use brush_parser::ast::{
    ArithmeticExpr, ArithmeticTarget, BinaryOperator, UnaryAssignmentOperator, UnaryOperator,
};

use super::limits::NESTING;
use super::syntax::parse_arithmetic;
use super::variables::{VariablePart, Variables};

/// Evaluates `text`, whose expansions have been made.
pub fn evaluate(text: &str, variables: &mut Variables) -> Result<i64> {
    Evaluator { variables, depth: 0 }.text(text)
}

struct Evaluator<'a> {
    variables: &'a mut Variables,
    /// A variable's value is itself an expression, which may name variables.
    depth: usize,
}

impl Evaluator<'_> {
    fn text(&mut self, text: &str) -> Result<i64> {
        if matches!(text, "" | "0") {
            return Ok(0);
        }
        if let (Ok(number), false) =
            (text.parse(), text.trim_start_matches(['-', '+']).starts_with('0'))
        {
            return Ok(number);
        }
        ensure!(self.depth < NESTING, "{text} refers to itself");
        self.depth += 1;
        let value = self.expression(&parse_arithmetic(text)?);
        self.depth -= 1;
        value
    }

    fn expression(&mut self, expression: &ArithmeticExpr) -> Result<i64> {
        use ArithmeticExpr as E;
        Ok(match expression {
            E::Literal(value) => *value,
            E::Reference(target) => {
                let (name, key) = self.place(target)?;
                self.read(name, &key)?
            }
            E::UnaryOp(operator, operand) => {
                let value = self.expression(operand)?;
                match operator {
                    UnaryOperator::UnaryPlus => value,
                    UnaryOperator::UnaryMinus => value.wrapping_neg(),
                    UnaryOperator::BitwiseNot => !value,
                    UnaryOperator::LogicalNot => i64::from(value == 0),
                }
            }
            E::BinaryOp(operator, left, right) => match (operator, self.expression(left)?) {
                (BinaryOperator::LogicalAnd, 0) => 0,
                (BinaryOperator::LogicalOr, left) if left != 0 => 1,
                (_, left) => apply(*operator, left, self.expression(right)?)?,
            },
            E::Conditional(condition, then, otherwise) => {
                let chosen = if self.expression(condition)? != 0 { then } else { otherwise };
                self.expression(chosen)?
            }
            E::Assignment(target, value) => {
                let value = self.expression(value)?;
                let (name, key) = self.place(target)?;
                self.variables.set_element(name, key, value.to_string())?;
                value
            }
            E::BinaryAssignment(operator, target, operand) => {
                let operand = self.expression(operand)?;
                self.update(target, *operator, operand)?.1
            }
            E::UnaryAssignment(operator, target) => match operator {
                UnaryAssignmentOperator::PrefixIncrement => {
                    self.update(target, BinaryOperator::Add, 1)?.1
                }
                UnaryAssignmentOperator::PrefixDecrement => {
                    self.update(target, BinaryOperator::Add, -1)?.1
                }
                UnaryAssignmentOperator::PostfixIncrement => {
                    self.update(target, BinaryOperator::Add, 1)?.0
                }
                UnaryAssignmentOperator::PostfixDecrement => {
                    self.update(target, BinaryOperator::Add, -1)?.0
                }
            },
        })
    }

    fn place<'t>(&mut self, target: &'t ArithmeticTarget) -> Result<(&'t str, VariablePart)> {
        Ok(match target {
            ArithmeticTarget::Variable(name) => (name, VariablePart::Whole),
            ArithmeticTarget::ArrayElement(name, index) => match &**index {
                ArithmeticExpr::Reference(ArithmeticTarget::Variable(key))
                    if self.variables.is_associative(name) =>
                {
                    (name, VariablePart::Name(key.clone()))
                }
                index => (name, VariablePart::Index(self.expression(index)?)),
            },
        })
    }

    fn read(&mut self, name: &str, key: &VariablePart) -> Result<i64> {
        let text = self.variables.element(name, key).unwrap_or_default().into_owned();
        self.text(&text)
    }

    /// Applies `operator` to a variable, and gives its value before and after.
    fn update(
        &mut self,
        target: &ArithmeticTarget,
        operator: BinaryOperator,
        operand: i64,
    ) -> Result<(i64, i64)> {
        let (name, key) = self.place(target)?;
        let before = self.read(name, &key)?;
        let after = apply(operator, before, operand)?;
        self.variables.set_element(name, key, after.to_string())?;
        Ok((before, after))
    }
}

fn apply(operator: BinaryOperator, left: i64, right: i64) -> Result<i64> {
    use BinaryOperator as B;
    ensure!(right != 0 || !matches!(operator, B::Divide | B::Modulo), "division by zero");
    Ok(match operator {
        B::Power => left.wrapping_pow(
            u32::try_from(right).map_err(|_| anyhow!("the exponent {right} is out of range"))?,
        ),
        B::Multiply => left.wrapping_mul(right),
        B::Divide => left.wrapping_div(right),
        B::Modulo => left.wrapping_rem(right),
        B::Comma => right,
        B::Add => left.wrapping_add(right),
        B::Subtract => left.wrapping_sub(right),
        B::ShiftLeft => left.wrapping_shl(right as u32),
        B::ShiftRight => left.wrapping_shr(right as u32),
        B::LessThan => i64::from(left < right),
        B::LessThanOrEqualTo => i64::from(left <= right),
        B::GreaterThan => i64::from(left > right),
        B::GreaterThanOrEqualTo => i64::from(left >= right),
        B::Equals => i64::from(left == right),
        B::NotEquals => i64::from(left != right),
        B::BitwiseAnd => left & right,
        B::BitwiseXor => left ^ right,
        B::BitwiseOr => left | right,
        B::LogicalAnd => i64::from(left != 0 && right != 0),
        B::LogicalOr => i64::from(left != 0 || right != 0),
    })
}
