//! The attributes of the variables that describe new levels.

use super::{HybridOffset, HybridTerms, LevelAxis, LevelForm, LevelMeasure};
use crate::cf::{Reference, View};
use crate::dataset::{Attributes, VarId};

impl View {
    /// Those of a coordinate in hectopascals for hybrid levels that have none.
    pub fn hybrid_attributes(&self, axis: &LevelAxis, surface: &str) -> Attributes {
        let (mut attributes, name) =
            (Attributes::default(), |var: VarId| &self.variables[var].name);
        attributes.set_long_name(if axis.is_interface {
            "hybrid level at interfaces"
        } else {
            "hybrid level at midpoints"
        });
        attributes.set_units("hPa");
        attributes.set_text("positive", "down");
        if let LevelForm::Hybrid(HybridTerms {
            a: HybridOffset::Coefficient { a, reference: Some(p0) },
            b,
            ..
        }) = axis.form
        {
            attributes.set_text("standard_name", "atmosphere_hybrid_sigma_pressure_coordinate");
            let terms = format!("a: {} b: {} p0: {} ps: {surface}", name(a), name(b), name(p0));
            Reference::FormulaTerms.set(&mut attributes, &terms);
        }
        attributes
    }
}

impl Attributes {
    /// Those of a new coordinate of pressures, depths or heights, and the name that it usually has.
    pub fn of_levels(measure: LevelMeasure, is_downward: Option<bool>) -> (&'static str, Self) {
        let (name, standard, long) = match (measure, is_downward) {
            (LevelMeasure::Pressure, _) => ("plev", "air_pressure", "pressure"),
            (LevelMeasure::Length, Some(true)) => ("depth", "depth", "depth"),
            // CF's name would have to say whether it is above the ground or the sea.
            (LevelMeasure::Length, Some(false)) => ("height", "", "height"),
            (LevelMeasure::Length, None) => ("z", "", "level"),
        };
        let mut attributes = Self::default();
        attributes.set_long_name(long);
        if !standard.is_empty() {
            attributes.set_text("standard_name", standard);
        }
        attributes.set_units(measure.units());
        if let Some(is_downward) = is_downward {
            attributes.set_text("positive", if is_downward { "down" } else { "up" });
        }
        attributes.set_text("axis", "Z");
        (name, attributes)
    }

    pub fn of_surface_pressure() -> Self {
        let mut attributes = Self::default();
        attributes.set_long_name("Surface pressure");
        attributes.set_text("standard_name", "surface_air_pressure");
        attributes.set_units(LevelMeasure::Pressure.units());
        attributes
    }

    /// Has `formula_terms`, if there are any, name this surface pressure.
    pub fn set_surface_term(&mut self, name: &str) {
        let Some(text) = Reference::FormulaTerms.text(self) else { return };
        let spaced = text.replace(':', ": ");
        let mut words = Vec::from_iter(spaced.split_whitespace());
        if let Some(at) =
            words.iter().position(|word| *word == "ps:").filter(|at| at + 1 < words.len())
        {
            words[at + 1] = name;
            Reference::FormulaTerms.set(self, &words.join(" "));
        }
    }
}
