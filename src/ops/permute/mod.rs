//! ncpdq: dimensions reordered and reversed, and values packed, unpacked or converted.

mod extent;
mod order;
mod pack;
mod policy;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
pub use extent::PackingRange;
pub use pack::describe as describe_packing;
pub use policy::{PackingPolicy, TypeMap};

use self::extent::Survey;
use self::order::DimensionOrder;
use self::policy::PackingAction;
use super::{Context, Operator};
use crate::cf::{Encoding, Marker, MissingRule, Source};
use crate::dataset::{DataType, Values, VarId, Variable};
use crate::ops::computed::Computed;
use crate::ops::draft::Draft;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Job, Notice, Plan, Resume, Step, Store};

#[derive(Clone)]
pub struct Permute {
    pub request: Request,
    /// Dimension names, each after a minus sign if it is reversed.
    pub order: Vec<String>,
    /// Whether a record dimension that another displaces stays unlimited.
    pub keeps_record_dimensions: bool,
    pub packing: Option<(PackingPolicy, TypeMap)>,
}

impl Operator for Permute {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let input = Selection::open(&self.request, context)?;
        let (mut surveys, mut found) = (Vec::<Box<dyn Job>>::new(), Vec::new());
        for (var, action) in self.actions(&input) {
            if let PackingAction::Pack(_) = action {
                let (survey, scratch) = Survey::new(
                    input.header().label(var),
                    &self.values(&input, var, self.request.missing, context)?,
                );
                surveys.push(Box::new(survey));
                found.push((var, scratch));
            }
        }
        let guess = PackingRange { least: 0.0, greatest: 1.0, has_gaps: false };
        let forecast =
            self.output(&input, context, &found.iter().map(|&(var, _)| (var, guess)).collect())?;
        if surveys.is_empty() {
            return Ok(forecast);
        }
        let (permute, context) = (self.clone(), context.clone());
        let next = move || {
            let extents =
                found.iter().map(|(var, scratch)| Ok((*var, PackingRange::read(scratch)?)));
            permute.output(&input, &context, &extents.collect::<Result<_>>()?)
        };
        let resume = Resume { forecast, uncounted: None, next: Box::new(next) };
        Ok(Plan { steps: vec![Step::Compute(surveys), Step::Resume(resume)] })
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

impl Permute {
    fn actions(&self, input: &Selection) -> Vec<(VarId, PackingAction)> {
        let header = input.view();
        let action = |var: VarId, (policy, map)| {
            let variable = &header.variables[var];
            let encoding = Encoding::of(variable, self.request.missing);
            match policy::action(
                policy,
                map,
                header.role(var),
                &encoding,
                plain_type(variable, &encoding),
            ) {
                // Once packed, codes would read as the gaps of a measurement.
                PackingAction::Pack(_)
                    if variable.attributes.has_flags()
                        && encoding.codes.is_empty()
                        && !self.request.as_stored() =>
                {
                    PackingAction::Copy
                }
                action => action,
            }
        };
        input
            .variables
            .iter()
            .map(|&var| {
                (var, self.packing.map_or(PackingAction::Copy, |packing| action(var, packing)))
            })
            .collect()
    }

    fn values(
        &self,
        input: &Selection,
        var: VarId,
        rule: MissingRule,
        context: &Context,
    ) -> Result<Decoded> {
        let encoding = input.view().encoding(var, rule);
        Ok(plan::decode(input.field(var)?, &encoding, &input.header().label(var), &context.notices))
    }

    /// `extents` are those of the variables that are packed.
    fn output(
        &self,
        input: &Selection,
        context: &Context,
        extents: &HashMap<VarId, PackingRange>,
    ) -> Result<Plan> {
        let order = DimensionOrder::new(input, &self.order, &context.notices)?;
        let mut draft = Draft::new(&self.request, context, input);
        order.settle_records(&mut draft.dimensions, self.keeps_record_dimensions);
        // NCO defines dimensions in the order in which the input's variables use them.
        let used = input.variables.iter().flat_map(|&var| &input.header().variables[var].dims);
        draft.leading_dimensions = used.copied().collect();
        for (var, action) in self.actions(input) {
            let (mut variable, label) =
                (draft.reshaped(var, order.dims(var)), input.header().label(var));
            let (encoding, rule) =
                (Encoding::of(&variable, self.request.missing), self.request.missing);
            let field = match action {
                PackingAction::Copy => input.field(var)?,
                PackingAction::Convert(ty) => {
                    // Between float types, what marked a gap still does.
                    let rule = if encoding.packing.is_none() && rule != MissingRule::Valid {
                        MissingRule::Fill
                    } else {
                        rule
                    };
                    let mut store = Computed { ty, rule, ..Computed::new(&encoding) }.describe(
                        &mut variable,
                        &label,
                        &context.notices,
                    );
                    // Values that the range excluded are copied, and it must go on excluding them.
                    store.out_of_range.take_if(|_| rule == MissingRule::Fill);
                    if encoding.packing.is_none() {
                        convert_missing_value(&mut variable);
                    }
                    store.encode(self.values(input, var, rule, context)?)
                }
                PackingAction::Pack(ty) => {
                    let plain = plain_type(&variable, &encoding);
                    if !encoding.codes.is_empty() {
                        variable.attributes.drop_categories();
                    }
                    pack::describe(&mut variable, plain, ty, extents[&var])
                        .with_context(|| format!("{}: {label}", input.dataset.path.display()))?;
                    let mut store =
                        Store::new(Encoding::of(&variable, rule), &label, &context.notices);
                    let refusal =
                        format!("{label} holds NaN, which cannot be packed under --missing=fill");
                    store.overflow = context.notices.flag(Notice::Refusal(refusal));
                    store.encode(self.values(input, var, rule, context)?)
                }
            };
            draft.transfer(variable, order.apply(var, field));
        }
        Ok(draft.finish()?.into())
    }
}

/// The type of a variable once unpacked. Integers that were packed with integers are so again.
fn plain_type(variable: &Variable, encoding: &Encoding) -> DataType {
    let mut types = variable.attributes.packing_values().map(Values::ty);
    let first =
        types.next().filter(|&first| first.is_integer() && types.all(|other| other == first));
    first.filter(|_| encoding.raw.is_integer()).unwrap_or(encoding.decoded())
}

/// Rounds `missing_value` as the data are rounded, so that it still equals them.
fn convert_missing_value(variable: &mut Variable) {
    let markers = Marker::MissingValue.numbers(&variable.attributes);
    if let Some(converted) =
        Values::from_numbers(variable.ty, &markers).filter(|_| !markers.is_empty())
    {
        Marker::MissingValue.set(&mut variable.attributes, converted);
    }
}
