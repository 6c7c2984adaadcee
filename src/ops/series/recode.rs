//! One form for a variable that the inputs encode in different ways.

use super::SeriesVariable;
use super::member::MemberPart;
use crate::cf::{Encoding, Marker, MissingRule, Packing};
use crate::dataset::{DataType, FieldRef, Variable};
use crate::ops::computed::Computed;
use crate::ops::rescaling::Rescaling;
use crate::plan::{self, Decoded, Gaps, Notices, Rounding, Store};

/// Whether every value of type `narrow` is one of `wide`.
fn holds(wide: DataType, narrow: DataType) -> bool {
    let signed = |ty: DataType| ty.unsigned() != ty;
    let larger = wide.size() > narrow.size();
    wide == narrow
        || larger && (wide.is_float() || narrow.is_integer() && (signed(wide) || !signed(narrow)))
}

/// Whether the values that `other` can pack all fall on steps of `first`.
fn on_steps(first: Packing, other: Packing) -> bool {
    let whole = |steps: f64| (steps - steps.round()).abs() < 1e-9;
    whole(other.scale / first.scale) && whole((other.offset - first.offset) / first.scale)
}

impl SeriesVariable {
    pub(super) fn value_type(&self) -> DataType {
        use DataType::*;
        let candidates =
            [self.pattern.encoding.decoded(), Short, Int, Float, Double, Int64, UInt64];
        let own = |piece: &MemberPart| {
            let ty = piece.encoding(&self.pattern).decoded();
            piece.rescaling().map_or(ty, |rescaling| rescaling.holder(ty))
        };
        let enough = |&ty: &DataType| self.pieces.iter().all(|piece| holds(ty, own(piece)));
        candidates.into_iter().find(enough).unwrap_or(Double)
    }

    /// Whether the first input's valid range and codes are those of every input.
    pub(super) fn shares_range(&self) -> bool {
        let first = &self.pattern.encoding;
        let same = |other: &Encoding| {
            (other.valid, &other.codes, other.packing) == (first.valid, &first.codes, first.packing)
        };
        self.encodings().all(|it| it.valid.is_none() && it.codes.is_empty())
            || !self.any_rescaling(|_| true) && self.encodings().all(same)
    }

    fn any_rescaling(&self, test: impl Fn(Rescaling) -> bool) -> bool {
        self.pieces.iter().filter_map(MemberPart::rescaling).any(test)
    }

    pub(super) fn decoded(&self, notices: &Notices) -> Decoded {
        let pattern = &self.pattern;
        if self.is_uniform() {
            return plan::decode(self.raw(), &pattern.encoding, &pattern.label, notices);
        }
        let single = !self.any_rescaling(|_| true)
            && self.encodings().all(|it| holds(DataType::Float, it.decoded()));
        let ty = if single { DataType::Float } else { DataType::Double };
        let gaps = match (pattern.encoding.rule, ty.default_fill()) {
            (MissingRule::Fill, Some(marker)) => Gaps::marked(marker),
            _ => Gaps::NAN,
        };
        let decode = |piece: &MemberPart| piece.decoded(pattern, piece.encoding(pattern), notices);
        let is_plain = |it: &Gaps| it.nan && it.marker.is_none() && it.undeclared.is_none();
        let fields = self.pieces.iter().map(decode).map(|own| {
            match own.field.ty() == ty && is_plain(&own.gaps) && is_plain(&gaps) {
                true => own.field,
                false => own.remarked(ty, gaps.clone()).field,
            }
        });
        Decoded { field: self.join(fields), gaps }
    }

    pub(super) fn stored(&self, notices: &Notices) -> (Variable, FieldRef) {
        let pattern = &self.pattern;
        if self.is_uniform() {
            return (pattern.variable.clone(), self.raw());
        }
        // Not the variable's label, which is the key under which arithmetic widens its type.
        let key = format!("the joined values of {}", pattern.label);
        let variable = self.common_variable(notices.is_widened(&key));
        let mut store = Store::new(Encoding::of(&variable, pattern.encoding.rule), &key, notices);
        store.collision = store.overflow.clone();
        let (output, quiet) = (store.encoding.clone(), Notices::default());
        let recode = |piece: &MemberPart| {
            let encoding = piece.encoding(pattern);
            // What only this input's range or codes exclude would pass for data in the output.
            let exposes = encoding.excludes_values()
                && (encoding.valid, &encoding.codes) != (output.valid, &output.codes);
            if piece.rescaling().is_none() && encoding.stores_like(&output) && !exposes {
                return piece.field.clone();
            }
            // A copy keeps whatever no attribute declares missing, and has no reason to warn.
            let declared =
                Encoding { codes: Vec::new(), rule: MissingRule::Fill, ..encoding.clone() };
            let values = match exposes {
                true => piece.decoded(pattern, encoding, notices),
                false => piece.decoded(pattern, &declared, &quiet),
            };
            let rounds = (encoding.packing.is_some() && output.packing.is_some())
                || matches!(piece.rescaling(), Some(Rescaling::Units(..)));
            let rounding = if rounds { Rounding::HalfToEven } else { Rounding::Exact };
            Store { rounding, ..store.clone() }.encode(values)
        };
        let field = self.join(self.pieces.iter().map(recode));
        (variable, field)
    }

    /// The first input's variable, unless that is known to be too narrow or has proved so.
    fn common_variable(&self, proved_narrow: bool) -> Variable {
        let (mut variable, first) = (self.pattern.variable.clone(), &self.pattern.encoding);
        let mut packings = self.encodings().filter_map(|encoding| encoding.packing);
        let off_steps =
            first.packing.is_some_and(|first| packings.any(|other| !on_steps(first, other)));
        let converts = self.any_rescaling(|it| matches!(it, Rescaling::Units(..)));
        if !self.shares_range() {
            variable.drop_ranges();
            if !first.codes.is_empty() {
                variable.attributes.drop_categories();
            }
        }
        if proved_narrow
            || off_steps
            || (converts && !(first.raw.is_float() && first.packing.is_none()))
        {
            let ty = match self.value_type() {
                _ if self.any_rescaling(|_| true) && (proved_narrow || !converts) => {
                    DataType::Double
                }
                // Leaves room for a fill value beside the data.
                ty if ty.size() < Some(4) => DataType::Int,
                ty => ty,
            };
            let computed = Computed { ty, ..Computed::new(first) };
            computed.describe(&mut variable, &self.pattern.label, &Notices::default());
            if let Some(fill) = ty.default_fill() {
                variable.replace_markers(fill);
            }
        }
        let output = Encoding::of(&variable, first.rule);
        let has_gaps = |it: &Encoding| {
            !it.declared.is_empty() || (it.excludes_values() && it.valid != output.valid)
        };
        if let Some(fill) = output.raw.default_fill()
            && output.declared.is_empty()
            && self.encodings().any(has_gaps)
        {
            Marker::Fill.declare(&mut variable, fill);
        }
        variable
    }
}
