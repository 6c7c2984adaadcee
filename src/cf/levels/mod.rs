//! Where a file's levels lie: which dimensions are vertical, and which variables place them.

mod attributes;

use super::models::{cesm, ecmwf, mpas};
use super::names::is_among;
use super::{Orientation, Reference, Role, View, units};
use crate::dataset::{DimId, Header, VarId};

const PRESSURE_NAMES: &str = "plev p_mid p_int";
const HEIGHT_WORDS: [&str; 2] = ["height", "altitude"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelMeasure {
    Pressure,
    Length,
}

#[derive(Clone, Debug)]
pub struct LevelAxis {
    pub dim: DimId,
    pub measure: LevelMeasure,
    pub form: LevelForm,
    /// Whether the levels are the interfaces of another axis's layers.
    pub is_interface: bool,
}

#[derive(Clone, Debug)]
pub enum LevelForm {
    /// The position of each level or, with more dimensions, of each cell.
    Given(VarId),
    /// The depth of each layer's bottom.
    Bottoms(VarId),
    Hybrid(HybridTerms),
    /// A coordinate whose values are not positions, and whose formula is unknown or lacks a term.
    Unresolved(VarId),
}

/// Levels at `a + b * surface`.
#[derive(Clone, Debug)]
pub struct HybridTerms {
    pub a: HybridOffset,
    pub b: VarId,
    pub surface: Option<VarId>,
    /// The number of each level among the coefficients, from 1, where those have their own dimension.
    pub numbers: Option<VarId>,
}

#[derive(Clone, Copy, Debug)]
pub enum HybridOffset {
    /// A pressure or a height, or else a share of the reference pressure.
    Coefficient { a: VarId, reference: Option<VarId> },
    /// Sigma levels, with the pressure at the model's top.
    Top(Option<VarId>),
}

/// What NCO extrapolates by physics, and knows by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AirQuantity {
    Temperature,
    GeopotentialHeight,
}

impl LevelMeasure {
    pub fn units(self) -> &'static str {
        match self {
            Self::Pressure => "Pa",
            Self::Length => "m",
        }
    }

    /// What `units` measure, and how many pascals or metres one of them is.
    pub fn of_units(units: &str) -> Option<(Self, f64)> {
        // To a meteorologist, this is no millibarn.
        let units = if is_among("mb millibars", units) { "hPa" } else { units };
        let of = |measure: Self| Some((measure, units::convert(1.0, units, measure.units()).ok()?));
        of(Self::Pressure).or_else(|| of(Self::Length))
    }
}

impl LevelAxis {
    /// The surface that the formula of hybrid levels names.
    pub fn surface(&self) -> Option<VarId> {
        if let LevelForm::Hybrid(terms) = &self.form { terms.surface } else { None }
    }

    /// The variables that place the levels, less the surface.
    pub fn terms(&self) -> Vec<VarId> {
        match &self.form {
            LevelForm::Given(var) | LevelForm::Bottoms(var) | LevelForm::Unresolved(var) => {
                vec![*var]
            }
            LevelForm::Hybrid(terms) => {
                let offsets = match terms.a {
                    HybridOffset::Coefficient { a, reference } => [Some(a), reference],
                    HybridOffset::Top(top) => [top, None],
                };
                offsets.into_iter().chain([Some(terms.b), terms.numbers]).flatten().collect()
            }
        }
    }
}

impl View {
    /// The dimensions whose levels are placed by `measure`.
    pub fn level_axes(&self, measure: LevelMeasure) -> Vec<LevelAxis> {
        let horizontal = self.horizontal_dimensions();
        let dims = (0..self.dimensions.len())
            .filter(|&dim| !horizontal[dim] && !self.is_time_dimension(dim));
        let cells = Vec::from_iter((0..self.variables.len()).filter(|&var| self.places_cells(var)));
        let cells = Vec::from_iter(cells.into_iter().filter_map(|var| self.level_axis_of(var)));
        let axis = |dim: DimId| {
            let own = self.own_coordinate(dim);
            let formula = self.formula_axis(dim);
            let is_resolved = |axis: &LevelAxis| !matches!(axis.form, LevelForm::Unresolved(_));
            let listed = own.filter(|&var| formula.is_none() && self.lists_levels(var));
            let listed = listed.and_then(|var| self.level_axis_of(var));
            let of_cells = cells.iter().filter(|axis| axis.dim == dim).cloned();
            let (exact, nominal): (Vec<_>, Vec<_>) = of_cells
                .partition(|axis| mpas::is_mid_height(&self.variables[axis.terms()[0]].name));
            let resolved = formula.clone().filter(is_resolved);
            (resolved.into_iter().chain(exact).chain(listed).chain(nominal))
                .chain(mpas::reference_levels(self, dim))
                .find(|axis| axis.measure == measure)
                .or(formula
                    .filter(|axis| !is_resolved(axis))
                    .map(|axis| LevelAxis { measure, ..axis }))
        };
        let mut axes: Vec<LevelAxis> = dims.filter_map(axis).collect();
        // A single level beside many holds a field of the surface.
        if axes.iter().any(|axis| self.dimensions[axis.dim].len > 1) {
            axes.retain(|axis| self.dimensions[axis.dim].len > 1);
        }
        axes
    }

