//! Limits by label, such as `-d station,Vancouver`, which become limits by index.

use anyhow::{Context, Result, bail};

use super::Hyperslabs;
use super::limit::{Bound, Limit};
use crate::cf::View;
use crate::cf::units::Amount;
use crate::dataset::{DimId, VarId, did_you_mean};

impl Limit {
    /// The variables in which to look for its ends, if those are labels.
    fn label_variables(&self, view: &View, dim: DimId) -> Vec<VarId> {
        let numbers = view.own_coordinate(dim).filter(|&var| view.variables[var].ty.is_numeric());
        let ends = || self.min.iter().chain(&self.max);
        let is_forced = ends().any(|bound| matches!(bound, Bound::Label(_)));
        let is_word = |bound: &Bound| match bound {
            Bound::Text(text) => numbers.is_none() || Amount::parse(text).is_err(),
            _ => false,
        };
        let is_dated = self.is_by_date() && view.is_time_dimension(dim);
        match is_forced || (ends().any(is_word) && !is_dated) {
            true => view.all_labels(dim).into_iter().chain(numbers.filter(|_| is_forced)).collect(),
            false => Vec::new(),
        }
    }

    /// One label takes every element that has it. Two take all from the first to the second.
    fn by_label(&self, lists: &[Vec<String>]) -> Result<Vec<Self>> {
        let find = |label: &str| {
            let among = |is_same: &dyn Fn(&String) -> bool| {
                let places = |list: &Vec<String>| {
                    Vec::from_iter((0..list.len()).filter(|&at| is_same(&list[at])))
                };
                lists.iter().map(places).find(|places| !places.is_empty())
            };
            among(&|it| it == label)
                .or_else(|| among(&|it| it.to_lowercase() == label.to_lowercase()))
                .with_context(|| {
                    format!(
                        "{} has no element labelled {label}{}",
                        self.dimension,
                        did_you_mean(label, lists.iter().flatten())
                    )
                })
        };
        let index = |at: usize| Some(Bound::Index(at as i64));
        let whole =
            self.text.split_once(',').map_or("", |(_, rest)| rest.trim().trim_start_matches('='));
        if let Ok(places) = find(whole) {
            return Ok(places
                .into_iter()
                .map(|at| Self { min: index(at), max: index(at), ..self.clone() })
                .collect());
        }
        let end = |bound: &Option<Bound>, is_last: bool| match bound {
            None => Ok(None),
            Some(Bound::Text(label) | Bound::Label(label)) => {
                find(label).map(|places| index(places[if is_last { places.len() - 1 } else { 0 }]))
            }
            Some(_) => bail!(
                "one end is a label and the other a number; write = before a label that looks like a number"
            ),
        };
        Ok(vec![Self { min: end(&self.min, false)?, max: end(&self.max, true)?, ..self.clone() }])
    }
}

impl Hyperslabs {
    /// The variables that [`Hyperslabs::by_labels`] reads. All the limits are on `dim`.
    pub fn label_variables(&self, view: &View, dim: DimId) -> Vec<VarId> {
        self.limits.iter().flat_map(|limit| limit.label_variables(view, dim)).collect()
    }

    /// The same with indices in place of labels. All the limits are on `dim`.
    pub fn by_labels(
        &self,
        view: &View,
        dim: DimId,
        texts: impl Fn(VarId) -> Result<Vec<String>>,
    ) -> Result<Self> {
        let mut limits = Vec::new();
        for limit in &self.limits {
            let lists: Vec<_> =
                limit.label_variables(view, dim).into_iter().map(&texts).collect::<Result<_>>()?;
            match lists.is_empty() {
                true => limits.push(limit.clone()),
                false => limits.extend(limit.by_label(&lists).with_context(|| limit.typed())?),
            }
        }
        Ok(Self { limits, ..self.clone() })
    }
}
