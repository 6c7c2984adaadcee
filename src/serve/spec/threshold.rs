//! Finds from a sample of the data that a threshold is far from all of it, which no header shows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::variable::open_variable;
use crate::cf::units::Amount;
use crate::cf::{MissingRule, Source};
use crate::dataset::{FieldRef, Region};
use crate::ops::arithmetic::decoded;
use crate::ops::emergence::is_far;
use crate::plan::{Notices, Tiling};

/// The values in one sample, unless a chunk has more.
const SAMPLE_VALUES: usize = 1 << 18;
/// The most in one sample, and in all before a refusal. The first that comes near ends the search.
const MAX_SAMPLE_VALUES: usize = 1 << 22;
const MAX_VALUES: usize = 1 << 26;

pub fn check(data: &Path, inputs: &[String], name: &str, typed: &Amount) -> Result<()> {
    let path = inputs.first().context("choose at least one input file")?;
    let (first, var, _) = open_variable(data, path, name)?;
    let (view, quantity) = (first.view(), first.view().quantity(var));
    // toe explains a unit that does not fit.
    let Ok(threshold) = typed.in_units_of(&view.variables[var]) else { return Ok(()) };
    let all = first.field(var)?.elements().saturating_mul(inputs.len());
    let (mut random, mut opened) = (fastrand::Rng::with_seed(1), HashMap::new());
    let (mut range, mut read) = ([f64::INFINITY, f64::NEG_INFINITY], 0);
    let mut order: Vec<usize> = (0..inputs.len()).collect();
    random.shuffle(&mut order);
    for &at in order.iter().cycle() {
        if read >= MAX_VALUES.min(all.max(SAMPLE_VALUES).saturating_mul(4)) {
            break;
        }
        let (file, var, _) = match opened.entry(at) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(open_variable(data, &inputs[at], name)?),
        };
        let values = decoded(file, *var, MissingRule::Markers, &Notices::default())?;
        let region = sample(&values.field, &mut random);
        let indices = region.iter().map(|span| span.indices().collect()).collect();
        let values = values.moved(|field| crate::plan::select(field, indices)).read_f64()?;
        read += values.len().max(SAMPLE_VALUES / 4);
        let present = || values.iter().copied().filter(|value| value.is_finite());
        let units = file.view().quantity(*var);
        for end in present().reduce(f64::min).into_iter().chain(present().reduce(f64::max)) {
            let end = quantity.convert(end, units.text()).unwrap_or(end);
            range = [range[0].min(end), range[1].max(end)];
        }
        if range[0] <= range[1] && !is_far(threshold, range) {
            return Ok(());
        }
    }
    if range[0] > range[1] {
        return Ok(());
    }
    let amount = |value: f64| {
        let rounded: f64 = format!("{value:.3e}").parse().context("not a number")?;
        anyhow::Ok(format!("{rounded} {}", quantity.text()).trim_end().to_owned())
    };
    bail!(
        "--threshold: no value comes near {}, as a sample of {name} runs from {} to {}; if it is in other units, type them after it",
        amount(threshold)?,
        amount(range[0])?,
        amount(range[1])?
    )
}

/// Whole chunks at a random place, with as much of the last axes as fits.
fn sample(field: &FieldRef, random: &mut fastrand::Rng) -> Region {
    let mut blocks = Tiling::blocks(field.shape(), field.grain(), SAMPLE_VALUES);
    blocks.shrink(0..field.shape().len(), MAX_SAMPLE_VALUES);
    match blocks.count() {
        0 => Region::whole(field.shape()),
        count => blocks.region(random.usize(..count)),
    }
}
