//! `nces --nsm_grp`: ensembles whose members are sibling groups, in one file or several.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail, ensure};

use super::Statistics;
use super::across::Across;
use crate::cf::{Source, View};
use crate::dataset::{Group, GroupId, Header, VarId, Variable};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::ops::extraction::Extraction;
use crate::ops::selection::Selection;
use crate::ops::series::{InputWeights, Series, factor};

/// By the path of their parent, the leaf groups that hold any of `variables`.
fn families(header: &Header, variables: &[VarId]) -> BTreeMap<String, BTreeSet<GroupId>> {
    let parents: BTreeSet<GroupId> =
        header.groups.iter().filter_map(|group| group.parent).collect();
    let mut families: BTreeMap<String, BTreeSet<GroupId>> = BTreeMap::new();
    let holders: BTreeSet<GroupId> =
        variables.iter().map(|&var| header.variables[var].group).collect();
    for &group in holders.difference(&parents) {
        if let Some(parent) = header.groups[group].parent {
            families.entry(header.group_path(parent)).or_default().insert(group);
        }
    }
    families
}

struct EnsembleFile {
    dataset: Dataset,
    families: BTreeMap<String, BTreeSet<GroupId>>,
}

pub(super) fn plan(
    nces: &Statistics,
    draft: &mut Draft,
    first: &Selection,
    suffix: Option<&str>,
    context: &Context,
) -> Result<()> {
    let header = first.header();
    let weights = match &nces.averaging.weights {
        Some(InputWeights::Variable(_) | InputWeights::Elsewhere(_)) => {
            bail!("with --nsm_grp, -w takes a list of one weight for each file")
        }
        Some(InputWeights::Listed(weights)) => Some(weights),
        None => None,
    };
    let mut inputs = vec![EnsembleFile {
        dataset: first.dataset.clone(),
        families: families(header, &first.variables),
    }];
    let by_group = Extraction { variables: Vec::new(), ..nces.request.extraction.clone() };
    for path in &nces.request.inputs[1..] {
        let dataset = context.files.open(path)?;
        let variables = match by_group.groups.is_empty() {
            true => (0..dataset.header.variables.len()).collect(),
            false => {
                by_group
                    .resolve(&View::new(dataset.header.clone()), &context.notices)
                    .with_context(|| path.display().to_string())?
                    .0
            }
        };
        inputs.push(EnsembleFile { families: families(&dataset.header, &variables), dataset });
    }

    let mut by_holder: BTreeMap<GroupId, Vec<VarId>> = BTreeMap::new();
    for &var in &first.variables {
        by_holder.entry(header.variables[var].group).or_default().push(var);
    }
    let mut ensembles = Vec::new();
    for (parent, groups) in &inputs[0].families {
        let count: usize =
            inputs.iter().filter_map(|input| input.families.get(parent)).map(BTreeSet::len).sum();
        let Some(template) = groups.first().map(|group| &by_holder[group]) else { continue };
        // A leaf group is no ensemble member if it has no sibling, or a sibling with subgroups.
        let is_deeper = |other: &String| {
            other != parent && other.starts_with(&format!("{}/", parent.trim_end_matches('/')))
        };
        if count > 1 && (groups.len() > 1 || !inputs[0].families.keys().any(is_deeper)) {
            ensembles.push((parent, groups, template));
        }
    }
    ensure!(
        !ensembles.is_empty(),
        "{} has no ensemble: --nsm_grp needs sibling groups that hold the same variables and no further groups",
        first.dataset.path.display()
    );

    let members: BTreeSet<GroupId> =
        ensembles.iter().flat_map(|(_, groups, _)| groups.iter().copied()).collect();
    draft.kept_groups.retain(|group| !members.contains(group));
    for &var in
        first.variables.iter().filter(|&&var| !members.contains(&header.variables[var].group))
    {
        draft.copy(var)?;
    }
    let mut across = Across::new(nces, first, context)?;
    for (parent, _, template) in ensembles {
        let mut operands: Vec<VarId> =
            template.iter().copied().filter(|&var| nces.computes(first, var)).collect();
        nces.add_masks(first, &mut operands);
        operands.retain(|&var| header.variables[var].group == header.variables[template[0]].group);
        let (mut found, mut member_weights) = (Vec::new(), Vec::new());
        for (file, input) in inputs.iter().enumerate() {
            found.extend(twins(header, &operands, input, parent)?);
            member_weights.resize(found.len(), weights.map_or(1.0, |weights| weights[file]));
        }
        let series = Series::of_members(&nces.joining(first, &operands, context), found)?;
        let weights = weights.map(|_| factor(&member_weights));
        let group = destination(draft, header, parent, suffix);
        for &var in template {
            let variable = Variable { group, ..first.variable(var) };
            match nces.computes(first, var) {
                true => across.add(draft, &series, var, variable, weights.clone())?,
                false => drop(draft.transfer(variable, first.field(var)?)),
            }
        }
    }
    across.finish()
}

/// Each member that the input has of one ensemble, with its variables named as `operands` are.
fn twins(
    first: &Header,
    operands: &[VarId],
    input: &EnsembleFile,
    parent: &str,
) -> Result<Vec<(Dataset, Vec<VarId>)>> {
    let EnsembleFile { dataset, families } = input;
    let scope = View::new(dataset.header.clone());
    let member = |&group: &GroupId| {
        let twin = |&var: &VarId| {
            let name = &first.variables[var].name;
            let found = scope
                .find(group, name)
                .filter(|&twin| dataset.header.variables[twin].group == group);
            found.with_context(|| {
                let (path, group) = (dataset.path.display(), dataset.header.group_path(group));
                format!("{path}: the member {group} has no variable {name}; choose members with -g and variables with -v")
            })
        };
        Ok((dataset.clone(), operands.iter().map(twin).collect::<Result<_>>()?))
    };
    families.get(parent).into_iter().flatten().map(member).collect()
}

/// The group of the draft that takes an ensemble's results.
fn destination(draft: &mut Draft, header: &Header, parent: &str, suffix: Option<&str>) -> GroupId {
    let mut group = header.find_group(Header::ROOT, parent).unwrap_or(Header::ROOT);
    let mut path = parent.to_owned();
    if let Some(suffix) = suffix {
        let name = format!("{}{suffix}", header.groups[group].name);
        path = header.path_in(group, &name);
        draft.groups.push(Group { parent: Some(group), name, ..Group::default() });
        group = draft.groups.len() - 1;
    }
    draft.groups[group].attributes.set_text("ensemble_source", &path);
    group
}
