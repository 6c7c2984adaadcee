//! The attributes by which one variable names others: coordinates, bounds and the rest.

use super::{View, models};
use crate::dataset::{Attributes, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    Ancillary,
    Bounds,
    CellMeasures,
    Climatology,
    Coordinates,
    FormulaTerms,
    GridMapping,
    Quantization,
}

impl Reference {
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Ancillary => "ancillary_variables",
            Self::Bounds => "bounds",
            Self::CellMeasures => "cell_measures",
            Self::Climatology => "climatology",
            Self::Coordinates => "coordinates",
            Self::FormulaTerms => "formula_terms",
            Self::GridMapping => "grid_mapping",
            Self::Quantization => "quantization",
        }
    }

    pub fn text(self, attributes: &Attributes) -> Option<String> {
        attributes.text(self.attribute())
    }

    /// Empty text removes the attribute.
    pub fn set(self, attributes: &mut Attributes, text: &str) {
        match text.trim().is_empty() {
            true => drop(attributes.remove(self.attribute())),
            false => attributes.set_text(self.attribute(), text),
        }
    }
}

impl Attributes {
    /// Adds to `coordinates` those of the names that it lacks.
    pub fn add_coordinates(&mut self, names: &[&str]) {
        let known = Reference::Coordinates.text(self).unwrap_or_default();
        let mut all: Vec<&str> = known.split_whitespace().collect();
        all.extend(Vec::from_iter(names.iter().filter(|name| !all.contains(name))));
        Reference::Coordinates.set(self, &all.join(" "));
    }

    /// Takes the names of dimensions that were averaged away out of `coordinates`.
    pub fn drop_coordinates(&mut self, dimensions: &[&str]) {
        let Some(text) = Reference::Coordinates.text(self) else { return };
        // Each name leaves with the blank after it, as in NCO.
        let kept: String =
            text.split_inclusive(' ').filter(|word| !dimensions.contains(&word.trim())).collect();
        if kept != text {
            Reference::Coordinates.set(self, &kept);
        }
    }
}

impl View {
    /// The variables that an attribute of `var` names, of those that exist.
    pub fn referenced(&self, var: VarId, reference: Reference) -> Vec<VarId> {
        self.keyed(var, reference).into_iter().map(|(_, named)| named).collect()
    }

    /// Each such variable with the key before it, as `area` in `area: cella`. In a `grid_mapping`
    /// of `crs: x y` the key is a variable too.
    pub(super) fn keyed(&self, var: VarId, reference: Reference) -> Vec<(String, VarId)> {
        let variable = &self.variables[var];
        let Some(text) = reference.text(&variable.attributes) else { return Vec::new() };
        let (mut key, mut found) = ("", Vec::new());
        for word in text.split_whitespace().flat_map(|word| word.split_inclusive(':')) {
            let name = word.trim_end_matches(':');
            if name != word {
                key = name;
            }
            if name == word || reference == Reference::GridMapping {
                found.extend(self.find(variable.group, name).map(|named| (key.to_owned(), named)));
            }
        }
        found
    }

    /// The variable's bounds, if they are numbers with its dimensions and one more.
    pub fn bounds(&self, var: VarId) -> Option<VarId> {
        self.cell_ends(var, Reference::Bounds)
    }

    /// The bounds or climatology of a one-dimensional coordinate, where they have two ends a cell.
    pub fn interval_bounds(&self, var: VarId) -> Option<VarId> {
        let mut named = [Reference::Bounds, Reference::Climatology]
            .into_iter()
            .filter_map(|reference| self.cell_ends(var, reference));
        named.find(|&bounds| matches!(self.shape(bounds)[..], [_, 2]))
    }

    fn cell_ends(&self, var: VarId, reference: Reference) -> Option<VarId> {
        self.referenced(var, reference).into_iter().find(|&bounds| {
            let (own, cells) = (&self.variables[bounds], &self.variables[var].dims);
            own.ty.is_numeric() && own.dims.split_last().is_some_and(|(_, rest)| rest == cells)
        })
    }

    /// For each variable, whether it locates others: a coordinate, bounds or a grid mapping.
    pub fn locators(&self) -> Vec<bool> {
        use Reference::*;
        let mut marks = self.named_by(&[Bounds, Climatology, Coordinates, GridMapping]);
        (0..marks.len()).for_each(|var| marks[var] |= self.is_coordinate(var));
        marks
    }

    /// For each variable, whether it only describes others, and so is never what a user wants
    /// plotted or analysed unless they name it.
    pub fn descriptors(&self) -> Vec<bool> {
        use Reference::*;
        let named = self.named_by(&[CellMeasures, Ancillary, FormulaTerms]);
        let mut marks = self.locators();
        for (var, mark) in marks.iter_mut().enumerate() {
            let name = &self.variables[var].name;
            *mark |= named[var] || name.ends_with("_bnds") || name.ends_with("_bounds");
            *mark |= self.role(var).is_coordinate();
        }
        marks
    }

    pub(super) fn named_by(&self, references: &[Reference]) -> Vec<bool> {
        let mut marks = vec![false; self.variables.len()];
        for var in 0..marks.len() {
            for &reference in references {
                self.referenced(var, reference).into_iter().for_each(|named| marks[named] = true);
            }
        }
        marks
    }

    /// Marks what comes along with the marked variables.
    ///
    /// This is NCO's choice and not a full closure: dimension coordinates are taken first and once,
    /// so those of a variable that comes along later are left behind.
    pub fn add_associated(&self, marks: &mut [bool], cell_measures: bool, formula_terms: bool) {
        use Reference::*;
        let mut follow = |references: &dyn Fn(VarId) -> Vec<VarId>| {
            for var in 0..marks.len() {
                if marks[var] {
                    references(var).into_iter().for_each(|other| marks[other] = true);
                }
            }
        };
        follow(&|var| {
            let variable = &self.variables[var];
            variable.dims.iter().filter_map(|&dim| self.coordinate(variable.group, dim)).collect()
        });
        for (reference, wanted) in [(CellMeasures, cell_measures), (FormulaTerms, formula_terms)] {
            if wanted {
                follow(&|var| self.referenced(var, reference));
            }
        }
        follow(&|var| models::cesm::interfaces(self, var).into_iter().collect());
        for reference in
            [Ancillary, Bounds, Climatology, Coordinates, GridMapping, Quantization].repeat(2)
        {
            follow(&|var| self.referenced(var, reference));
        }
    }
}
