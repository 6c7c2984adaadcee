//! Each variable's statistic across the members of an ensemble.

use anyhow::{Result, bail};

use super::Statistics;
use crate::cf::Source;
use crate::dataset::{VarId, Variable};
use crate::ops::Context;
use crate::ops::arithmetic::{Abscissa, Masks, Operand, SecondInput, add_statistic};
use crate::ops::draft::Draft;
use crate::ops::selection::Selection;
use crate::ops::series::{Averaging, ResultTraits, Series};
use crate::plan::{Factor, Reduction};

pub(super) struct Across<'a> {
    averaging: &'a Averaging,
    first: &'a Selection,
    masks: Option<Masks<'a>>,
    second: SecondInput<'a>,
}

impl<'a> Across<'a> {
    pub fn new(nces: &'a Statistics, first: &'a Selection, context: &'a Context) -> Result<Self> {
        let Statistics { averaging, request, .. } = nces;
        let masks = averaging
            .mask
            .as_ref()
            .map(|mask| Masks::open(mask, first, request, context))
            .transpose()?;
        Ok(Self {
            averaging,
            first,
            masks,
            second: SecondInput::open(&averaging.asked, first, request, context)?,
        })
    }

    /// Adds `variable` as the statistic of the members' `var`.
    pub fn add(
        &mut self,
        draft: &mut Draft,
        series: &Series,
        var: VarId,
        mut variable: Variable,
        weights: Option<Factor>,
    ) -> Result<()> {
        let (view, mut operand) = (self.first.view(), Operand::new(series.decoded(var)));
        let method = self.averaging.method(view, var);
        // The members are a new first axis.
        let shifted = |axes: &[usize]| Vec::from_iter(axes.iter().map(|axis| axis + 1));
        operand.x = match method.named.is_slope() {
            true => Some(Abscissa::indices(series.lengths(var).len(), 0)),
            false => {
                self.second.beside(var, &method)?.map(|x| Abscissa { axes: shifted(&x.axes), ..x })
            }
        };
        if self.second.leaves_out(var) {
            return Ok(());
        }
        if let Some(mut mask) = self.masks.as_mut().map_or(Ok(None), |masks| masks.beside(var))? {
            mask.factor = match mask.variable.filter(|&own| series.has(own)) {
                Some(own) => Factor::mask(series.decoded(own).compare(mask.test.0, mask.test.1))
                    .along(&[vec![0], shifted(&mask.axes)].concat()),
                None => mask.factor.along(&shifted(&mask.axes)),
            };
            operand.set_mask(mask, var);
        }
        let traits =
            ResultTraits { x: operand.x.as_ref().map(|x| &x.quantity), ..ResultTraits::default() };
        let store = self.averaging.describe(series, view, var, &mut variable, traits);
        let reduction =
            Reduction { axes: vec![0], ..self.averaging.reduction(&method, &operand, weights) };
        add_statistic(draft, variable, &method, reduction, store)
    }

    pub fn finish(self) -> Result<()> {
        if let Some(words) = self.masks.and_then(|masks| masks.unused()) {
            bail!(
                "{words}, and no chosen variable has all of those, so it would have no effect; name another"
            );
        }
        self.second.finish()
    }
}
