//! The positions of an axis's levels, in pascals or in metres downward.

use anyhow::{Context as _, Result, bail, ensure};

use super::terms::{TermField, TermFile};
use crate::cf::Source;
use crate::cf::levels::{HybridOffset, HybridTerms, LevelAxis, LevelForm, LevelMeasure};
use crate::cf::models::cesm::USUAL_REFERENCE;
use crate::dataset::{Indices, VarId};
use crate::kernel::levels::{is_same_level, known_range};
use crate::ops::selection::Selection;
use crate::plan::LevelPositions;

/// The shares of the reference pressure between which the ground usually lies.
const USUAL_SURFACES: [f64; 2] = [0.5, 1.05];
/// A surface pressure this many times the reference, or as much less, has wrong units.
const MAX_SURFACE_RATIO: f64 = 20.0;
/// A hybrid coefficient that is greater is a pressure, and no share of one.
const MAX_SHARE: f64 = 2.0;

/// [`LevelPositions`] before they are laid over a variable.
#[derive(Clone)]
pub enum AxisPositions {
    Fixed(Vec<f64>),
    Following { a: Vec<f64>, b: Vec<f64>, surface: TermField, usually: [f64; 2] },
    Cells(TermField),
}

/// A surface pressure or an orography, and the file that has it.
#[derive(Clone)]
pub struct Ground<'a> {
    pub file: TermFile<'a>,
    pub var: VarId,
}

impl Ground<'_> {
    pub fn is_logarithm(&self) -> bool {
        self.file.whole.view().is_log_pressure(self.var)
    }

    /// In pascals, or in metres downward.
    pub fn field(&self, measure: LevelMeasure) -> Result<TermField> {
        if self.is_logarithm() {
            return self.file.field(self.var, None, f64::exp);
        }
        let scale = self.file.scale(self.var, measure, true)?;
        match measure {
            LevelMeasure::Length => self.file.field(self.var, None, move |height| -height * scale),
            LevelMeasure::Pressure => self.file.field(self.var, None, move |pressure| {
                if pressure > 0.0 { pressure * scale } else { f64::NAN }
            }),
        }
    }

    fn check_units(&self, reference: f64) -> Result<()> {
        let (file, var) = (&self.file, self.var);
        let Some(greatest) = file.magnitude(var)?.filter(|&it| it > 0.0) else { return Ok(()) };
        let pascals = match self.is_logarithm() {
            true => greatest.exp(),
            false => greatest * file.scale(var, LevelMeasure::Pressure, true)?,
        };
        ensure!(
            (pascals / reference).max(reference / pascals) < MAX_SURFACE_RATIO
                || file.input.is_as_stored(),
            "{} gives a surface pressure of {pascals:.0} Pa, where the levels are made for {reference:.0} Pa; \
             correct the units with ncatted, or give --as-stored",
            file.label(var)
        );
        Ok(())
    }
}

impl AxisPositions {
    /// Of the levels at `indices`. `is_downward` tells the sense of lengths, and `ground` is asked
    /// for only by levels that follow it.
    pub fn read<'a>(
        file: &TermFile,
        axis: &LevelAxis,
        indices: &Indices,
        is_downward: bool,
        ground: impl FnOnce() -> Result<Ground<'a>>,
    ) -> Result<Self> {
        let pick = |all: Vec<f64>| Vec::from_iter(indices.iter().map(|index| all[index]));
        let view = file.whole.view();
        match &axis.form {
            &LevelForm::Given(var) => {
                let is_upward = axis.measure == LevelMeasure::Length && !is_downward;
                let scale =
                    file.scale(var, axis.measure, false)? * if is_upward { -1.0 } else { 1.0 };
                if view.variables[var].dims.len() > 1 {
                    let levels = Some((axis.dim, indices));
                    return Ok(Self::Cells(file.field(var, levels, move |value| value * scale)?));
                }
                let positions = pick(file.numbers(var)?.iter().map(|it| it * scale).collect());
                ensure!(
                    is_monotonic(&positions),
                    "{} neither rises nor falls throughout",
                    file.label(var)
                );
                Ok(Self::Fixed(positions))
            }
            &LevelForm::Bottoms(var) => {
                let interfaces = interface_depths(file, var)?;
                Ok(Self::Fixed(pick(if axis.is_interface {
                    interfaces
                } else {
                    middles(&interfaces)
                })))
            }
            LevelForm::Hybrid(terms) => {
                let (a, b, reference) = coefficients(file, axis, terms)?;
                let (ground, mut usually) = (ground()?, [0.0; 2]);
                if axis.measure == LevelMeasure::Pressure {
                    ground.check_units(reference)?;
                    usually = USUAL_SURFACES.map(|share| share * reference);
                }
                let (a, b) = (pick(a), pick(b));
                let typical = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| a + b * usually[1]));
                ensure!(
                    is_monotonic(&typical),
                    "the levels that {} gives neither rise nor fall throughout",
                    file.label(terms.b)
                );
                Ok(Self::Following { a, b, surface: ground.field(axis.measure)?, usually })
            }
            &LevelForm::Unresolved(var) => bail!(
                "{} only labels a model's levels, and its formula is unknown or lacks a term; give a file \
                 with the hybrid coefficients as --vrt_in, or a variable of pressures or depths as --vrt_nm",
                file.label(var)
            ),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Fixed(a) | Self::Following { a, .. } => a.len(),
            Self::Cells(cells) => cells.levels(),
        }
    }

    pub fn follows_surface(&self) -> bool {
        matches!(self, Self::Following { .. })
    }

    /// Whether all the `new` levels are known to lie beyond one end of these.
    pub fn misses(&self, new: &Self) -> bool {
        let (Self::Fixed(old), Self::Fixed(new)) = (self, new) else { return false };
        let ([top, bottom], [first, last]) = (known_range(old), known_range(new));
        (last < top && !is_same_level(last, top))
            || (first > bottom && !is_same_level(first, bottom))
    }

    /// Over a variable of the input, as [`TermField::over`].
    pub fn over(&self, input: &Selection, var: VarId, axis: usize) -> Option<LevelPositions> {
        Some(match self.clone() {
            Self::Fixed(positions) => LevelPositions::Fixed(positions),
            Self::Following { a, b, surface, usually } => LevelPositions::Following {
                a,
                b,
                surface: surface.over(input, var, axis)?,
                usually,
            },
            Self::Cells(cells) => LevelPositions::Cells(cells.over(input, var, axis)?),
        })
    }
}

