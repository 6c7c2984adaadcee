//! From one variable's values to its statistic in the output, which may be several variables.

use anyhow::{Result, ensure};

use super::{Asked, PlacedMask, PlacedVariable, VariableTreatment};
use crate::cf::angle::shorter_turn;
use crate::cf::time::Timeline;
use crate::cf::{Quantity, Reference, Source, ValueKind};
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, Header, InMemory, Storage, Values, VarId, Variable,
};
use crate::kernel::Statistic;
use crate::ops::draft::Draft;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Factor, Gaps, Operation, Presence, Reduce, Reduction, Store};

pub const PERCENTILE: &str = "percentile";

/// What a variable is taken against: the places along an axis, or a second input.
#[derive(Clone)]
pub struct Abscissa {
    pub values: Decoded,
    /// Its axes among the variable's.
    pub axes: Vec<usize>,
    pub quantity: Quantity,
}

impl Abscissa {
    pub fn listed(values: &[f64], axis: usize, quantity: Quantity) -> Self {
        let field = InMemory::field(&[values.len()], Values::from_slice(values));
        Self { values: Decoded { field, gaps: Gaps::NAN }, axes: vec![axis], quantity }
    }

    /// Years along time, and elsewhere the values of the dimension's coordinate, or else its indices.
    pub fn along(input: &Selection, dim: DimId, axis: usize) -> Result<Self> {
        let (view, all) = (input.view(), Vec::from_iter(0..input.length(dim)));
        let coordinate =
            view.own_coordinate(dim).filter(|&var| view.variables[var].ty.is_numeric());
        Ok(match (Timeline::read(input, dim, &[])?, coordinate) {
            (Some(timeline), _) => {
                Self::listed(&timeline.years(&all)?, axis, Quantity::in_units("year"))
            }
            (None, Some(var)) => Self::listed(&input.numbers(var)?, axis, view.quantity(var)),
            (None, None) => Self::indices(all.len(), axis),
        })
    }

    pub fn indices(len: usize, axis: usize) -> Self {
        Self::listed(&Vec::from_iter((0..len).map(|index| index as f64)), axis, Quantity::default())
    }

    /// A second input's variable, which fits `var`.
    pub fn of(placed: PlacedVariable, input: &Selection, var: VarId) -> Self {
        let axes = placed.axes(input, var).unwrap_or_default();
        Self { values: placed.values, axes, quantity: Quantity::of(&placed.variable.attributes) }
    }

    /// `values` less these. Angles differ by the shorter way round.
    pub fn taken_from(&self, values: &Decoded, kind: ValueKind) -> Decoded {
        let own =
            self.values.moved(|field| plan::repeated(field, values.field.shape(), &self.axes));
        let difference =
            plan::combine(Operation::Subtract, values, &own, DataType::Double, Default::default());
        match kind {
            ValueKind::Direction { turn } | ValueKind::Longitude { turn } => {
                difference.map(move |it| shorter_turn(it, turn))
            }
            _ => difference,
        }
    }
}

/// One variable's values, with all that its statistic takes beside them.
pub struct Operand {
    pub values: Decoded,
    pub mask: Option<Factor>,
    pub x: Option<Abscissa>,
    /// The values before a mask tests them themselves: one that fails is present all the same.
    untested: Option<Decoded>,
    /// A mask of the places that count towards `--min-valid` at all.
    pub among: Option<Factor>,
}

impl Operand {
    pub fn new(values: Decoded) -> Self {
        Self { values, mask: None, x: None, untested: None, among: None }
    }

    /// `var` is the variable whose values these are.
    pub fn set_mask(&mut self, mask: PlacedMask, var: VarId) {
        if mask.variable != Some(var) {
            self.mask = Some(mask.factor);
            return;
        }
        self.untested = Some(self.values.clone());
        // Doubles would round these, and all others are spared a second read.
        match self.values.field.ty() {
            DataType::Int64 | DataType::UInt64 => self.mask = Some(mask.factor),
            _ => self.values = self.values.passing(mask.test.0, mask.test.1),
        }
    }

    /// What `--min-valid` asks of a result.
    pub fn presence(&self, least_share: Option<f64>) -> Option<Presence> {
        let mask = self.mask.clone().filter(|_| self.untested.is_none());
        let values = self.untested.as_ref().unwrap_or(&self.values).clone();
        let masks = mask.into_iter().chain(self.among.clone()).collect();
        least_share.map(|least_share| Presence { least_share, values, masks })
    }

