//! Which variable of the second file goes with which of the first, across groups too.

use std::collections::{BTreeMap, HashMap};

use crate::dataset::VarId;
use crate::ops::selection::Selection;

#[derive(Clone, Copy)]
pub struct Pair {
    pub var: VarId,
    pub twin: VarId,
    /// Whether the result goes where `twin` is, rather than where `var` is.
    pub in_second_group: bool,
}

/// The selected variables of one name, by the path of their group, which ends with a slash.
type Namesakes = BTreeMap<String, VarId>;

/// A variable goes with its namesake in the same group of the other file, or in the nearest group
/// around that. If there are none such, a file's only variable of a name goes with all the other's.
pub fn pair_up(first: &Selection, second: &Selection) -> Vec<Pair> {
    let (ours, theirs) = (by_name(first), by_name(second));
    let mut pairs = Vec::new();
    for (name, ours) in &ours {
        let Some(theirs) = theirs.get(name) else { continue };
        let known = pairs.len();
        for (group, &var) in ours {
            pairs.extend(nearest(theirs, group).map(|twin| Pair {
                var,
                twin,
                in_second_group: false,
            }));
        }
        for (group, &twin) in theirs.iter().filter(|(group, _)| !ours.contains_key(*group)) {
            pairs.extend(nearest(ours, group).map(|var| Pair { var, twin, in_second_group: true }));
        }
        if pairs.len() == known && (ours.len() == 1 || theirs.len() == 1) {
            let in_second_group = theirs.len() > 1;
            for &var in ours.values() {
                pairs.extend(theirs.values().map(|&twin| Pair { var, twin, in_second_group }));
            }
        }
    }
    pairs.sort_by_key(|pair| (pair.var, pair.twin));
    pairs
}

fn by_name(input: &Selection) -> HashMap<&str, Namesakes> {
    let header = input.header();
    let mut names: HashMap<&str, Namesakes> = HashMap::new();
    for &var in &input.variables {
        let variable = &header.variables[var];
        names.entry(&variable.name).or_default().insert(header.path_in(variable.group, ""), var);
    }
    names
}

fn nearest(namesakes: &Namesakes, group: &str) -> Option<VarId> {
    group.rmatch_indices('/').find_map(|(slash, _)| namesakes.get(&group[..=slash]).copied())
}
