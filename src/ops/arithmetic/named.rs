//! A variable that a flag names, in the input or as `FILE:VAR`, placed on the input's dimensions.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};

use super::{FirstInput, Meeting, decoded};
use crate::cf::time::{Frequency, Timeline};
use crate::cf::{MissingRule, Role, Source, View};
use crate::dataset::{DimId, Header, VarId, Variable, match_axes};
use crate::ops::Context;
use crate::ops::extraction::Extraction;
use crate::ops::named_files::{file_and_name, named_file};
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Notices};

pub struct NamedVariable<'a> {
    /// What it serves as, in messages.
    purpose: &'static str,
    /// `None` stands for each variable's namesake.
    name: Option<&'a str>,
    input: &'a Selection,
    /// The file that has it, if the input does not.
    other: Option<Selection>,
    rule: MissingRule,
    notices: &'a Notices,
    /// By the dimensions of the variables that it has been placed beside.
    placed: HashMap<(VarId, Vec<DimId>), Option<PlacedVariable>>,
}

#[derive(Clone)]
pub struct PlacedVariable {
    /// The same wherever these are the same values.
    pub key: (VarId, Vec<DimId>),
    /// Whether it is the input's own variable `key.0`.
    pub is_own: bool,
    pub values: Decoded,
    /// The input's dimension along each axis.
    pub dims: Vec<DimId>,
    pub variable: Variable,
}

impl PlacedVariable {
    /// Its axes among those of `var`, if that has them all.
    pub fn axes(&self, input: &Selection, var: VarId) -> Option<Vec<usize>> {
        input.axes_among(&self.dims, var)
    }
}

impl<'a> NamedVariable<'a> {
    /// `text` is `VAR` or `FILE:VAR`.
    pub fn open(
        purpose: &'static str,
        text: &'a str,
        input: &'a Selection,
        request: &Request,
        context: &'a Context,
    ) -> Result<Self> {
        let (path, name) = named_file(text).map_or((None, text), |(path, name)| (Some(path), name));
        Self::of_file(purpose, path.as_deref(), Some(name), input, request, context)
    }

    /// That of `--with`, where `text` is `FILE` or `FILE:VAR`.
    pub fn second_input(
        text: &'a str,
        input: &'a Selection,
        request: &Request,
        context: &'a Context,
    ) -> Result<Self> {
        let (path, name) = file_and_name(text, &context.files);
        Self::of_file("--with", Some(&path), name, input, request, context)
    }

    fn of_file(
        purpose: &'static str,
        path: Option<&Path>,
        name: Option<&'a str>,
        input: &'a Selection,
        request: &Request,
        context: &'a Context,
    ) -> Result<Self> {
        let select = |path| {
            let dataset = context.files.open(path)?;
            let view = View::new(dataset.header.clone());
            let hyperslabs =
                request.hyperslabs.for_one_of_two(&view, input.stored_view(), input.stored_view());
            let extraction = Extraction {
                variables: name.map(String::from).into_iter().collect(),
                ..Extraction::default()
            };
            Selection::new(dataset, &extraction, &hyperslabs, context)
        };
        let other = path.map(select).transpose().context(purpose)?;
        let (rule, notices) = (request.missing, &context.notices);
        Ok(Self { purpose, name, input, other, rule, notices, placed: HashMap::new() })
    }

    fn holder(&self) -> &Selection {
        self.other.as_ref().unwrap_or(self.input)
    }

    /// The variable as it lies beside `var`, if that has all its dimensions.
    pub fn beside(&mut self, var: VarId) -> Result<Option<PlacedVariable>> {
        let Some(found) = self.find(var)? else { return Ok(None) };
        let (is_own, dims) = (self.other.is_none(), &self.input.header().variables[var].dims);
        let key = (found, if is_own { Vec::new() } else { dims.clone() });
        if !self.placed.contains_key(&key) {
            let placed = if is_own { Some(self.own(found)?) } else { self.lined_up(var, found)? };
            let variable = || self.holder().variable(found);
            let placed = placed.map(|(values, dims)| PlacedVariable {
                key: key.clone(),
                is_own,
                values,
                dims,
                variable: variable(),
            });
            self.placed.insert(key.clone(), placed);
        }
        Ok(self.placed[&key].clone().filter(|placed| placed.axes(self.input, var).is_some()))
    }

    /// The same in the units of `var`.
    pub fn alike(&mut self, var: VarId) -> Result<Option<PlacedVariable>> {
        let Some(mut placed) = self.beside(var)? else { return Ok(None) };
        let first = FirstInput::new(self.input, &[], &[], self.input.is_as_stored());
        let other =
            first.line_up(Cow::Borrowed(self.holder()), std::iter::empty(), self.notices)?;
        if let Some(rescaling) = other.rescaling(var, placed.key.0, Meeting::Alike)? {
            placed.values = rescaling.apply(&placed.values);
        }
        Ok(Some(placed))
    }

    /// `name lies along (lat, lon)`, for the refusal of one that fits nothing.
    pub fn describe(&self) -> String {
        let (header, path) = (self.holder().header(), self.holder().path().display());
        let Some(name) = self.name else {
            return format!("the variables of {path} have other names or dimensions");
        };
        let var = header
            .find_variable(Header::ROOT, name)
            .or_else(|| header.variables.iter().position(|it| it.name == name));
        format!(
            "{name} lies along ({})",
            var.map(|var| header.dimension_names(var).join(", ")).unwrap_or_default()
        )
    }

