//! Weights and masks: read once, kept for every variable that uses them, and addressed by stride.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Values, Work};
use crate::plan::{Decoded, Gaps};
use crate::resources::{Reservation, budget};

/// Blocks beyond this are read again for each variable.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// Make one for a command, and place it on each variable with [`Factor::along`].
#[derive(Clone)]
pub struct Factor {
    shared: Arc<FactorSource>,
    axes: Vec<usize>,
}

struct FactorSource {
    field: FieldRef,
    kept: Mutex<Kept>,
}

/// Variables of one shape and storage ask for the same regions, so regions are the key.
#[derive(Default)]
struct Kept {
    blocks: HashMap<FactorKey, Arc<Values>>,
    memory: Option<Reservation>,
    priced: HashSet<Region>,
    priced_bytes: usize,
}

/// A region of the factor or, with the axes that place it there, one of a variable.
type FactorKey = (Region, Option<Vec<usize>>);

impl Factor {
    pub fn weight(weights: &Decoded) -> Self {
        // The kernels keep -0.0 to mean "no weight taken yet".
        Self::new(weights.remarked(DataType::Double, Gaps::NAN).map(|weight| weight + 0.0).field)
    }

    /// Keeps the values where `keep`, which holds only 0 and 1 as from [`Decoded::compare`], is 1.
    pub fn mask(keep: FieldRef) -> Self {
        assert_eq!(keep.ty(), DataType::UByte);
        Self::new(keep)
    }

    /// A factor whose values another one has prepared.
    pub fn new(field: FieldRef) -> Self {
        Self {
            axes: (0..field.shape().len()).collect(),
            shared: Arc::new(FactorSource { field, kept: Mutex::default() }),
        }
    }

    /// The factor on a variable whose axis `axes[i]` is the factor's axis `i`.
    pub fn along(&self, axes: &[usize]) -> Self {
        assert_eq!(axes.len(), self.axes.len());
        Self { shared: self.shared.clone(), axes: axes.to_vec() }
    }

    /// A second field for statistics of pairs. It is held as weights are.
    pub fn paired(values: &Decoded) -> Self {
        Self::new(values.remarked(DataType::Double, Gaps::NAN).field)
    }

    /// The factor as a field in the `shape` of its variable.
    pub fn spread(&self, shape: &[usize]) -> FieldRef {
        Arc::new(SpreadFactor { factor: self.clone(), shape: shape.to_vec() })
    }

    /// The factor on a variable that gains a first axis, which `change` gives to the factor too if
    /// that lies along `axis`. `change` is told the factor's own number for it.
    pub(super) fn stacked(
        &self,
        axis: usize,
        change: impl FnOnce(FieldRef, usize) -> FieldRef,
    ) -> Self {
        let shifted = self.axes.iter().map(|axis| axis + 1);
        match self.axes.iter().position(|&it| it == axis) {
            Some(own) => Self {
                axes: [0].into_iter().chain(shifted).collect(),
                ..Self::new(change(self.field().clone(), own))
            },
            None => Self { shared: self.shared.clone(), axes: shifted.collect() },
        }
    }

    pub fn axes(&self) -> &[usize] {
        &self.axes
    }

    pub fn field(&self) -> &FieldRef {
        &self.shared.field
    }

    pub fn shape(&self) -> &[usize] {
        self.shared.field.shape()
    }

    /// The factor for a region of the variable, and the layout that repeats it over that region.
    pub fn block(&self, region: &Region) -> Result<(Arc<Values>, StridedLayout)> {
        let own = self.own(region);
        let mut layout = StridedLayout { offset: 0, strides: region.iter().map(|_| 0).collect() };
        for (&axis, stride) in self.axes.iter().zip(StridedLayout::dense(&own.shape()).strides) {
            layout.strides[axis] = stride;
        }
        let values = self
            .remembered((own.clone(), None), || Ok(self.shared.field.read(&own)?.into_native()))?;
        Ok((values, layout))
    }

    /// One element for each of the region's.
    pub(super) fn broadcast(&self, region: &Region) -> Result<Arc<Values>> {
        let (values, layout) = self.block(region)?;
        let dense = values.len() == region.elements() && self.axes.is_sorted();
        Ok(if dense { values } else { Arc::new(values.gather(&region.shape(), &layout)) })
    }

    /// The result of `make` for a region of the variable, kept for later variables of its shape.
    pub fn reused(
        &self,
        region: &Region,
        make: impl FnOnce() -> Result<Values>,
    ) -> Result<Arc<Values>> {
        let mut key = Region::whole(&region.shape());
        self.axes.iter().for_each(|&axis| key[axis] = region[axis]);
        self.remembered((key, Some(self.axes.clone())), make)
    }

    /// Counts a read the first time that a region is priced, as only the first task pays for it.
    pub(super) fn cost(&self, region: &Region, work: &mut Work) {
        let (own, mut kept) = (self.own(region), self.kept());
        let bytes = own.elements() * self.shared.field.ty().nominal_size();
        work.add(Effort::PassBytes, bytes);
        if !kept.priced.contains(&own) {
            self.shared.field.cost(&own, work);
            if kept.priced_bytes + bytes <= MAX_KEPT_BYTES {
                work.add(Effort::KeptBytes, bytes);
                kept.priced_bytes += bytes;
                kept.priced.insert(own);
            }
        }
    }

    fn own(&self, region: &Region) -> Region {
        self.axes.iter().map(|&axis| region[axis]).collect()
    }

    fn remembered(
        &self,
        key: FactorKey,
        make: impl FnOnce() -> Result<Values>,
    ) -> Result<Arc<Values>> {
        if let Some(values) = self.kept().blocks.get(&key) {
            return Ok(values.clone());
        }
        let values = Arc::new(make()?);
        let mut kept = self.kept();
        // The entry itself counts too, or millions of tiny blocks would escape the limit.
        let bytes = values.bytes().len() + 2 * size_of::<FactorKey>();
        let Kept { blocks, memory, .. } = &mut *kept;
        let memory = memory.get_or_insert_with(|| budget().reserve(0));
        if !blocks.contains_key(&key)
            && memory.bytes() + bytes <= MAX_KEPT_BYTES
            && memory.try_grow(bytes)
        {
            blocks.insert(key, values.clone());
        }
        Ok(values)
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.shared.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct SpreadFactor {
    factor: Factor,
    shape: Vec<usize>,
}

impl Field for SpreadFactor {
    fn ty(&self) -> DataType {
        self.factor.field().ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![self.factor.field()]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.factor.broadcast(region).map(Arc::unwrap_or_clone)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.factor.cost(region, work);
        work.add(Effort::PassBytes, region.elements() * self.ty().nominal_size());
    }

    fn grain(&self) -> Vec<Cut> {
        let mut grain = vec![Cut::ANYWHERE; self.shape.len()];
        // Blocks of a smaller factor are kept, and so are not read again.
        if self.factor.field().elements() == self.elements() {
            self.factor
                .axes
                .iter()
                .zip(self.factor.field().grain())
                .for_each(|(&axis, cut)| grain[axis] = cut);
        }
        grain
    }
}
