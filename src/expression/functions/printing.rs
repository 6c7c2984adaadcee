//! `print` and `sprint`, in NCO's layouts.

use std::io::Write;

use anyhow::{Result, bail};

use super::{Function, FunctionCall, done, function};
use crate::dataset::{ByteOrder, Cut, DataType, Effort, Field, Number, Region, Values, Work};
use crate::expression::array::Array;
use crate::expression::graph::{Node, NodeRef};
use crate::expression::interpreter::Interpreter;
use crate::expression::symbols::TYPE_CODES;
use crate::expression::syntax::{ExprKind, NameReference};
use crate::kernel::Statistic;
use crate::ops::print::format::{Argument, PrintFormat, SpecifierKind};
use crate::plan::{Report, Tiling};

pub const FUNCTIONS: &[Function] = &[
    function("print", 1..=2, print),
    function("sprint", 1..=2, |script, call| {
        let text = sprint(script, call)?;
        Ok(Array::attribute(Values::from_bytes(DataType::Char, ByteOrder::NATIVE, &text)))
    }),
    function("sprint4", 1..=2, |script, call| {
        Ok(Array::attribute(Values::from_items(DataType::String, vec![sprint(script, call)?])))
    }),
];

const BLOCK_ELEMENTS: usize = 1 << 16;

/// How an array's elements are written out.
struct PrintLayout {
    opening: String,
    /// The name to put, with its index, before each element.
    indexed: Option<String>,
    format: PrintFormat,
    separator: &'static str,
    closing: &'static str,
}

fn print(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (values, layout) = match on_disk(script, call)? {
        Some((name, stored)) => {
            let layout = PrintLayout::of_variable(name, &stored, format(script, call)?)?;
            (stored, layout)
        }
        None => expression(script, call, "\n")?,
    };
    if values.values().is_some() {
        let mut text = Vec::new();
        layout.write(&values, &mut text)?;
        script.calculator.graph.print(&text)?;
        return done();
    }
    // A format that does not suit the type is refused before any work.
    let mut sample = Values::unfilled(values.ty(), 1);
    sample.bytes_mut().fill(0);
    layout.write(&Node::known(&[], sample), &mut Vec::new())?;
    let mut work = Work::default();
    blocks(&values).for_each(|region| values.cost(&region, &mut work));
    work.add(Effort::PrintElements, values.elements());
    let printed = values.clone();
    // Only the values tell whether a valid range is stale, and what is printed cannot be taken back.
    let mut awaited = values.clone();
    if values.ty().is_numeric() && script.symbols.heeds_a_range() {
        awaited = script.calculator.reduce_all(Array::list(values), Statistic::Max)?.values;
    }
    script
        .calculator
        .graph
        .report(&awaited, Report::new(work, move |out| layout.write(&printed, out)))?;
    done()
}

fn sprint(script: &mut Interpreter, call: FunctionCall) -> Result<Vec<u8>> {
    let (values, layout) = expression(script, call, "")?;
    let known = Node::known(values.shape(), script.calculator.graph.values(&values)?);
    let mut text = Vec::new();
    layout.write(&known, &mut text)?;
    Ok(text)
}

fn format(script: &mut Interpreter, call: FunctionCall) -> Result<Option<PrintFormat>> {
    let Some(argument) = call.arguments.get(1) else { return Ok(None) };
    let text = script.text(argument)?;
    PrintFormat::parse(text.as_bytes()).map(Some).map_err(|error| argument.place.locate(error))
}

/// The name and the stored numbers of the first argument, if that is a variable not in RAM.
fn on_disk(script: &mut Interpreter, call: FunctionCall) -> Result<Option<(String, NodeRef)>> {
    let ExprKind::Read(reference, None) = &*call.arguments[0].kind else { return Ok(None) };
    match script.resolve(reference)?.into_owned() {
        NameReference::Variable { name, .. }
            if script.symbols.is_on_disk(&name) && !script.symbols.ram.contains_key(&name) =>
        {
            let stored = script.symbols.variable(&name, &script.calculator)?.stored().clone();
            Ok(Some((name, stored)))
        }
        _ => Ok(None),
    }
}

