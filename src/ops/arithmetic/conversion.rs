//! Brings another input's values into the first input's units.

use anyhow::{Result, bail, ensure};

use super::Counterpart;
use crate::cf::time::is_time_units;
use crate::cf::units::UnitConversion;
use crate::cf::{Conformity, MissingRule, Source};
use crate::dataset::{Indices, Span, VarId};
use crate::ops::rescaling::Rescaling;
use crate::ops::selection::Selection;
use crate::plan::{self, Notices};
use crate::resources::locked;

/// A larger record's median is that of an even sample of it.
const MAX_SAMPLE: usize = 1 << 16;

/// How two variables meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meeting {
    /// As two values of one thing: joined, averaged, subtracted or interpolated.
    Alike,
    /// The second is an increment to the first, and so converts by scale alone.
    SecondAdded,
    /// The reverse, in which the first is converted.
    FirstAdded,
}

impl Counterpart<'_> {
    /// What the values of `twin` need in order to meet those of `var`, or for
    /// [`Meeting::FirstAdded`] what those of `var` need. Refuses units that cannot meet.
    pub fn rescaling(
        &self,
        var: VarId,
        twin: VarId,
        meeting: Meeting,
    ) -> Result<Option<Rescaling>> {
        let (first, other) = (self.first.selection, &*self.selection);
        let (ours, theirs) = (first.view().quantity(var), other.view().quantity(twin));
        if [&ours, &theirs].iter().any(|it| is_time_units(it.text()))
            && let Some(rebasing) = self.rebasing(var, twin, meeting)?
        {
            return Ok(rebasing);
        }
        if self.first.is_as_stored() || ours.units == theirs.units {
            return Ok(None);
        }
        let (mut from, to, label, inputs) = match meeting {
            Meeting::FirstAdded => (ours, theirs, first.header().label(var), [first, other]),
            _ => (theirs, ours, other.header().label(twin), [other, first]),
        };
        from.is_difference |= meeting != Meeting::Alike;
        let [path, target] = inputs.map(|it| it.path().display());
        let (own, wanted) = (from.text(), to.text());
        let conversion = match from.conformity(&to) {
            Conformity::Same => return Ok(None),
            Conformity::Convertible(conversion) => conversion,
            Conformity::Unknown => {
                self.notices.warn(format!(
                    "{label} in {path} has the units \"{own}\", not \"{wanted}\" as in {target}; ncops does not know them both, so values are not converted"
                ));
                return Ok(None);
            }
            Conformity::Incompatible => bail!(
                "{label} has the units \"{wanted}\" in {target} but \"{own}\" in {path}, which measure different things; correct a wrong label with ncatted, or give --as-stored"
            ),
        };
        ensure!(
            meeting != Meeting::Alike || !self.contradicts(var, twin, conversion)?,
            "{label} has the units \"{wanted}\" in {target} and \"{own}\" in {path}, but its values agree far better without converting them; correct the wrong label with ncatted, or give --as-stored"
        );
        self.notices.warn(format!("{label} in {path} is converted from {own} to {wanted}"));
        let (scale, offset) = conversion.linear();
        Ok(Some(Rescaling::Units(scale, offset)))
    }

    /// `None` where a date meets a duration, or a number without units.
    fn rebasing(
        &self,
        var: VarId,
        twin: VarId,
        meeting: Meeting,
    ) -> Result<Option<Option<Rescaling>>> {
        let (ours, theirs) = (self.first.selection.view(), self.selection.view());
        let (path, first) =
            (self.selection.path().display(), self.first.selection.path().display());
        let label = || ours.label(var);
        let [a, b] =
            [(ours, var), (theirs, twin)].map(|(view, var)| view.attributes(view.bounded(var)));
        let cause = match (theirs.time_units(twin), ours.time_units(var)) {
            (Ok(from), Ok(to)) => {
                ensure!(
                    from.calendar == to.calendar,
                    "{} has the calendar {} in {path} but {} in {first}; if one is mislabelled, correct it with ncatted, or else leave the variable out with -C -x -v",
                    label(),
                    from.calendar,
                    to.calendar
                );
                return Ok(Some((from != to).then_some(Rescaling::Rebase { from, to })));
            }
            _ if a.has_time_labels_of(b) => return Ok(Some(None)),
            _ if meeting != Meeting::Alike => return Ok(None),
            (Err(cause), _) | (_, Err(cause)) => cause,
        };
        ensure!(
            self.first.is_as_stored(),
            "{} has time units in {path} that cannot be converted to those in {first}: {cause:#}; correct them with ncatted, or give --as-stored",
            label()
        );
        Ok(Some(None))
    }

    /// Whether the first records show that one label is stale.
    fn contradicts(&self, var: VarId, twin: VarId, conversion: UnitConversion) -> Result<bool> {
        let (key, first) = ((var, conversion.has_offset()), self.first.selection);
        let known = locked(&self.first.typical).get(&key).copied();
        let target = match known {
            Some(known) => known,
            None => conversion.typical(first_record(first, var)?),
        };
        locked(&self.first.typical).insert(key, target);
        let source = conversion.typical(first_record(&self.selection, twin)?);
        Ok(source
            .zip(target)
            .is_some_and(|(source, target)| conversion.is_contradicted(source, target)))
    }
}

/// The values of a variable's first record, or a sample of them.
fn first_record(input: &Selection, var: VarId) -> Result<Vec<f64>> {
    let (view, mut shape) = (input.view(), input.shape(var));
    for (len, &dim) in shape.iter_mut().zip(&view.variables[var].dims) {
        if view.is_time_dimension(dim) || view.dimensions[dim].unlimited {
            *len = 1.min(*len);
        }
    }
    let mut spans: Vec<Span> = shape.iter().map(|&len| Span::new(0, len)).collect();
    while spans.iter().map(|span| span.len).product::<usize>() > MAX_SAMPLE {
        if let Some(span) = spans.iter_mut().max_by_key(|span| span.len) {
            *span = Span::strided(0, span.len.div_ceil(2), 2 * span.step);
        }
    }
    let field = plan::select(input.field(var)?, spans.into_iter().map(Indices::from).collect());
    let read = |rule| plan::read_values(&field, &view.encoding(var, rule), "", &Notices::default());
    // A doubtful valid range is refused later, when the plan runs.
    read(MissingRule::Standard).or_else(|_| read(MissingRule::Declared))
}
