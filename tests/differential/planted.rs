//! The comparison must be able to fail: each small change to an output that passed is rejected.

use crate::commands::OPERATORS;
use crate::dataset::{Dataset, Dimension, Format, Item, Type, Values, Variable};
use crate::trial::{Ending, Trial};

/// Each is `None` where it does not apply to the variable.
type Change = (&'static str, fn(&mut Variable) -> Option<()>);

const OFF_BY_ONE: &str = "an integer off by one";

const CHANGES: &[Change] = &[
    ("eight units in the last place", |it| {
        let ty = it.data.ty;
        let Item::Float(value) = largest(it)? else { return None };
        *value *= 1.0 + 8.0 * if ty == Type::Float { f32::EPSILON.into() } else { f64::EPSILON };
        Some(())
    }),
    (OFF_BY_ONE, |it| {
        let Item::Int(value @ ..1_000_000) = largest(it)? else { return None };
        *value -= value.signum();
        Some(())
    }),
    ("a new gap", |it| {
        let fill = it.attributes.get("_FillValue")?.items[0].clone();
        *largest(it)? = fill;
        Some(())
    }),
    ("a gap filled in", |it| {
        let fill = it.attributes.get("_FillValue")?.items[0].clone();
        *it.data.items.iter_mut().find(|item| **item == fill)? = it.data.ty.item(0.0);
        Some(())
    }),
    ("values in reverse", |it| {
        (it.data.items.first() != it.data.items.last()).then(|| it.data.items.reverse())
    }),
    ("a wider type", |it| (it.data.ty == Type::Float).then(|| it.data.ty = Type::Double)),
    ("dimensions in another order", |it| {
        it.dims.reverse();
        it.shape.reverse();
        (it.dims.len() > 1).then_some(())
    }),
    ("another name", |it| (!it.name.is_empty()).then(|| it.name.push('2'))),
    ("an attribute's text", |it| attribute(it, "long_name").map(|it| it.items.push(Item::Int(0)))),
    ("an attribute's number", |it| {
        let Item::Float(value) = &mut attribute(it, "note")?.items[0] else { return None };
        *value = value.next_up();
        Some(())
    }),
    ("an attribute's type", |it| {
        attribute(it, "note").filter(|it| it.ty == Type::Short).map(|it| it.ty = Type::Int)
    }),
    ("other units", |it| attribute(it, "units").map(|it| *it = Values::characters("km2"))),
    ("another method", |it| {
        attribute(it, "cell_methods").map(|it| *it = Values::characters("x: sum"))
    }),
    ("a lost attribute", |it| {
        attribute(it, "long_name").is_some().then(|| drop(it.attributes.0.remove(0)))
    }),
    ("an extra attribute", |it| {
        (!it.attributes.has("comment")).then(|| it.attributes.add_text("comment", ""))
    }),
    ("other compression", |it| (it.compression != (9, true)).then(|| it.compression = (9, true))),
];

type FileChange = (&'static str, fn(&mut Dataset));

const FILE_CHANGES: &[FileChange] = &[
    ("a lost variable", |it| drop(it.variables.remove(0))),
    ("a global attribute", |it| it.groups[0].attributes.add_text("comment", "")),
    ("an extra dimension", |it| {
        it.groups[0].dimensions.push(Dimension {
            name: "extra".to_owned(),
            len: 1,
            is_unlimited: false,
        })
    }),
    ("another format", |it| it.format = Format::ALL[it.format as usize % Format::ALL.len()]),
];

/// The value of greatest size that is no gap, which rounding errors hide least.
fn largest(variable: &mut Variable) -> Option<&mut Item> {
    let markers = ["_FillValue", "missing_value"].map(|name| variable.attributes.number(name));
    let is_value = |item: &&mut Item| {
        (1e-30..1e30).contains(&item.number().abs()) && !markers.contains(&Some(item.number()))
    };
    let values = variable.data.items.iter_mut().filter(is_value);
    values.max_by(|a, b| a.number().abs().total_cmp(&b.number().abs()))
}

fn attribute<'a>(variable: &'a mut Variable, name: &str) -> Option<&'a mut Values> {
    variable.attributes.0.iter_mut().find(|it| it.0 == name).map(|it| &mut it.1)
}

#[test]
fn small_changes_to_an_output_are_rejected() {
    let (mut planted, mut missed) = (Vec::new(), Vec::new());
    for seed in 0..2 * OPERATORS.len() as u64 {
        let mut trial = Trial::run(seed);
        let verdict = trial.judge();
        let Some(output) = trial.ours.dataset().cloned() else { continue };
        if verdict.ending != Ending::Compared || !verdict.faults.is_empty() {
            continue;
        }
        let mut outputs = Vec::new();
        for (name, change) in FILE_CHANGES {
            let mut changed = output.clone();
            change(&mut changed);
            outputs.push((*name, String::new(), changed));
        }
        // Under weights, an integer mean that ends in a half may be rounded either way.
        let is_sure = |change: &&Change| !(change.0 == OFF_BY_ONE && trial.case.says("-w"));
        for (name, change) in CHANGES.iter().filter(is_sure) {
            for (at, variable) in output.variables.iter().enumerate() {
                let mut changed = output.clone();
                if change(&mut changed.variables[at]).is_some() {
                    outputs.push((*name, variable.path(), changed));
                }
            }
        }
        for (name, place, changed) in outputs {
            trial.ours.output = Some(Ok(changed));
            planted.push(name);
            if trial.judge().faults.is_empty() {
                missed.push(format!("seed {seed}: {name} in {place}: {}", trial.case.command));
            }
        }
    }
    assert!(missed.is_empty(), "of {}:\n{}", planted.len(), missed.join("\n"));
    for (name, _) in CHANGES {
        assert!(planted.contains(name), "no output could take {name}");
    }
}

#[test]
fn a_crash_or_a_refusal_is_rejected_and_a_failure_of_nco_is_no_pass() {
    let mut trial = Trial::run(0);
    assert_eq!(trial.judge().faults, [""; 0]);
    let output = trial.ours.output.take();
    for (ours, theirs) in [(Some(1), Some(0)), (Some(101), Some(1)), (None, None)] {
        (trial.ours.outcome.status, trial.theirs.outcome.status) = (ours, theirs);
        assert!(!trial.judge().faults.is_empty(), "{ours:?} against {theirs:?}");
    }
    (trial.ours.output, trial.ours.outcome.status) = (output, Some(0));
    let verdict = trial.judge();
    assert!(verdict.ending == Ending::OnlyNcoFailed && !verdict.faults.is_empty());
}

#[test]
fn one_printed_character_is_rejected() {
    let mut trial = Trial::run(1);
    assert_eq!(trial.judge().faults, [""; 0]);
    trial.ours.outcome.stdout.push(' ');
    assert!(!trial.judge().faults.is_empty());
}