    /// The variable that the name means beside `var`.
    fn find(&self, var: VarId) -> Result<Option<VarId>> {
        let (ours, view, purpose) = (self.input.view(), self.holder().view(), self.purpose);
        let Some(name) = self.name else {
            let twin =
                view.twin(ours, var).or_else(|| view.find(Header::ROOT, &ours.variables[var].name));
            return Ok(twin.filter(|&twin| view.variables[twin].ty.is_numeric()));
        };
        let group = view.find_group(Header::ROOT, &ours.group_path(ours.variables[var].group));
        let namesakes = || {
            Vec::from_iter((0..view.variables.len()).filter(|&it| view.variables[it].name == name))
        };
        let found = match view.find(group.unwrap_or(Header::ROOT), name) {
            Some(found) => found,
            None => match namesakes()[..] {
                [] => {
                    let near = view.suggest_variable(name);
                    bail!("there is no variable {name} for {purpose}{near}")
                }
                [only] => only,
                _ if ours.role(var).is_coordinate() || ours.is_coordinate(var) => return Ok(None),
                _ => bail!(
                    "several groups have a variable {name} for {purpose}, but not that of {}; give a full path",
                    ours.label(var)
                ),
            },
        };
        ensure!(
            view.variables[found].ty.is_numeric(),
            "{name} holds text, but {purpose} needs numbers"
        );
        Ok(Some(found))
    }

    fn own(&self, var: VarId) -> Result<(Decoded, Vec<DimId>)> {
        Ok((
            decoded(self.input, var, self.rule, self.notices)?,
            self.input.header().variables[var].dims.clone(),
        ))
    }

    /// The other file's `twin` on the dimensions of `var`, less any of length 1 that this lacks.
    fn lined_up(&self, var: VarId, twin: VarId) -> Result<Option<(Decoded, Vec<DimId>)>> {
        let (input, holder, users) = (self.input, self.holder(), [var]);
        let [ours, theirs] =
            [(input, var), (holder, twin)].map(|(it, var)| it.header().dimension_names(var));
        let shape = holder.shape(twin);
        let long: Vec<&str> =
            theirs.iter().zip(&shape).filter(|it| *it.1 != 1).map(|it| *it.0).collect();
        let is_by_position = input.view().role(var) == Role::Data && input.shape(var) == shape;
        if match_axes(&long, &ours).is_none() && !is_by_position {
            return Ok(None);
        }
        let first = FirstInput::new(input, &users, &[], input.is_as_stored());
        let other =
            first.line_up(Cow::Borrowed(holder), [(var, twin)].into_iter(), self.notices)?;
        other.ensure_same_places(|_| false)?;
        let (field, mut dims, mut axes) = (other.ordered(var, twin)?, Vec::new(), Vec::new());
        for (axis, (dim, &len)) in
            other.dimensions(var, twin).into_iter().zip(field.shape()).enumerate()
        {
            match dim {
                Some(dim) if input.length(dim) == len => {
                    self.remark_on_dates(dim, holder.header().variables[twin].dims[axis])?;
                    dims.push(dim);
                    axes.push(axis);
                }
                None if len == 1 => {}
                None => return Ok(None),
                Some(_) if len == 1 => bail!(
                    "{}; to repeat a mean, first drop its dimension with ncwa -a {}",
                    other.mismatch(var, twin),
                    theirs[axis]
                ),
                Some(_) => bail!(
                    "{}; choose what they share with --years or -d",
                    other.mismatch(var, twin)
                ),
            }
        }
        let (encoding, notices) =
            (holder.view().encoding(twin, self.rule), self.notices.about(holder.path()));
        let values = plan::decode(
            super::transposed(field, &axes),
            &encoding,
            &holder.header().label(twin),
            &notices,
        );
        Ok(Some((values, dims)))
    }

    /// Records meet by position, as in ncbo, which is seldom meant where they start apart.
    fn remark_on_dates(&self, dim: DimId, twin: DimId) -> Result<()> {
        let start = |input: &Selection, dim| {
            let timeline = Timeline::read(input, dim, &[])?
                .filter(|it| it.len() > 1 && !it.is_climatological());
            anyhow::Ok(timeline.and_then(|it| {
                Some((
                    it.units().ok()?.calendar.date_time(it.places()[0]?).ok()?,
                    it.spacing().frequency,
                ))
            }))
        };
        let Some(((ours, frequency), (theirs, _))) =
            start(self.input, dim)?.zip(start(self.holder(), twin)?)
        else {
            return Ok(());
        };
        let [a, b] = [ours, theirs].map(|date| [date.year, date.month.into(), date.day.into()]);
        let fields = match frequency {
            Frequency::Yearly => 1,
            Frequency::Monthly => 2,
            _ => 3,
        };
        if a[..fields] != b[..fields] {
            self.notices.warn(format!(
                "{}: the records of {} start on {} and those of {} on {}; they meet by position",
                self.purpose,
                self.holder().path().display(),
                theirs.brief(),
                self.input.path().display(),
                ours.brief()
            ));
        }
        Ok(())
    }
}