pub fn is_monotonic(positions: &[f64]) -> bool {
    positions.is_sorted_by(|a, b| a < b) || positions.is_sorted_by(|a, b| a > b)
}

/// The surface, and then the `bottoms` of the layers.
pub fn interface_depths(file: &TermFile, bottoms: VarId) -> Result<Vec<f64>> {
    let scale = file.stated_scale(bottoms, LevelMeasure::Length)?.unwrap_or(1.0);
    let depths =
        Vec::from_iter([0.0].into_iter().chain(file.numbers(bottoms)?).map(|it| it * scale));
    ensure!(depths.is_sorted_by(|a, b| a < b), "{} does not rise from 0", file.label(bottoms));
    Ok(depths)
}

pub fn middles(interfaces: &[f64]) -> Vec<f64> {
    interfaces.windows(2).map(|ends| (ends[0] + ends[1]) / 2.0).collect()
}

/// `a` and `b` for every level of the axis, and the reference pressure.
pub fn coefficients(
    file: &TermFile,
    axis: &LevelAxis,
    terms: &HybridTerms,
) -> Result<(Vec<f64>, Vec<f64>, f64)> {
    let (view, b) = (file.whole.view(), file.numbers(terms.b)?);
    let constant = |var: VarId| {
        let values = file.numbers(var)?;
        ensure!(values.iter().all(|&it| it == values[0]), "{} is not one number", file.label(var));
        Ok(values[0])
    };
    let (a, reference): (Vec<f64>, f64) = match terms.a {
        HybridOffset::Top(top) => {
            let pascals = |var| match constant(var)? {
                0.0 => Ok(0.0),
                top => file.scale(var, axis.measure, false).map(|scale| top * scale),
            };
            let top = top.map_or(Ok(0.0), pascals)?;
            (b.iter().map(|sigma| top * (1.0 - sigma)).collect(), USUAL_REFERENCE)
        }
        HybridOffset::Coefficient { a, .. } if axis.measure == LevelMeasure::Length => {
            let scale = file.scale(a, axis.measure, false)?;
            (file.numbers(a)?.iter().map(|height| -height * scale).collect(), 0.0)
        }
        HybridOffset::Coefficient { a, reference } => {
            let pascals = |var| anyhow::Ok(constant(var)? * file.scale(var, axis.measure, true)?);
            let (values, reference) =
                (file.numbers(a)?, reference.map_or(Ok(USUAL_REFERENCE), pascals)?);
            ensure!(reference > 0.0, "the reference pressure of {} is {reference}", file.label(a));
            let stated =
                view.attributes(a).units().and_then(|units| LevelMeasure::of_units(&units));
            let scale = match stated {
                Some((LevelMeasure::Pressure, scale)) => scale,
                _ if values.iter().all(|&it| it <= MAX_SHARE) => reference,
                _ => file.scale(a, axis.measure, false)?,
            };
            (values.iter().map(|it| it * scale).collect(), reference)
        }
    };
    ensure!(
        a.len() == b.len(),
        "{} and the other hybrid coefficient differ in length",
        file.label(terms.b)
    );
    let Some(numbers) = terms.numbers else { return Ok((a, b, reference)) };
    let index = |&number: &f64| {
        (number.fract() == 0.0 && (1.0..=b.len() as f64).contains(&number))
            .then(|| number as usize - 1)
    };
    let all = (file.whole.length(axis.dim) == b.len()).then(|| (0..b.len()).collect());
    let indices: Option<Vec<usize>> = file.numbers(numbers)?.iter().map(index).collect();
    let indices = indices.or(all).with_context(|| {
        format!("{} does not number levels from 1 to {}", file.label(numbers), b.len())
    })?;
    let [a, b] = [a, b].map(|all| indices.iter().map(|&index| all[index]).collect());
    Ok((a, b, reference))
}