    /// The levels that a variable of pressures, depths or heights places.
    pub fn level_axis_of(&self, var: VarId) -> Option<LevelAxis> {
        let variable = &self.variables[var];
        let dim = match variable.dims[..] {
            _ if !variable.ty.is_numeric() => return None,
            [dim] => dim,
            _ => {
                let horizontal = self.horizontal_dimensions();
                let mut dims = variable.dims.clone();
                dims.retain(|&dim| !horizontal[dim] && !self.is_time_dimension(dim));
                if dims.len() > 1 {
                    dims.retain(|&dim| self.is_level_dimension(dim));
                }
                *dims.first().filter(|_| dims.len() == 1)?
            }
        };
        let measure = match self.attributes(var).units() {
            Some(units) => LevelMeasure::of_units(&units)?.0,
            None if self.is_downward(var).is_some() && variable.name != "plev" => {
                LevelMeasure::Length
            }
            None => LevelMeasure::Pressure,
        };
        let is_interface = cesm::is_interface_name(&self.dimensions[dim].name);
        let form = match mpas::is_bottoms(&variable.name) {
            true => LevelForm::Bottoms(var),
            false => LevelForm::Given(var),
        };
        Some(LevelAxis { dim, measure, form, is_interface })
    }

    pub fn is_level_dimension(&self, dim: DimId) -> bool {
        let name = self.dimensions[dim].name.to_lowercase();
        let orientation = self.own_coordinate(dim).and_then(|var| self.orientation(var));
        matches!(orientation, Some(Orientation::Vertical(_)))
            || ["lev", "depth", "height", "layer", "bottom_top"].iter().any(|it| name.contains(it))
            || name == "z"
    }

    fn lists_levels(&self, var: VarId) -> bool {
        let (name, attributes) = (&self.variables[var].name, self.attributes(var));
        let is_vertical = matches!(self.orientation(var), Some(Orientation::Vertical(_)))
            || self.is_level_dimension(self.variables[var].dims[0]);
        let is_measured = attributes.units().is_some() || is_among("plev depth", name);
        is_vertical && is_measured && !cesm::is_histogram_axis(name)
    }

    /// Whether a variable other than an axis is there to give the position of levels or of cells.
    fn places_cells(&self, var: VarId) -> bool {
        let name = &self.variables[var].name;
        let is_listed = || {
            self.role(var) == Role::Coordinate
                && self.attributes(var).units().is_some()
                && matches!(self.orientation(var), Some(Orientation::Vertical(_)))
        };
        !self.is_coordinate(var)
            && (mpas::is_mid_height(name) || is_among(PRESSURE_NAMES, name) || is_listed())
    }