/// `closing` ends a listing of numbers that has no format.
fn expression(
    script: &mut Interpreter,
    call: FunctionCall,
    closing: &'static str,
) -> Result<(NodeRef, PrintLayout)> {
    let array = call.array(script, 0)?;
    let (array, ty) = (script.calculator.filled(array.clone())?, array.ty());
    let layout = match format(script, call)? {
        Some(format) => PrintLayout::plain(format),
        None if !ty.is_numeric() => {
            PrintLayout { separator: ", ", ..PrintLayout::plain(default_format(ty)?) }
        }
        None => {
            let name = match (&*call.arguments[0].kind, &array.ancestor) {
                (ExprKind::Read(NameReference::Attribute { owner, name }, _), _) => {
                    format!("{owner}@{name}")
                }
                (ExprKind::DimensionSize(_), _) => "~dmn".to_owned(),
                (_, Some(ancestor)) => ancestor.name.clone(),
                _ => format!("~{ty}"),
            };
            let code =
                TYPE_CODES.iter().find(|(known, _)| *known == ty).map_or("", |(_, code)| code);
            let opening = format!("{name}, size = {} {code}, value = ", array.elements());
            PrintLayout {
                opening,
                separator: ", ",
                closing,
                ..PrintLayout::plain(default_format(ty)?)
            }
        }
    };
    Ok((array.values, layout))
}

fn default_format(ty: DataType) -> Result<PrintFormat> {
    PrintFormat::parse(match ty {
        DataType::Float => b"%g",
        DataType::Double => b"%.12g",
        DataType::Char | DataType::String => b"%s",
        DataType::User(_) => bail!("a user-defined type cannot be printed here; use ncks"),
        _ => b"%d",
    })
}

/// Regions that follow each other in row-major order.
fn blocks(values: &Node) -> impl Iterator<Item = Region> + use<> {
    let elements = if values.ty() == DataType::Char { values.elements() } else { BLOCK_ELEMENTS };
    let grid = Tiling::blocks(values.shape(), vec![Cut::ANYWHERE; values.shape().len()], elements);
    (0..grid.count()).map(move |index| grid.region(index))
}

impl PrintLayout {
    fn plain(format: PrintFormat) -> Self {
        Self { opening: String::new(), indexed: None, format, separator: "", closing: "" }
    }

    fn of_variable(name: String, stored: &Node, format: Option<PrintFormat>) -> Result<Self> {
        if let Some(format) = format {
            return Ok(Self { closing: "\n", ..Self::plain(format) });
        }
        let plain = Self { closing: " \n\n", ..Self::plain(default_format(stored.ty())?) };
        Ok(match stored.shape() {
            [] => Self { opening: format!("{name} = "), ..plain },
            _ if stored.ty() == DataType::Char => {
                let last = stored.elements().saturating_sub(1);
                Self { opening: format!("{name}[0--{last}]=\""), closing: "\" \n\n", ..plain }
            }
            _ => Self { indexed: Some(name), separator: " \n", ..plain },
        })
    }

    fn write(&self, values: &Node, out: &mut dyn Write) -> Result<()> {
        let whole_text = self.format.kinds().all(|kind| kind == SpecifierKind::Text);
        let (mut text, mut index) = (self.opening.clone().into_bytes(), 0);
        for region in blocks(values) {
            let block = values.read(&region)?;
            let arguments: Vec<Argument> = match block.ty() {
                DataType::Char if whole_text => {
                    let end = block
                        .bytes()
                        .iter()
                        .rposition(|&byte| byte != 0)
                        .map_or(0, |last| last + 1);
                    vec![Argument::Text(&block.bytes()[..end])]
                }
                DataType::Char => block.bytes().iter().copied().map(Argument::Char).collect(),
                DataType::String => block.items().iter().map(|item| Argument::Text(item)).collect(),
                _ => block.numbers().map(argument).collect(),
            };
            for argument in arguments {
                text.extend(if index > 0 { self.separator } else { "" }.as_bytes());
                if let Some(name) = &self.indexed {
                    write!(text, "{name}[{index}]=")?;
                }
                self.format.write(&mut text, &[argument])?;
                index += 1;
            }
            out.write_all(&text)?;
            text.clear();
        }
        text.extend(self.closing.as_bytes());
        Ok(out.write_all(&text)?)
    }
}

fn argument(number: Number) -> Argument<'static> {
    match number {
        Number::Int(value) => {
            i64::try_from(value).map_or(Argument::Unsigned(value as u64), Argument::Signed)
        }
        Number::Float(value) => Argument::Float(value),
    }
}
