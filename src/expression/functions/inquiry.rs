//! Questions about variables and files, the life of RAM variables, and `push`.

use anyhow::{Context, Result, bail};

use super::{Function, FunctionCall, done, function};
use crate::dataset::{DataType, Header};
use crate::expression::array::{Array, ArrayAxis};
use crate::expression::interpreter::Interpreter;
use crate::expression::symbols::{ScriptVariable, TYPE_CODES, VariableChange};
use crate::expression::syntax::{ExprKind, NameReference};
use crate::ops::pattern::NamePattern;

pub const FUNCTIONS: &[Function] = &[
    function("size", 1..=1, |script, call| Ok(Array::count(call.array(script, 0)?.elements()))),
    function("ndims", 1..=1, |script, call| Ok(Array::count(call.array(script, 0)?.axes.len()))),
    function("type", 1..=1, |script, call| {
        let ty = call.array(script, 0)?.ty();
        let place = TYPE_CODES.iter().position(|&(known, _)| known == ty);
        Ok(Array::count(1 + place.context("a user-defined type has no code")?))
    }),
    function("exists", 1..=1, exists),
    function("getdims", 1..=1, |script, call| {
        let axes = call.array(script, 0)?.axes;
        let dims = axes.iter().filter_map(|axis| axis.dim());
        Ok(Array::strings(dims.map(|dim| &script.symbols.dimensions[dim].name)))
    }),
    function("get_vars_in", 0..=1, |script, call| {
        let variables = script.symbols.input.header.variables.iter();
        let roots = variables.filter(|variable| variable.group == Header::ROOT);
        matching(roots.map(|variable| variable.name.clone()).collect(), script, call)
    }),
    function("get_vars_out", 0..=1, |script, call| {
        matching(
            script.symbols.changed(VariableChange::Values).map(String::from).collect(),
            script,
            call,
        )
    }),
    function("ram_write", 1..=1, write_from_ram),
    function("ram_delete", 1..=1, |script, call| {
        match call.reference(script, 0)? {
            NameReference::Variable { name, .. } if script.curves.remove(&name).is_some() => {}
            NameReference::Variable { name, .. } => drop(take_from_ram(script, &name)),
            NameReference::Attribute { owner, name } | NameReference::Pointer { owner, name } => {
                script.remove_attribute(&owner, &name)?;
            }
        }
        done()
    }),
    function("push", 2..=2, push),
];

fn exists(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let exists = match &*call.arguments[0].kind {
        ExprKind::Dimensions(names) => {
            names.iter().all(|(name, _)| script.symbols.find_dimension(name).is_some())
        }
        _ => match call.reference(script, 0)? {
            NameReference::Variable { name, .. } => {
                script.symbols.exists(&name) || script.curves.contains_key(&name)
            }
            NameReference::Attribute { owner, name } | NameReference::Pointer { owner, name } => {
                script.symbols.find_attribute(&owner, &name).is_some()
            }
        },
    };
    Ok(Array::count(usize::from(exists)))
}

/// The names that match any of the argument's patterns, as with the `-v` of other operators.
fn matching(mut names: Vec<String>, script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    if !call.arguments.is_empty() {
        let patterns = call.array(script, 0)?.values;
        let patterns = script.calculator.graph.values(&patterns)?;
        let texts: Vec<String> = match patterns.ty() {
            DataType::String => {
                patterns.items().iter().map(|item| String::from_utf8_lossy(item).into()).collect()
            }
            _ => vec![patterns.as_text().context("a pattern must be text")?],
        };
        let patterns = texts.iter().map(|text| NamePattern::new(text, || names.contains(text)));
        let patterns: Vec<NamePattern> = patterns.collect::<Result<_>>()?;
        names.retain(|name| {
            patterns.iter().any(|pattern| pattern.matches_variable(&format!("/{name}")))
        });
    }
    Ok(Array::strings(names))
}

fn take_from_ram(script: &mut Interpreter, name: &str) -> Option<ScriptVariable> {
    let variable = script.symbols.ram.remove(name);
    if variable.is_none() {
        script.calculator.notices.warn(format!("{name} is not a RAM variable"));
    }
    variable
}

fn write_from_ram(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let name = call.variable(script)?;
    let Some(variable) = take_from_ram(script, &name) else { return done() };
    if !variable.array.axes.iter().all(|axis| matches!(axis, ArrayAxis::Whole(_))) {
        let axes = script.symbols.describe(&variable.array.axes, variable.array.shape());
        bail!("{name} is {axes}, and needs dimensions of its own; assign it as in v[$n]={name}");
    }
    script.symbols.variables.insert(name.clone(), variable);
    script.symbols.note_change(&name, VariableChange::Values);
    done()
}

/// `push(a, b)` is `a` followed by `b`. `push(&v@a, b)` appends in place, and gives the new size.
fn push(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let tail = call.array(script, 1)?;
    if !matches!(*call.arguments[0].kind, ExprKind::ByReference(_)) {
        let head = call.array(script, 0)?;
        let ty = head.ty();
        return script.joined(vec![head, tail], ty, call.place);
    }
    let NameReference::Attribute { owner, name } = call.reference(script, 0)? else {
        bail!("push appends to an attribute, as in push(&v@a, 1)");
    };
    let mut parts = vec![tail];
    if script.symbols.find_attribute(&owner, &name).is_some() {
        parts.insert(0, Array::attribute(script.attribute(&owner, &name)?.clone()));
    }
    let ty = parts[0].ty();
    let joined = script.joined(parts, ty, call.place)?;
    let size = Array::count(joined.elements());
    script.set_attribute(&owner, &name, joined, call.place)?;
    Ok(size)
}
