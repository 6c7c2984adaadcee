//! Mathematical functions and conversions.

use anyhow::{Context, Result};

use super::{Function, FunctionCall, function};
use crate::dataset::{DataType, Values};
use crate::expression::array::{Array, promoted};
use crate::expression::graph::{Math, Op};
use crate::expression::interpreter::Interpreter;
use crate::expression::symbols::TYPE_CODES;
use crate::expression::syntax::BinaryOp;

macro_rules! math {
    ($name:literal, $single:path, $double:path) => {
        math!($name, Math::Library($single, $double))
    };
    ($name:literal, $function:expr) => {
        function($name, 1..=1, |script, call| {
            let array = call.array(script, 0)?;
            script.calculator.math($function, array, call.place)
        })
    };
}

macro_rules! conversion {
    ($name:literal, $ty:ident) => {
        function($name, 1..=1, |script, call| convert(script, call, DataType::$ty))
    };
}

pub const FUNCTIONS: &[Function] = &[
    math!("acos", f32::acos, f64::acos),
    math!("acosh", libm::acoshf, libm::acosh),
    math!("asin", f32::asin, f64::asin),
    math!("asinh", libm::asinhf, libm::asinh),
    math!("atan", f32::atan, f64::atan),
    math!("atanh", libm::atanhf, libm::atanh),
    math!("ceil", Math::Ceil),
    math!("cos", f32::cos, f64::cos),
    math!("cosh", f32::cosh, f64::cosh),
    math!("erf", libm::erff, libm::erf),
    math!("erfc", libm::erfcf, libm::erfc),
    math!("exp", f32::exp, f64::exp),
    math!("floor", Math::Floor),
    math!("gamma", libm::tgammaf, libm::tgamma),
    math!("ln", f32::ln, f64::ln),
    math!("log", f32::ln, f64::ln),
    math!("log10", f32::log10, f64::log10),
    math!("nearbyint", Math::Rint),
    math!("rint", Math::Rint),
    math!("round", Math::Round),
    math!("sin", f32::sin, f64::sin),
    math!("sinh", f32::sinh, f64::sinh),
    math!("sqrt", Math::Sqrt),
    math!("tan", f32::tan, f64::tan),
    math!("tanh", f32::tanh, f64::tanh),
    math!("trunc", Math::Trunc),
    function("abs", 1..=1, |script, call| {
        let array = call.array(script, 0)?;
        script.calculator.signed(Op::Abs, array, call.place)
    }),
    function("fabs", 1..=1, |script, call| {
        let array = call.array(script, 0)?;
        let ty = promoted(array.ty(), DataType::Float);
        let array = script.calculator.convert(array, ty, call.place)?;
        script.calculator.signed(Op::Abs, array, call.place)
    }),
    function("sqr", 1..=1, |script, call| {
        let array = call.array(script, 0)?;
        script.calculator.binary(BinaryOp::Multiply, array.clone(), array, call.place)
    }),
    function("pow", 2..=2, |script, call| pair(script, call, BinaryOp::Power)),
    function("atan2", 2..=2, |script, call| pair(script, call, BinaryOp::Atan2)),
    conversion!("byte", Byte),
    conversion!("char", Char),
    conversion!("short", Short),
    conversion!("int", Int),
    conversion!("long", Int),
    conversion!("float", Float),
    conversion!("double", Double),
    conversion!("ubyte", UByte),
    conversion!("ushort", UShort),
    conversion!("uint", UInt),
    conversion!("int64", Int64),
    conversion!("uint64", UInt64),
    function("convert", 2..=2, |script, call| {
        let code = usize::try_from(script.integer(&call.arguments[1])? - 1).ok();
        let known = code.and_then(|code| TYPE_CODES.get(code));
        convert(script, call, known.context("convert takes a type, such as NC_FLOAT")?.0)
    }),
    function("atoi", 1..=1, |script, call| parse(script, call, DataType::Int)),
    function("atol", 1..=1, |script, call| parse(script, call, DataType::Int64)),
];

fn convert(script: &mut Interpreter, call: FunctionCall, ty: DataType) -> Result<Array> {
    let array = call.array(script, 0)?;
    script.calculator.convert(array, ty, call.place)
}

fn pair(script: &mut Interpreter, call: FunctionCall, operator: BinaryOp) -> Result<Array> {
    let (a, b) = (call.array(script, 0)?, call.array(script, 1)?);
    script.combine(operator, a, b, call.place)
}

/// The whole number with which a text begins.
fn parse(script: &mut Interpreter, call: FunctionCall, ty: DataType) -> Result<Array> {
    let text = script.text(&call.arguments[0])?;
    let rest = text.trim_start();
    let ends = |&(at, c): &(usize, char)| !(c.is_ascii_digit() || (at == 0 && "+-".contains(c)));
    let digits = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
    let number: i64 =
        digits.parse().ok().with_context(|| format!("{text:?} is not a whole number"))?;
    script.calculator.convert(Array::literal(Values::from_slice(&[number])), ty, call.place)
}
