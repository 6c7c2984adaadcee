//! Values that stand for a part of each cell, such as its land or its sea ice.

use anyhow::{Context as _, Result, bail, ensure};

use super::options::RegridOptions;
use crate::cf::models::Procedure;
use crate::cf::{Source, View};
use crate::dataset::{DimId, FieldRef, Header, VarId};
use crate::ops::Context;
use crate::ops::arithmetic::decoded;
use crate::ops::selection::Selection;
use crate::plan::{self, Comparison, Decoded};

#[derive(Default)]
pub struct Subgrid {
    /// The input's own variables.
    pub fraction_var: Option<VarId>,
    pub mask_var: Option<VarId>,
    /// From 0 to 1, along these dimensions of the input.
    fraction: Option<(Decoded, Vec<DimId>)>,
    /// 1 where cells have values, and 0 elsewhere.
    mask: Option<(FieldRef, Vec<DimId>)>,
}

impl RegridOptions {
    fn subgrid_habits(&self) -> Option<Procedure> {
        let options = &self.subgrid;
        let is_given =
            options.fraction.is_some() || options.mask.is_some() || options.whole.is_some();
        let is_known = !self.procedure.fractions.is_empty();
        (self.map.is_some() && (is_given || is_known)).then_some(if is_known {
            self.procedure
        } else {
            Procedure::SUBGRID
        })
    }

    /// The values of `var` as fractions of a cell, from 0 to 1.
    pub fn fractions(&self, input: &Selection, var: VarId, context: &Context) -> Result<Decoded> {
        let by_units = input.view().quantity(var).convert(1.0, "1").ok();
        let whole = self.subgrid.whole.or(by_units).unwrap_or(1.0);
        let values = decoded(input, var, self.missing, &context.notices)?;
        Ok(if whole == 1.0 { values } else { values.map(move |value| value / whole) })
    }

    /// The input's fraction and mask, of those that it has.
    pub(super) fn subgrid_variables(&self, view: &View) -> [Option<VarId>; 2] {
        let Some(habits) = self.subgrid_habits() else { return [None; 2] };
        let find = |name: &str| view.find(Header::ROOT, name);
        let usual = || habits.fractions.iter().copied().find_map(find);
        // A land model's mask does not go with any fraction that the user names.
        let mask =
            habits.mask.filter(|_| self.subgrid.fraction.is_none() || habits == self.procedure);
        [
            self.subgrid.fraction.as_deref().map_or_else(usual, find),
            self.subgrid.mask.as_deref().or(mask).and_then(find),
        ]
    }
}

impl Subgrid {
    pub fn of(input: &Selection, options: &RegridOptions, context: &Context) -> Result<Self> {
        let (view, asked) = (input.view(), &options.subgrid);
        let Some(habits) = options.subgrid_habits() else {
            if let Some((var, procedure)) = Procedure::suggested_by(view) {
                let name = view.label(var);
                context.notices.warn(format!("{name}: if values stand for that part of each cell alone, give ncremap -P {procedure} or --sgs_frc={name}"));
            }
            return Ok(Self::default());
        };
        let [fraction_var, mask_var] = options.subgrid_variables(view);
        if let Some(name) = asked.mask.as_ref().filter(|_| mask_var.is_none()) {
            bail!("--sgs_msk: there is no variable {name}{}", view.suggest_variable(name));
        }
        let other = asked
            .file
            .as_ref()
            .map(|path| anyhow::Ok(Selection::whole(context.files.open(path)?, Vec::new())));
        let other = other.transpose()?;
        let (holder, name) = (
            other.as_ref().unwrap_or(input),
            asked.fraction.as_deref().unwrap_or(habits.fractions[0]),
        );
        let var = options.subgrid_variables(holder.view())[0].with_context(|| {
            let (path, hint) = (holder.path().display(), holder.view().suggest_variable(name));
            format!("{path} has no variable {name} with the fraction of each cell; name it with --sgs_frc=VAR or --sgs_frc=FILE/VAR{hint}")
        })?;
        let fraction = options.fractions(holder, var, context)?;
        let fraction = match &other {
            Some(other) => from_other_file(input, other, var, fraction)
                .with_context(|| format!("--sgs_frc: {name} of {}", other.path().display()))?,
            None => (fraction, view.variables[var].dims.clone()),
        };
        let mask = |var: VarId| {
            let values = decoded(input, var, options.missing, &context.notices)?;
            anyhow::Ok((
                values.compare(Comparison::NotEqual, 0.0),
                view.variables[var].dims.clone(),
            ))
        };
        Ok(Self {
            fraction_var,
            mask_var,
            fraction: Some(fraction),
            mask: mask_var.map(mask).transpose()?,
        })
    }

    pub fn is_used(&self) -> bool {
        self.fraction.is_some()
    }

    /// The values of `var` without those that are masked, and the fraction that each stands for. A
    /// fraction that changes with time does not apply to values that do not.
    pub fn weigh(
        &self,
        input: &Selection,
        var: VarId,
        values: Decoded,
    ) -> (Decoded, Option<Decoded>) {
        let shape = input.shape(var);
        let spread = |field: &FieldRef, dims: &[DimId]| {
            Some(plan::repeated(field.clone(), &shape, &input.axes_among(dims, var)?))
        };
        let keep = self.mask.as_ref().and_then(|(mask, dims)| spread(mask, dims));
        let fractions = self.fraction.as_ref().and_then(|(fraction, dims)| {
            Some(Decoded { field: spread(&fraction.field, dims)?, gaps: fraction.gaps.clone() })
        });
        (keep.map_or_else(|| values.clone(), |keep| values.only_where(keep)), fractions)
    }
}

/// The values along the input's dimensions of the same names, at the same coordinates.
fn from_other_file(
    input: &Selection,
    other: &Selection,
    var: VarId,
    values: Decoded,
) -> Result<(Decoded, Vec<DimId>)> {
    let (view, mut dims, mut field) = (input.view(), Vec::new(), values.field);
    let mut shape = Vec::new();
    for (axis, &theirs) in other.view().variables[var].dims.iter().enumerate() {
        let (name, len) = (&other.view().dimensions[theirs].name, other.length(theirs));
        if len == 1 {
            continue;
        }
        let sized = Vec::from_iter(
            (0..view.dimensions.len()).filter(|&dim| view.dimensions[dim].len == len),
        );
        let named = sized.iter().find(|&&dim| view.dimensions[dim].name == *name);
        let dim = *named
            .or(sized.first().filter(|_| sized.len() == 1))
            .with_context(|| format!("the input has no dimension {name} of {len} elements"))?;
        field = plan::take(field, axis, input.indices(dim));
        if let Some((own, theirs)) =
            view.own_coordinate(dim).zip(other.view().own_coordinate(theirs))
        {
            let (own, theirs) = (input.uncut().degrees(own)?, other.degrees(theirs)?);
            let are_alike = own.iter().zip(&theirs).all(|(a, b)| (a - b).abs() <= 1e-3);
            ensure!(
                are_alike || input.is_as_stored(),
                "its {name} has other values than the input's; bring it to the input's order with ncks or ncpdq"
            );
        }
        dims.push(dim);
        shape.push(input.length(dim));
    }
    Ok((Decoded { field: plan::reshaped(field, &shape), gaps: values.gaps }, dims))
}
