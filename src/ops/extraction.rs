//! Which variables and groups a command takes: `-v`, `-g`, `-x`, `-c` and `-C`.

use anyhow::{Result, bail};

use crate::cf::View;
use crate::dataset::{GroupId, Header, VarId, did_you_mean};
use crate::ops::pattern::NamePattern;
use crate::plan::Notices;

/// The default takes everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extraction {
    pub variables: Vec<String>,
    pub groups: Vec<String>,
    /// Take what the lists do not name.
    pub exclude: bool,
    /// Take the groups, without the variables named.
    pub exclude_variables_only: bool,
    /// Take what either list names, rather than what both do.
    pub union: bool,
    pub all_coordinates: bool,
    pub no_associated: bool,
    pub no_cell_measures: bool,
    pub no_formula_terms: bool,
}

impl Extraction {
    /// The variables taken, and the groups that are taken even if they hold none of those.
    pub fn resolve(&self, header: &View, notices: &Notices) -> Result<(Vec<VarId>, Vec<GroupId>)> {
        let by_name = self.named_variables(header, notices)?;
        let by_group = self.named_groups(header, notices)?;
        let mut marks: Vec<bool> = (header.variables.iter().enumerate())
            .map(|(var, variable)| {
                let in_group = by_group.as_ref().map(|marks| marks[variable.group]);
                let listed = match (by_name.as_ref().map(|marks| marks[var]), in_group) {
                    (Some(named), in_group) if self.exclude_variables_only => {
                        !named && in_group != Some(false)
                    }
                    (Some(named), Some(in_group)) if self.union => named || in_group,
                    (Some(named), Some(in_group)) => named && in_group,
                    (named, in_group) => named.or(in_group).unwrap_or(!self.all_coordinates),
                };
                listed != self.exclude || (self.all_coordinates && header.is_coordinate(var))
            })
            .collect();

        if !self.no_associated {
            let before = marks.clone();
            header.add_associated(&mut marks, !self.no_cell_measures, !self.no_formula_terms);
            let is_named = |var: VarId| by_name.as_ref().is_some_and(|marks| marks[var]);
            let is_brought_back =
                |&var: &VarId| self.exclude && is_named(var) && marks[var] && !before[var];
            if let Some(var) = (0..marks.len()).find(is_brought_back) {
                bail!(
                    "-x cannot drop {}, because a variable that stays refers to it; add -C to drop it all the same",
                    header.label(var)
                );
            }
        }

        let takes_groups =
            !self.exclude && (by_name.is_none() || self.union || self.exclude_variables_only);
        let is_taken = |group: GroupId| {
            by_group
                .as_ref()
                .map_or(by_name.is_none() && !self.all_coordinates, |marks| marks[group])
        };
        let groups = (0..header.groups.len()).filter(|&group| takes_groups && is_taken(group));
        Ok(((0..marks.len()).filter(|&var| marks[var]).collect(), groups.collect()))
    }

    /// The variables that `-v` itself names, before any come along with them.
    pub fn named_variables(&self, header: &Header, notices: &Notices) -> Result<Option<Vec<bool>>> {
        let paths = || (0..header.variables.len()).map(|var| header.variable_path(var)).collect();
        let may_be_absent = self.exclude || self.exclude_variables_only;
        matching(
            "variable",
            &self.variables,
            paths,
            Ok,
            NamePattern::matches_variable,
            may_be_absent,
            notices,
        )
    }

    fn named_groups(&self, header: &Header, notices: &Notices) -> Result<Option<Vec<bool>>> {
        let paths = || (0..header.groups.len()).map(|group| header.group_path(group)).collect();
        matching(
            "group",
            &self.groups,
            paths,
            NamePattern::of_groups,
            NamePattern::matches_group,
            self.exclude,
            notices,
        )
    }
}

/// For each path, whether any item matches it; `None` if there are no items.
fn matching<'a>(
    kind: &str,
    items: &'a [String],
    paths: impl FnOnce() -> Vec<String>,
    prepare: fn(NamePattern<'a>) -> Result<NamePattern<'a>>,
    matches: impl Fn(&NamePattern<'a>, &str) -> bool,
    may_be_absent: bool,
    notices: &Notices,
) -> Result<Option<Vec<bool>>> {
    if items.is_empty() {
        return Ok(None);
    }
    let paths = paths();
    let names =
        || paths.iter().filter_map(|path| path.rsplit('/').next()).filter(|name| !name.is_empty());
    let mut marks = vec![false; paths.len()];
    for item in items {
        let pattern = prepare(NamePattern::new(item, || names().any(|name| name == item))?)?;
        let mut found = false;
        for (mark, _) in marks.iter_mut().zip(&paths).filter(|(_, path)| matches(&pattern, path)) {
            (*mark, found) = (true, true);
        }
        match (found || may_be_absent, pattern.is_expression()) {
            (true, _) => {}
            (false, true) => notices.warn(format!("no {kind} matches the expression {item}")),
            (false, false) => bail!("there is no {kind} {item}{}", did_you_mean(item, names())),
        }
    }
    Ok(Some(marks))
}