    /// The levels of `dim`, if they are a model's own and follow the surface.
    fn formula_axis(&self, dim: DimId) -> Option<LevelAxis> {
        let (own, name) = (self.own_coordinate(dim), &self.dimensions[dim].name);
        let keyed = own.map(|var| self.keyed(var, Reference::FormulaTerms)).unwrap_or_default();
        let term =
            |name: &str| keyed.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1);
        let text = own.and_then(|var| Reference::FormulaTerms.text(self.attributes(var)));
        let has_key = |key: &str| {
            text.as_ref().is_some_and(|it| it.split_whitespace().any(|it| it.starts_with(key)))
        };
        let measure = if has_key("orog:") { LevelMeasure::Length } else { LevelMeasure::Pressure };
        let is_air = has_key("ps:") || has_key("orog:");
        let reference = term("p0").or_else(|| cesm::reference_pressure(self, dim));
        let offset = |a| HybridOffset::Coefficient { a, reference };
        let declared = match (term("ap").or(term("a")), term("b"), term("sigma")) {
            _ if !is_air || has_key("b2:") => None,
            (Some(a), Some(b), _) => Some((offset(a), b)),
            (None, None, Some(_)) if has_key("ptop:") && term("ptop").is_none() => None,
            (None, None, Some(sigma)) => Some((HybridOffset::Top(term("ptop")), sigma)),
            _ => None,
        };
        let named = cesm::coefficients(self, dim).or_else(|| ecmwf::coefficients(self, dim));
        let named = named.map(|[a, b]| (offset(a), b));
        let is_along = |it: &(HybridOffset, VarId)| self.variables[it.1].dims == [dim];
        let found = declared.filter(is_along).or(named).or(declared);
        let form = match found.filter(|it| self.variables[it.1].dims.len() == 1) {
            Some(found @ (a, b)) => {
                let is_whole = self.shape(b) == [self.dimensions[dim].len];
                let numbers = own.filter(|_| !is_along(&found));
                (is_whole || numbers.is_some()).then_some(())?;
                let surface = term("ps").or(term("orog"));
                LevelForm::Hybrid(HybridTerms { a, b, surface, numbers })
            }
            None => {
                let attributes = self.attributes(own?);
                let words = [attributes.long_name(), attributes.standard_name()];
                let words = words.map(Option::unwrap_or_default).join(" ").to_lowercase();
                let is_nominal =
                    text.is_some() || words.contains("hybrid") || words.contains("sigma");
                LevelForm::Unresolved(own.filter(|_| is_nominal)?)
            }
        };
        let is_interface = cesm::is_interface_name(name)
            || found.is_some_and(|(_, b)| self.variables[b].name == cesm::COEFFICIENTS[1][1]);
        Some(LevelAxis { dim, measure, form, is_interface })
    }

    /// Whether the lengths in a variable grow downward, if anything tells.
    pub fn is_downward(&self, var: VarId) -> Option<bool> {
        let (name, attributes) = (&self.variables[var].name, self.attributes(var));
        if let Some(positive) = attributes.word("positive") {
            return Some(positive.eq_ignore_ascii_case("down"));
        }
        let words =
            format!("{name} {}", attributes.standard_name().unwrap_or_default()).to_lowercase();
        let is_height = mpas::is_mid_height(name)
            || self.air_quantity(var) == Some(AirQuantity::GeopotentialHeight)
            || HEIGHT_WORDS.iter().any(|word| words.contains(word));
        if is_height { Some(false) } else { words.contains("depth").then_some(true) }
    }

    /// The pressure at the ground, or its logarithm, where no formula names it.
    pub fn surface_pressure(&self) -> Option<VarId> {
        let named =
            ["PS", "ps", "aps", "sp"].into_iter().find_map(|it| self.find(Header::ROOT, it));
        let is_standard =
            |&var: &VarId| self.attributes(var).says("standard_name", "surface_air_pressure");
        let all = || 0..self.variables.len();
        named
            .or_else(|| all().find(is_standard))
            .or_else(|| all().find(|&it| self.is_log_pressure(it)))
    }

    pub fn is_log_pressure(&self, var: VarId) -> bool {
        ecmwf::is_log_pressure(&self.variables[var].name)
    }

    pub fn air_quantity(&self, var: VarId) -> Option<AirQuantity> {
        let name = &self.variables[var].name;
        let is_height = is_among("Z3 zg H VerticalLayerMidpoint", name)
            .then_some(AirQuantity::GeopotentialHeight);
        is_among("T t ta T_mid", name).then_some(AirQuantity::Temperature).or(is_height)
    }

    /// Whether the axis is the one that is meant where a file has several.
    pub fn has_usual_name(&self, axis: &LevelAxis) -> bool {
        is_among("lev plev depth nVertLevels", &self.dimensions[axis.dim].name)
    }

    /// All that is there only to describe the levels: terms, the coordinate, and their bounds.
    pub fn level_descriptors(&self, axis: &LevelAxis) -> Vec<VarId> {
        let mut all = Vec::from_iter(self.own_coordinate(axis.dim).into_iter().chain(axis.terms()));
        for reference in [Reference::Bounds, Reference::FormulaTerms] {
            let keyed = Vec::from_iter(all.iter().flat_map(|&var| self.keyed(var, reference)));
            let is_surface = |key: &str| is_among("ps orog eta depth", &key.to_lowercase());
            all.extend(keyed.into_iter().filter(|it| !is_surface(&it.0)).map(|it| it.1));
        }
        if matches!(axis.form, LevelForm::Hybrid(HybridTerms { numbers: Some(_), .. })) {
            all.extend(cesm::all_coefficients(self));
        }
        all.sort();
        all.dedup();
        all
    }
}
