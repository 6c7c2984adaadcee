//! Where ncops's output differs from NCO's, and from the reference.

use std::fmt::Debug;
use std::sync::LazyLock;

use regex::Regex;

use crate::array::{Array, Cell, places};
use crate::case::{Case, Operation};
use crate::dataset::{Attributes, Dataset, Type, Values, Variable};
use crate::reference::{Expected, Kind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aspect<'a> {
    /// ncops did what NCO failed to do.
    NcoFails,
    /// NCO did what ncops refused to do, in these words.
    Refusal(&'a str),
    Printed,
    Format,
    Groups,
    Dimensions,
    Variables,
    /// From here on, of one variable or group.
    Type,
    Shape,
    Chunks,
    Compression,
    Values,
    /// Its name, and ncops's and NCO's values.
    Attribute(&'a str, Option<&'a Values>, Option<&'a Values>),
    AttributeOrder,
}

pub struct Difference<'a> {
    pub aspect: Aspect<'a>,
    /// The path of the variable, or of the group with a slash after it.
    pub owner: String,
    /// ncops's variable and NCO's.
    pub variables: Option<(&'a Variable, &'a Variable)>,
    pub text: String,
}

impl<'a> Difference<'a> {
    pub fn new(aspect: Aspect<'a>, text: String) -> Self {
        Self { aspect, owner: String::new(), variables: None, text }
    }
}

/// The differences found so far in one variable or group.
struct Findings<'a> {
    owner: String,
    variables: Option<(&'a Variable, &'a Variable)>,
    found: Vec<Difference<'a>>,
}

impl<'a> Findings<'a> {
    fn compare<T: PartialEq + Debug>(&mut self, aspect: Aspect<'a>, ours: T, theirs: T) {
        if ours != theirs {
            let what = match aspect {
                Aspect::Attribute(name, ..) => format!("@{name}"),
                _ => format!("{aspect:?}"),
            };
            let text = format!("{} {what}: ours {ours:?}, NCO {theirs:?}", self.owner);
            let (owner, variables) = (self.owner.clone(), self.variables);
            self.found.push(Difference { aspect, owner, variables, text });
        }
    }

    fn attributes(&mut self, ours: &'a Attributes, theirs: &'a Attributes) {
        let names = |these: &'a Attributes, other: &Attributes, is_shared| -> Vec<&'a str> {
            let names = these.0.iter().map(|(name, _)| name.as_str());
            names.filter(|name| other.has(name) == is_shared).collect()
        };
        let shared = names(ours, theirs, true);
        self.compare(Aspect::AttributeOrder, &shared, &names(theirs, ours, true));
        for name in [shared, names(ours, theirs, false), names(theirs, ours, false)].concat() {
            let (ours, theirs) = (ours.get(name), theirs.get(name));
            let undated = |values: Option<&Values>| match name.starts_with("history") {
                true => values.and_then(Values::text).map(|text| without_dates(&text)),
                false => values.cloned(),
            };
            self.compare(Aspect::Attribute(name, ours, theirs), undated(ours), undated(theirs));
        }
    }
}

fn without_dates(history: &str) -> Values {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[A-Za-z]{3} [A-Za-z]{3} .. ..:..:.. [0-9]{4}").unwrap());
    Values::characters(&DATE.replace_all(history, "DATE"))
}

pub fn printed(ours: &str, theirs: &str) -> Option<Difference<'static>> {
    let lines = |text| str::split(text, '\n').map(Some).chain([None]);
    let (ours, theirs) = lines(ours).zip(lines(theirs)).find(|(a, b)| a != b)?;
    Some(Difference::new(Aspect::Printed, format!("printed: ours {ours:?}, NCO {theirs:?}")))
}

/// Metadata must be the same, and so must values that are only moved. Computed ones may differ by
/// their rounding errors.
pub fn with_nco<'a>(case: &Case, ours: &'a Dataset, theirs: &'a Dataset) -> Vec<Difference<'a>> {
    let mut findings = Findings { owner: "/".to_owned(), variables: None, found: Vec::new() };
    findings.compare(Aspect::Format, ours.format, theirs.format);
    let groups = |it: &'a Dataset| it.group_paths().collect::<Vec<_>>();
    findings.compare(Aspect::Groups, groups(ours), groups(theirs));
    let variables = |it: &Dataset| it.variables.iter().map(Variable::path).collect::<Vec<_>>();
    findings.compare(Aspect::Variables, variables(ours), variables(theirs));
    for group in &ours.groups {
        let Some(twin) = theirs.groups.iter().find(|it| it.path == group.path) else { continue };
        findings.owner = format!("{}/", group.path);
        findings.compare(Aspect::Dimensions, &group.dimensions, &twin.dimensions);
        findings.attributes(&group.attributes, &twin.attributes);
    }
    for variable in &ours.variables {
        let Some(twin) = theirs.variable(&variable.path()) else { continue };
        (findings.owner, findings.variables) = (variable.path(), Some((variable, twin)));
        findings.compare(Aspect::Type, variable.data.ty, twin.data.ty);
        findings.compare(
            Aspect::Shape,
            (&variable.dims, &variable.shape),
            (&twin.dims, &twin.shape),
        );
        findings.compare(Aspect::Chunks, &variable.chunks, &twin.chunks);
        findings.compare(Aspect::Compression, variable.compression, twin.compression);
        findings.attributes(&variable.attributes, &twin.attributes);
        if let Some(at) = first_unequal(case, variable, twin) {
            let item = |variable: &'a Variable| (at, variable.data.items.get(at));
            findings.compare(Aspect::Values, item(variable), item(twin));
        }
    }
    findings.found
}

