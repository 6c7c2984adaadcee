//! One variable on the new levels.

use anyhow::{Context as _, Result, ensure};

use super::new::NewAxis;
use super::old::OldAxis;
use super::terms::TermField;
use crate::cf::levels::{AirQuantity, LevelMeasure};
use crate::cf::models::mpas;
use crate::cf::{Quantity, Source, ValueKind};
use crate::dataset::{FieldRef, Number, VarId, Variable};
use crate::kernel::levels::LevelScale;
use crate::ops::Context;
use crate::ops::arithmetic::{decoded, kind_of};
use crate::ops::computed::Computed;
use crate::ops::selection::Selection;
use crate::plan::{self, Extrapolation, Gaps, LevelChange, Notice};

/// Kelvins for each pascal beneath the lowest level, as in NCO.
const LAPSE_RATE: f64 = 6.5e-4;
/// Metres over which pressure falls by e in air of 288 K, with NCO's constants.
const SCALE_HEIGHT: f64 = 287.0 * 288.0 / 9.81;

/// What all variables share.
pub struct LevelMethod<'a> {
    pub input: &'a Selection,
    pub context: &'a Context,
    pub measure: LevelMeasure,
    pub scale: LevelScale,
    /// `None` fills nothing but the air or water between the lowest level and the floor.
    pub extrapolation: Option<Extrapolation>,
}

impl LevelMethod<'_> {
    /// `None` if the variable lacks a dimension along which the levels vary.
    pub fn interpolate(
        &self,
        var: VarId,
        axis: usize,
        old: &OldAxis,
        new: &NewAxis,
    ) -> Result<Option<(Variable, FieldRef)>> {
        let (input, view, notices) = (self.input, self.input.view(), &self.context.notices);
        let positions =
            old.positions.over(input, var, axis).zip(new.positions.over(input, var, axis));
        let Some((from, to)) = positions.filter(|_| view.variables[var].ty.is_numeric()) else {
            return Ok(None);
        };
        let (label, rule) = (view.label(var), self.context.treatment.options.missing);
        let (encoding, kind) = (view.encoding(var, rule), kind_of(view, var, input.is_as_stored()));
        ensure!(
            kind != ValueKind::Bits || encoding.raw.nominal_size() < 8,
            "{label} has flags of 64 bits, which cannot be interpolated; leave it out with -x -v"
        );
        let over =
            |term: &Option<TermField>| term.as_ref().and_then(|it| it.over(input, var, axis));
        let (floor, lengths) = (over(&old.floor), over(&old.lengths));
        let [above, below] = match self.extrapolation {
            Some(method) => [method; 2],
            None if floor.is_some() && old.reaches_floor => {
                [Extrapolation::Missing, Extrapolation::Nearest]
            }
            None => [Extrapolation::Missing; 2],
        };
        let has_gaps = above == Extrapolation::Missing || old.is_mpas || floor.is_some();
        let [above, below] = self.by_physics(var, [above, below]);
        let disorder = notices.flag(Notice::Warning(format!(
            "{label}: the levels of some columns are out of order, so those columns are missing"
        )));
        let mut values = decoded(input, var, rule, notices)?;
        if old.is_mpas && encoding.declared.is_empty() && encoding.raw.is_float() {
            let marker = Number::Float(mpas::GAP).as_type(encoding.raw);
            values.gaps = Gaps { marker, declared: true, ..values.gaps };
        }
        let change = LevelChange {
            axis,
            from,
            to,
            scale: self.scale,
            above,
            below,
            floor,
            lengths,
            kind,
            disorder,
        };
        let values = plan::on_levels(&label, &values, change).with_context(|| label.clone())?;

        let mut variable = input.variable(var);
        variable.dims[axis] = new.dim;
        if let Some(chunks) = &mut variable.storage.chunks {
            chunks[axis] = chunks[axis].min(new.positions.len());
        }
        let ty = encoding.decoded();
        let computed =
            Computed { fill: ty.default_fill().filter(|_| has_gaps), ..Computed::new(&encoding) };
        let store = computed.describe(&mut variable, &label, notices);
        Ok(Some((variable, store.encode(values))))
    }

    /// Whatever NCO fills beyond a column, it fills temperatures and geopotential heights by physics.
    fn by_physics(&self, var: VarId, methods: [Extrapolation; 2]) -> [Extrapolation; 2] {
        let view = self.input.view();
        // How many of the variable's units make one of these, unless it measures something else.
        let per = |units: &str| {
            let own = view.attributes(var).units().unwrap_or(units.to_owned());
            let own = Quantity::in_units(if own == "gpm" { "m" } else { &own });
            Some(own.convert(1.0, units).ok()? - own.convert(0.0, units).ok()?)
        };
        let rules = match view.air_quantity(var).filter(|_| self.measure == LevelMeasure::Pressure)
        {
            Some(AirQuantity::Temperature) => {
                [None, per("K").map(|it| Extrapolation::Gradient(it * LAPSE_RATE))]
            }
            Some(AirQuantity::GeopotentialHeight) => {
                [per("m").map(|it| Extrapolation::LogGradient(-it * SCALE_HEIGHT)); 2]
            }
            None => [None; 2],
        };
        [0, 1].map(|end| {
            rules[end].filter(|_| methods[end] != Extrapolation::Missing).unwrap_or(methods[end])
        })
    }
}