    /// The reduction over no axis as yet, and with no weight.
    pub fn reduction(&self, asked: &Asked, method: &VariableTreatment) -> Reduction {
        let mut reduction = Reduction {
            kind: method.kind,
            mask: self.mask.clone(),
            quantiles: method.named.percentiles.iter().map(|percent| percent / 100.0).collect(),
            presence: self.presence(asked.least_share.filter(|_| !method.is_coordinate)),
            ..Reduction::new(self.values.clone(), Vec::new(), method.statistic())
        };
        match &self.x {
            Some(x) if method.named.is_of_differences => {
                (reduction.input, reduction.kind) =
                    (x.taken_from(&self.values, method.kind), ValueKind::Plain);
                reduction
                    .presence
                    .iter_mut()
                    .for_each(|it| it.values = x.taken_from(&it.values, method.kind));
            }
            x => reduction.paired = x.as_ref().map(|x| Factor::paired(&x.values).along(&x.axes)),
        }
        reduction
    }
}

/// Adds `variable`, whose shape is the reduction's but for axes of length 1.
pub fn add_statistic(
    draft: &mut Draft,
    mut variable: Variable,
    method: &VariableTreatment,
    reduction: Reduction,
    store: Store,
) -> Result<()> {
    if reduction.is_one_job() {
        draft.add(variable, |header, id| Ok(Reduce::to_variable(header, id, reduction, store)));
        return Ok(());
    }
    let shape: Vec<usize> = variable.dims.iter().map(|&dim| draft.dimensions[dim].len).collect();
    let (statistic, percentiles) = (reduction.statistic, &method.named.percentiles);
    let count = percentiles.len().max(statistic.of_pairs().len()).max(1);
    let fields = plan::reduce_to_several(&variable.name, reduction, vec![store; count]);
    let mut fields: Vec<_> =
        fields.into_iter().map(|field| plan::reshaped(field, &shape)).collect();
    let mut companions = Vec::new();
    if statistic == Statistic::TestedSlope {
        companions = with_tests(&mut variable).into_iter().zip(fields.split_off(1)).collect();
    } else if count > 1 {
        // A record dimension has to stay first in most formats.
        let at =
            usize::from(variable.dims.first().is_some_and(|&dim| draft.dimensions[dim].unlimited));
        let mut axes: Vec<usize> = (1..=shape.len()).collect();
        axes.insert(at, 0);
        variable.dims.insert(at, percentile_dimension(draft, percentiles)?);
        variable.storage.chunks.iter_mut().for_each(|chunks| chunks.insert(at, 1));
        fields = vec![super::transposed(plan::stack(fields), &axes)];
    }
    draft.transfer(variable, fields.remove(0));
    for (variable, field) in companions {
        draft.transfer(variable, field);
    }
    Ok(())
}

/// The variables for a slope's standard error and its p-value, which the slope is made to name.
fn with_tests(slope: &mut Variable) -> [Variable; 2] {
    let companion = |suffix: &str, meaning: &str| {
        let mut variable = Variable { name: format!("{}_{suffix}", slope.name), ..slope.clone() };
        variable.attributes.set_long_name(&format!("{meaning} of the slope of {}", slope.name));
        variable
    };
    let (error, mut chance) =
        (companion("stderr", "standard error"), companion("pvalue", "two-sided p-value"));
    Quantity::in_units("1").write(&mut chance.attributes);
    let known = Reference::Ancillary.text(&slope.attributes).unwrap_or_default();
    Reference::Ancillary
        .set(&mut slope.attributes, format!("{known} {} {}", error.name, chance.name).trim_start());
    [error, chance]
}

/// The output's one dimension of percentiles, made with its coordinate on the first call.
fn percentile_dimension(draft: &mut Draft, percentiles: &[f64]) -> Result<DimId> {
    if let Some(dim) = draft.dimensions.iter().position(|dimension| dimension.name == PERCENTILE) {
        ensure!(
            draft.has_added(dim),
            "the input has a dimension {PERCENTILE} already; rename it with ncrename"
        );
        return Ok(dim);
    }
    let (group, name, len) = (Header::ROOT, PERCENTILE.to_owned(), percentiles.len());
    let dim = draft.add_dimension(Dimension { group, name: name.clone(), len, unlimited: false });
    let mut attributes = Attributes::default();
    attributes.set_long_name(PERCENTILE);
    attributes.set_units("percent");
    let variable = Variable {
        group,
        name,
        ty: DataType::Double,
        dims: vec![dim],
        attributes,
        storage: Storage::default(),
    };
    draft.transfer(variable, InMemory::field(&[len], Values::from_slice(percentiles)));
    Ok(dim)
}
