//! The type and attributes with which a computed variable is stored.

use crate::cf::{Encoding, Marker, MissingRule};
use crate::dataset::{DataType, Number, Variable};
use crate::plan::{Notice, Notices, Store};

/// What a computation gives. Build one with `..Computed::new(..)`.
#[derive(Clone, Copy, Debug)]
pub struct Computed {
    /// The type of the values, usually the input's [`Encoding::decoded`].
    pub ty: DataType,
    pub rule: MissingRule,
    /// Whether the input's valid range still holds.
    pub keeps_range: bool,
    /// A fill to declare if the input has none, where the computation brings gaps of its own.
    pub fill: Option<Number>,
}

impl Computed {
    pub fn new(encoding: &Encoding) -> Self {
        Self { ty: encoding.decoded(), rule: encoding.rule, keeps_range: true, fill: None }
    }

    /// Turns a copy of the input's variable into the result's, and tells how to store its values.
    ///
    /// A value that does not fit the type, or that equals the fill, has the operator plan again.
    /// The variable then gets doubles, or another fill, and a warning. One outside the valid range
    /// has it plan again without that range, and a gap that nothing marks, with a fill.
    pub fn describe(&self, variable: &mut Variable, label: &str, notices: &Notices) -> Store {
        let input = Encoding::of(variable, self.rule);
        let fill_label = format!("{label}:_FillValue");
        let (widened, refilled) = (notices.is_widened(label), notices.is_widened(&fill_label));
        let ty = if widened { DataType::Double } else { self.ty };
        if widened {
            notices.warn(format!(
                "{label}: a result does not fit in {}, so it is stored as double",
                self.ty
            ));
        } else if refilled {
            notices.warn(format!(
                "{label}: a result equals the fill value, so the default fill takes its place"
            ));
        }

        let range_label = format!("the range of {label}");
        if !self.keeps_range || notices.has_stale_range(label) || notices.is_widened(&range_label) {
            variable.drop_ranges();
        }
        if !input.codes.is_empty() {
            variable.attributes.drop_categories();
        }
        if input.packing.is_some() || ty != input.raw {
            variable.unpack_to(&input, ty);
        }
        let gaps_label = format!("the gaps of {label}");
        let needed = ty.default_fill().filter(|_| notices.is_widened(&gaps_label));
        Self { fill: self.fill.or(needed), ..*self }.settle_fill(variable);
        if let Some(fill) = ty.default_fill().filter(|_| widened || refilled) {
            variable.replace_markers(fill);
        }

        let mut store = Store::new(Encoding::of(variable, self.rule), label, notices);
        store.out_of_range = store.encoding.valid.map(|_| notices.flag(Notice::Widen(range_label)));
        let Encoding { raw, declared, implied, .. } = &store.encoding;
        if raw.is_integer() && declared.is_empty() && implied.is_none() {
            store.unmarked_gap = notices.flag(Notice::Widen(gaps_label));
        }
        if !widened {
            let retry = if refilled { label.to_owned() } else { fill_label };
            store.collision = notices.flag(Notice::Widen(retry));
        }
        store
    }

    /// Leaves a `_FillValue` of the variable's own type, or none.
    fn settle_fill(&self, variable: &mut Variable) {
        let held = |variable: &Variable, marker: Marker| {
            let number = *marker.numbers(&variable.attributes).first()?;
            number.as_type(variable.ty).or(number.as_type(Encoding::of(variable, self.rule).raw))
        };
        let wanted = self.fill.and_then(|fill| {
            let own =
                held(variable, Marker::MissingValue).filter(|_| self.rule != MissingRule::Fill);
            own.or(fill.as_type(variable.ty)).or(variable.ty.default_fill())
        });
        match held(variable, Marker::Fill).or(wanted) {
            Some(fill) => Marker::Fill.declare(variable, fill),
            None => drop(Marker::Fill.remove(&mut variable.attributes)),
        }
    }
}

/// The type that NCO gives to a result of two types: the float if one is, else the larger.
pub fn promoted(first: DataType, second: DataType) -> DataType {
    let rank = |ty: DataType| (ty.is_float(), ty.size());
    if rank(second) > rank(first) { second } else { first }
}
