//! The table of functions. Each is also a method of its first argument.

mod dates;
mod grids;
mod gsl;
mod inquiry;
mod missing;
mod numeric;
mod ordering;
mod packing;
mod printing;
mod reductions;

use std::ops::RangeInclusive;

use anyhow::{Error, Result, bail};

use super::array::Array;
use super::interpreter::Interpreter;
use super::syntax::{Expr, ExprKind, NameReference, SourceSpan};
use crate::dataset::did_you_mean;

pub struct Function {
    pub name: &'static str,
    /// How many it takes.
    arguments: RangeInclusive<usize>,
    pub action: FunctionBody,
}

/// Arguments are passed unevaluated, since some are names.
type FunctionBody = fn(&mut Interpreter, FunctionCall) -> Result<Array>;

#[derive(Clone, Copy)]
pub struct FunctionCall<'a> {
    pub arguments: &'a [Expr],
    pub place: &'a SourceSpan,
}

const ANY: usize = usize::MAX;

const TABLES: [&[Function]; 15] = [
    numeric::FUNCTIONS,
    reductions::FUNCTIONS,
    missing::FUNCTIONS,
    packing::FUNCTIONS,
    ordering::FUNCTIONS,
    grids::FUNCTIONS,
    inquiry::FUNCTIONS,
    printing::FUNCTIONS,
    dates::FUNCTIONS,
    gsl::special::FUNCTIONS,
    gsl::distributions::FUNCTIONS,
    gsl::random::FUNCTIONS,
    gsl::statistics::FUNCTIONS,
    gsl::fits::FUNCTIONS,
    gsl::interpolation::FUNCTIONS,
];

/// NCO's functions that are left out, beside some of the GNU Scientific Library.
const LEFT_OUT: [&str; 14] = [
    "bilinear_interp",
    "bilinear_interp_wrap",
    "clbtime",
    "imask",
    "imask_fill",
    "imask_make",
    "linear_fill_miss",
    "mask_clip",
    "ncap_stats_wvariance",
    "print_kml",
    "print_kml_filter",
    "solar_zenith_angle",
    "weighted_fill_miss",
    "xratio",
];

const fn function(
    name: &'static str,
    arguments: RangeInclusive<usize>,
    action: FunctionBody,
) -> Function {
    Function { name, arguments, action }
}

impl Function {
    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        TABLES.iter().copied().flatten().map(|function| function.name)
    }

    /// Refuses the functions that are left out.
    pub fn find(name: &str, place: &SourceSpan) -> Result<Option<&'static Self>> {
        let found = TABLES.iter().copied().flatten().find(|function| function.name == name);
        if found.is_none() && (name.starts_with("gsl_") || LEFT_OUT.contains(&name)) {
            return Err(
                place.error(format!("{name} is not supported; ncap2 -f lists the functions"))
            );
        }
        Ok(found)
    }

    pub fn unknown(name: &str, place: &SourceSpan) -> Error {
        let near = if name == "mean" {
            "; did you mean avg?".into()
        } else {
            did_you_mean(name, Self::names())
        };
        let advice = if near.is_empty() { "; ncap2 -f lists them" } else { &near };
        place.error(format!("there is no method {name}{advice}"))
    }

    pub fn check_count(&self, count: usize, place: &SourceSpan) -> Result<()> {
        let wanted = match (*self.arguments.start(), *self.arguments.end()) {
            _ if self.arguments.contains(&count) => return Ok(()),
            (1, 1) => "1 argument".to_owned(),
            (least, ANY) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        let name = self.name;
        Err(place.error(format!("{name} takes {wanted}, counting a method's object, not {count}")))
    }
}

impl FunctionCall<'_> {
    fn array(&self, script: &mut Interpreter, index: usize) -> Result<Array> {
        script.evaluate(&self.arguments[index])
    }

    /// The variable or attribute that an argument names.
    fn reference(&self, script: &mut Interpreter, index: usize) -> Result<NameReference> {
        let argument = &self.arguments[index];
        match &*argument.kind {
            ExprKind::Read(reference, None) | ExprKind::ByReference(reference) => {
                Ok(script.resolve(reference)?.into_owned())
            }
            _ => Err(argument.place.error("this must be a name, not an expression")),
        }
    }

    /// The name of the variable that is the first argument.
    fn variable(&self, script: &mut Interpreter) -> Result<String> {
        match self.reference(script, 0)? {
            NameReference::Variable { name, .. } if script.symbols.exists(&name) => Ok(name),
            NameReference::Variable { name, .. } => Err(script.symbols.unknown(&name)),
            _ => bail!("this needs a variable, not an attribute"),
        }
    }

    /// The name of a variable, new or old, that is to receive a result.
    fn target(&self, script: &mut Interpreter, index: usize) -> Result<(String, bool)> {
        match self.reference(script, index)? {
            NameReference::Variable { name, ram } => Ok((name, ram)),
            _ => Err(self.arguments[index].place.error("this must be a variable, as in &v")),
        }
    }

    /// The dimensions that the arguments after the first name.
    fn dimension_names(&self) -> Result<Vec<&(String, SourceSpan)>> {
        let mut all = Vec::new();
        for argument in &self.arguments[1..] {
            let ExprKind::Dimensions(names) = &*argument.kind else {
                return Err(argument.place.error("this must be a dimension, such as $time"));
            };
            all.extend(names);
        }
        Ok(all)
    }

    /// The axes of `array` that those are, by name or as `$0`, `$1` and so on. A dimension that the
    /// array lacks is passed over, as in NCO, with a warning.
    fn axes(&self, script: &mut Interpreter, array: &Array) -> Result<Vec<usize>> {
        let mut axes = Vec::new();
        for (name, place) in self.dimension_names()? {
            let own = || script.symbols.describe(&array.axes, array.shape());
            let dim = script.symbols.dimension(name);
            let named: Vec<usize> = match (dim, name.parse::<usize>()) {
                (Ok(dim), _) => {
                    (0..array.axes.len()).filter(|&at| array.axes[at].dim() == Some(dim)).collect()
                }
                (_, Ok(axis)) => (0..array.axes.len()).filter(|&at| at == axis).collect(),
                (Err(error), _) => return Err(place.locate(error)),
            };
            if named.is_empty() {
                let label = &script.calculator.graph.label;
                script.calculator.notices.warn(format!("{label}: ${name} is not among {}", own()));
            }
            axes.extend(named.into_iter().filter(|axis| !axes.contains(axis)).collect::<Vec<_>>());
        }
        Ok(axes)
    }
}

/// The value of a function that is called for its effect.
fn done() -> Result<Array> {
    Ok(Array::count(1))
}
