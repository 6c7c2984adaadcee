//! Random `ncap2` scripts, and their values by docs/ncap2.md.

use std::fmt;

use fastrand::Rng;

use crate::array::{Array, Cell, Missing, index, statistic};
use crate::dataset::{Dataset, Type};
use crate::inputs::{Dice, Field, Schema};
use crate::reference::promoted;

type Function = (&'static str, fn(f64) -> f64);

/// Each gives a number for any argument.
const FUNCTIONS: [Function; 4] =
    [("sin", f64::sin), ("atan", f64::atan), ("tanh", f64::tanh), ("cos", f64::cos)];

enum Expression {
    Variable(&'static str),
    Number(&'static str, f64, Type),
    Binary(char, Box<Self>, Box<Self>),
    Function(usize, Box<Self>),
    Cast(&'static str, Type, Box<Self>),
    Reduce(&'static str, &'static str, Box<Self>),
    Reverse(&'static str, Box<Self>),
    /// Whether a variable is greater than a number.
    Exceeds(&'static str, u8),
    Abs(Box<Self>),
}

enum Amendment {
    None,
    /// `where(mask>N) r=0`.
    Masked(u8),
    /// `r(0,:,...)=7`, with the dimensions of `r`.
    FirstRow(Vec<&'static str>),
}

pub struct Script {
    pub target: &'static str,
    value: Expression,
    amendment: Amendment,
}

impl Expression {
    /// Something in the shape of `field`.
    fn random(schema: &Schema, field: &Field, depth: u8, random: &mut Rng) -> Self {
        if depth == 0 && field.ty.is_float() && random.one_in(8) {
            return Self::Exceeds(field.name, random.u8(..8));
        } else if depth == 0 {
            return Self::Variable(field.name);
        }
        let inner = Box::new(Self::random(schema, field, depth - 1, random));
        match random.u8(..9) {
            8 => Self::Abs(inner),
            0 => Self::Function(random.usize(..FUNCTIONS.len()), inner),
            1 => {
                let (name, ty) = random.pick(&[("double", Type::Double), ("float", Type::Float)]);
                Self::Cast(name, ty, inner)
            }
            2..5 => {
                let (text, value, ty) = random.pick(&[
                    ("2", 2.0, Type::Int),
                    ("0.1", 0.1, Type::Double),
                    ("3.f", 3.0, Type::Float),
                    ("5s", 5.0, Type::Short),
                ]);
                let number = Box::new(Self::Number(text, value, ty));
                Self::Binary(random.pick(&['+', '-', '*', '/']), inner, number)
            }
            _ => {
                let fits = |other: &&Field| {
                    let shared = field.dims.iter().filter(|dim| other.dims.contains(dim));
                    is_operand(other) && shared.eq(&other.dims)
                };
                let others: Vec<_> = schema.fields.iter().filter(fits).collect();
                let other = Box::new(Self::Variable(random.pick(&others).name));
                Self::Binary(random.pick(&['+', '-', '*']), inner, other)
            }
        }
    }

    /// The expression and all within it, from left to right.
    fn parts(&self) -> Vec<&Self> {
        let within = match self {
            Self::Variable(_) | Self::Exceeds(..) | Self::Number(..) => Vec::new(),
            Self::Binary(_, left, right) => [left.parts(), right.parts()].concat(),
            Self::Function(_, inner)
            | Self::Cast(_, _, inner)
            | Self::Abs(inner)
            | Self::Reduce(_, _, inner)
            | Self::Reverse(_, inner) => inner.parts(),
        };
        [vec![self], within].concat()
    }

    fn evaluate(&self, input: &Dataset, missing: Missing) -> Option<Array> {
        let of = |inner: &Self| inner.evaluate(input, missing);
        let whole = |array: Array| match array.ty.is_integer() {
            true => array.map(|cell| Cell { value: cell.value.trunc(), ..cell }),
            false => array.clone().with_type(array.ty),
        };
        Some(match self {
            Self::Variable(name) => Array::decode(input.variable(&format!("/{name}"))?, missing),
            Self::Number(_, value, ty) => Array::from_fn(*ty, Vec::new(), |_| Cell::exact(*value)),
            Self::Binary(sign, left, right) => {
                let (left, right) = (of(left)?, of(right)?);
                let ty = promoted(left.ty, right.ty);
                let result =
                    left.combine(&right, ty, |a, b| match (sign, a.rounded(ty), b.rounded(ty)) {
                        ('+', a, b) => a + b,
                        ('-', a, b) => a - b,
                        ('*', a, b) => a * b,
                        (_, a, b) => a / b,
                    });
                Some(whole(result)).filter(|result| !result.overflows())?
            }
            Self::Function(function, inner) => {
                let inner = of(inner)?;
                let ty = promoted(Type::Float, inner.ty);
                // No slope is over 1, and libraries differ by a unit in the last place.
                let apply =
                    |x: Cell| Cell { value: FUNCTIONS[*function].1(x.value), ..x }.rounded(ty);
                inner.with_type(ty).map(apply).with_type(ty)
            }
            Self::Cast(_, ty, inner) => of(inner)?.with_type(*ty),
            Self::Reduce(name, dim, inner) => {
                let fold = |samples: &[_]| statistic(name, samples);
                whole(of(inner)?.reduce(&[dim], |_| Cell::exact(1.0), fold))
            }
            Self::Abs(inner) => Some(of(inner)?.map(Cell::abs)).filter(|it| !it.overflows())?,
            Self::Exceeds(name, least) => {
                of(&Self::Variable(name))?.map(|cell| match cell.is_gap() {
                    true => cell,
                    false => Cell::exact((cell.value > f64::from(*least)).into()),
                })
            }
            Self::Reverse(dim, inner) => of(inner)?.reversed(dim),
        })
    }
}

fn is_operand(field: &Field) -> bool {
    field.group.is_empty() && !field.ty.is_text()
}

impl Script {
    pub fn random(schema: &Schema, random: &mut Rng) -> Self {
        let fields: Vec<_> = schema.fields.iter().take(4).filter(|it| is_operand(it)).collect();
        let field = random.pick(&fields);
        let mut value = Expression::random(schema, field, random.u8(..4), random);
        let (mut target, mut amendment) = ("r", Amendment::None);
        match (random.u8(..8), random.choice(&field.dims)) {
            (0 | 1, Some(dim)) => {
                let name = random.pick(&["avg", "min", "max", "ttl"]);
                value = Expression::Reduce(name, dim, Box::new(value));
            }
            (2, Some(dim)) => value = Expression::Reverse(dim, Box::new(value)),
            (3, _) if field.dims.ends_with(&["lat", "lon"]) => {
                amendment = Amendment::Masked(random.u8(2..8));
            }
            (4, Some(_)) => amendment = Amendment::FirstRow(field.dims.clone()),
            (5, _) => target = field.name,
            _ => {}
        }
        Self { target, value, amendment }
    }

    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.value.parts().into_iter().filter_map(|part| match part {
            Expression::Variable(name) | Expression::Exceeds(name, _) => Some(*name),
            _ => None,
        })
    }

    /// Whether every value of the expression reaches the result.
    pub fn is_unamended(&self) -> bool {
        matches!(self.amendment, Amendment::None)
    }

    /// The sums behind a mean or a total.
    pub fn sum(&self, input: &Dataset, missing: Missing) -> Option<Array> {
        let Expression::Reduce("avg" | "ttl", dim, inner) = &self.value else { return None };
        Some(inner.evaluate(input, missing)?.reduce(
            &[dim],
            |_| Cell::exact(1.0),
            |it| statistic("ttl", it),
        ))
    }

    /// The values on the way to the result.
    pub fn steps(&self, input: &Dataset, missing: Missing) -> Vec<Array> {
        self.value.parts().into_iter().filter_map(|part| part.evaluate(input, missing)).collect()
    }

    /// `None` if an integer operation overflows.
    pub fn evaluate(&self, input: &Dataset, missing: Missing) -> Option<Array> {
        let array = self.value.evaluate(input, missing)?;
        let mask = Array::decode(input.variable("/mask").unwrap(), missing);
        Some(Array::from_fn(array.ty, array.dims.clone(), |place| match &self.amendment {
            Amendment::Masked(least) if mask.at(place).value > f64::from(*least) => {
                Cell::exact(0.0)
            }
            Amendment::FirstRow(dims) if index(place, dims[0]) == 0 => Cell::exact(7.0),
            _ => array.at(place),
        }))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(text) | Self::Number(text, ..) => write!(out, "{text}"),
            Self::Binary(sign, left, right) => write!(out, "({left}{sign}{right})"),
            Self::Function(function, inner) => write!(out, "{}({inner})", FUNCTIONS[*function].0),
            Self::Cast(name, _, inner) => write!(out, "{name}({inner})"),
            Self::Reduce(name, dim, inner) => write!(out, "{inner}.{name}(${dim})"),
            Self::Abs(inner) => write!(out, "abs({inner})"),
            Self::Exceeds(name, least) => write!(out, "({name}>{least})"),
            Self::Reverse(dim, inner) => write!(out, "{inner}.reverse(${dim})"),
        }
    }
}

impl fmt::Display for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}={};", self.target, self.value)?;
        match &self.amendment {
            Amendment::None => Ok(()),
            Amendment::Masked(least) => write!(out, "where(mask>{least}) r=0;"),
            Amendment::FirstRow(dims) => write!(out, "r(0{})=7;", ",:".repeat(dims.len() - 1)),
        }
    }
}
