//! An array as the way to compute it: a node of the expression graph.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use smallvec::SmallVec;

use super::operation::NodeOperation;
use super::patches::Patches;
use super::program::Program;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Number, Region, Values, Work};

pub type NodeRef = Arc<Node>;
pub type Shape = SmallVec<[usize; 4]>;

pub struct Node {
    ty: DataType,
    shape: Shape,
    pub(super) kind: NodeKind,
    /// How many stages of the plan must run before the node can be read.
    pub(super) stage: usize,
    /// The longest chain of nodes below this one.
    pub(super) depth: usize,
    /// The arrays that one element is read from, by address, with the reads that each makes itself.
    pub(super) sources: Vec<(usize, usize)>,
}

pub(super) enum NodeKind {
    /// In native byte order.
    Known(Values),
    Field(FieldRef),
    /// Each operand has the node's shape, or one element.
    Apply(NodeOperation, SmallVec<[NodeRef; 3]>, OnceLock<Box<Program>>),
    Patched(Patches),
}

impl Node {
    pub fn known(shape: &[usize], values: Values) -> NodeRef {
        let (ty, kind) = (values.ty(), NodeKind::Known(values.into_native()));
        Arc::new(Self { ty, shape: shape.into(), kind, stage: 0, depth: 0, sources: Vec::new() })
    }

    /// `ty` must hold the number.
    pub fn scalar(ty: DataType, number: Number) -> NodeRef {
        let values = Values::from_numbers(ty, &[number]);
        Self::known(&[], values.unwrap_or_else(|| unreachable!("{ty} cannot hold {number}")))
    }

    /// A field that can be read from the start.
    pub fn stored(field: FieldRef) -> NodeRef {
        Self::staged(field, 0)
    }

    pub(super) fn staged(field: FieldRef, stage: usize) -> NodeRef {
        Self::opaque(field.ty(), field.shape().into(), NodeKind::Field(field), stage, 0, 1)
    }

    /// A field that reads `inputs`, and nothing else.
    pub fn view(field: FieldRef, inputs: &[&NodeRef]) -> NodeRef {
        let (ty, shape, kind) = (field.ty(), field.shape().into(), NodeKind::Field(field));
        let stage = inputs.iter().map(|input| input.stage).max().unwrap_or(0);
        let depth = inputs.iter().map(|input| input.depth + 1).max().unwrap_or(0);
        Self::opaque(ty, shape, kind, stage, depth, inputs.iter().map(|input| input.reads()).sum())
    }

    /// A node that a program reads as a whole, without looking inside.
    pub(super) fn opaque(
        ty: DataType,
        shape: Shape,
        kind: NodeKind,
        stage: usize,
        depth: usize,
        reads: usize,
    ) -> NodeRef {
        Arc::new_cyclic(|this| {
            let sources = vec![(this.as_ptr() as usize, reads.max(1))];
            Self { ty, shape, kind, stage, depth, sources }
        })
    }

    pub(super) fn apply(
        operation: NodeOperation,
        shape: &[usize],
        operands: &[&NodeRef],
    ) -> NodeRef {
        let mut sources: Vec<_> = operands.iter().flat_map(|node| &node.sources).copied().collect();
        sources.sort_unstable();
        sources.dedup();
        Arc::new(Self {
            ty: operation.ty,
            shape: shape.into(),
            stage: operands.iter().map(|node| node.stage).max().unwrap_or(0),
            depth: operands.iter().map(|node| node.depth + 1).max().unwrap_or(0),
            sources,
            kind: NodeKind::Apply(
                operation,
                operands.iter().copied().cloned().collect(),
                OnceLock::new(),
            ),
        })
    }

    /// Adds to a patched node, in place unless it is shared. Returns its number of patches.
    pub(super) fn add_patch(this: &mut NodeRef, region: &Region, patch: NodeRef) -> usize {
        if let (2.., NodeKind::Patched(patches)) = (Arc::strong_count(this), &this.kind) {
            let (shape, kind) = (this.shape.clone(), NodeKind::Patched(patches.clone()));
            *this = Self::opaque(this.ty, shape, kind, this.stage, this.depth, this.reads());
        }
        let Some(Self { kind: NodeKind::Patched(patches), stage, depth, sources, .. }) =
            Arc::get_mut(this)
        else {
            unreachable!("the node is patched, and no longer shared");
        };
        *stage = patch.stage.max(*stage);
        *depth = (patch.depth + 1).max(*depth);
        sources[0].1 = sources[0].1.max(patches.base.reads() + patch.reads());
        patches.list.push((region.clone(), patch));
        patches.list.len()
    }

    pub fn values(&self) -> Option<&Values> {
        match &self.kind {
            NodeKind::Known(values) => Some(values),
            _ => None,
        }
    }

    /// How many reads of stored arrays lie behind one element.
    pub(super) fn reads(&self) -> usize {
        self.sources.iter().map(|(_, reads)| reads).sum()
    }

    fn program(&self) -> Option<&Program> {
        match &self.kind {
            NodeKind::Apply(_, _, program) => {
                Some(program.get_or_init(|| Program::new(&[self]).into()))
            }
            _ => None,
        }
    }
}

impl Field for Node {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        match &self.kind {
            NodeKind::Known(values) => Ok(values.slice(&self.shape, region)),
            NodeKind::Field(field) => field.read(region),
            NodeKind::Patched(patches) => patches.read(region),
            NodeKind::Apply(.., program) => {
                Ok(program.get_or_init(|| Program::new(&[self]).into()).run(region)?.swap_remove(0))
            }
        }
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        match (&self.kind, self.program()) {
            (_, Some(program)) => program.cost(region, work),
            (NodeKind::Field(field), _) => field.cost(region, work),
            (NodeKind::Patched(patches), _) => patches.cost(region, work),
            _ => work.add(Effort::PassBytes, region.elements() * self.ty.nominal_size()),
        }
    }

    fn grain(&self) -> Vec<Cut> {
        match (&self.kind, self.program()) {
            (_, Some(program)) => program.grain().to_vec(),
            (NodeKind::Field(field), _) => field.grain(),
            (NodeKind::Patched(patches), _) => patches.base.grain(),
            _ => vec![Cut::ANYWHERE; self.shape.len()],
        }
    }
}