fn first_unequal(case: &Case, ours: &Variable, theirs: &Variable) -> Option<usize> {
    let expected = case.expected(&ours.group, &ours.name, case.missing);
    let cells = expected.filter(|it| it.is_computed && !ours.is_packed());
    let cells = cells.and_then(|it| in_order_of(ours, &it.array).ok()).unwrap_or_default();
    // Weights have rounding errors that may tip a half either way. Without them it goes to even.
    let has_weights = case.says("-w") && ours.data.ty.is_integer();
    let (ours, theirs) = (&ours.data.items, &theirs.data.items);
    let agree = |at: usize| {
        let (Some(a), Some(b)) = (ours.get(at), theirs.get(at)) else { return false };
        let error = cells.get(at).map_or(f64::NAN, |cell| cell.error);
        let apart = (a.number() - b.number()).abs();
        let is_half = |cell: &Cell| (cell.value.abs().fract() - 0.5).abs() <= cell.error;
        let is_tie = has_weights && apart == 1.0 && cells.get(at).is_some_and(is_half);
        a == b || apart <= 2.0 * error || is_tie
    };
    (0..ours.len().max(theirs.len())).find(|&at| !agree(at))
}

/// The reference's values in the variable's order, if both have the same shape.
fn in_order_of(variable: &Variable, array: &Array) -> Result<Vec<Cell>, String> {
    let dims: Vec<_> = variable.dims.iter().cloned().zip(variable.shape.iter().copied()).collect();
    let is_kept = |(name, len): &(String, usize)| array.len(name).unwrap_or(1) == *len;
    if !dims.iter().all(is_kept) || !array.dims.iter().all(|dim| dims.contains(dim)) {
        return Err(format!("has the shape {dims:?}, not {:?}", array.dims));
    }
    Ok(places(&dims).map(|place| array.at(&place)).collect())
}

/// How each variable of ncops's output, as a reader sees it, fails to be what the reference says.
pub fn with_reference(case: &Case, ours: &Dataset) -> Vec<String> {
    let fault = |variable: &Variable| {
        let expected = case.expected(&variable.group, &variable.name, case.missing)?;
        let fault = check(case, ours, variable, &expected).err()?;
        Some(format!("{} {fault}", variable.path()))
    };
    ours.variables.iter().filter_map(fault).collect()
}

fn check(case: &Case, file: &Dataset, ours: &Variable, expected: &Expected) -> Result<(), String> {
    let source = expected.sources[0];
    let ours = &match (source.data.ty, ours.data.ty) {
        (Type::Text, Type::Char) => ours.rows_as_strings(),
        _ => ours.clone(),
    };
    let read = Array::decode(ours, case.missing);
    // A series of several types may take any that holds its values.
    let is_mixed = case.says("ncra nces")
        && expected.sources.iter().any(|it| it.encoding() != source.encoding());
    if expected.is_computed && !is_mixed && !source.data.ty.is_text() && !case.says("--rec_apn") {
        let mut array = expected.array.clone();
        array.ty = case.stored_as(array.ty, file);
        // ncap2 takes an integer total that doubles could not sum exactly for one that overflows.
        let is_inexact = |cell: &Cell| case.says("ncap2") && cell.value.abs() >= 2f64.powi(53);
        let is_wide = expected.array.overflows() || expected.array.cells.iter().any(is_inexact);
        let is_widened = is_wide && read.ty == Type::Double;
        if read.ty != array.ty && read.ty != expected.array.ty && !is_widened {
            return Err(format!("holds {:?}, not {:?}", read.ty, array.ty));
        }
    }
    // A value that is stored among whole or packed numbers is within half a step.
    let step = match (&case.operation, ours.attributes.number("scale_factor")) {
        _ if ours.data.ty.is_float() => 0.0,
        (Operation::Pack, scale) if ours.is_packed() => scale.unwrap_or(1.0).abs(),
        (_, scale) if expected.is_computed => scale.unwrap_or(1.0).abs(),
        _ => 0.0,
    };
    let turn = if case.kind(source) == Kind::Direction { 360.0 } else { f64::NAN };
    for (at, (got, want)) in read.cells.iter().zip(in_order_of(ours, &expected.array)?).enumerate()
    {
        let (apart, error) = ((got.value - want.value).abs(), got.error + want.error + step / 2.0);
        let is_same = got.value == want.value || (got.is_gap() && want.is_gap());
        if !(is_same || apart <= error || (apart - turn).abs() <= error) {
            return Err(format!("[{at}] is {:?}, not {:?} ± {error:e}", got.value, want.value));
        }
    }
    Ok(())
}
