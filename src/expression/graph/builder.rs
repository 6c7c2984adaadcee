//! Makes nodes, and decides when each is computed: at once, in a stage of its own, or when read.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use smallvec::SmallVec;

use super::node::NodeKind;
use super::patches::Patches;
use super::program::evaluate;
use super::ramp::Ramp;
use super::schedule::StageSchedule;
use super::sequence::{Sequence, SequenceStart};
use super::whole::Whole;
use super::{Interrupted, Node, NodeOperation, NodeRef, Op, Pass};
use crate::dataset::{ChunkFormat, DataType, Field, FieldRef, Indices, Region, Values, VarId};
use crate::plan::{
    self, Destination, Job, Reduce, Reduction, Report, Scratch, Sink, Step, Store, Transfer,
    thread_memory,
};
use crate::resources::{Budget, budget};

/// Beyond these a node is stored, so that a long loop builds no ever larger graph.
const MAX_DEPTH: usize = 400;
const MAX_READS: usize = 64;
const MAX_PATCH_READS: usize = 16;
const MAX_PATCHES: usize = 4096;
/// Beyond these a running script waits for its steps, which hold memory until they have run.
const MAX_WAITING_STEPS: usize = 16;
const MAX_WAITING_TEXT: usize = 1 << 20;
/// An operand that is broadcast this often is computed once, while all such fit in these bytes.
const MIN_KEPT_REPEATS: usize = 4;
const MAX_KEPT_BYTES: usize = 32 << 20;
/// What a node and its share of a job take, as measured.
const NODE_BYTES: usize = 4 << 10;

pub struct Graph {
    pass: Pass,
    schedule: StageSchedule,
    budget: Arc<Budget>,
    /// The bytes of the variables that were loaded for loops.
    loaded: usize,
    /// How many nodes could not be computed when they were made.
    deferred: usize,
    /// Broadcast operands, and the arrays that hold their values.
    kept: Vec<(NodeRef, NodeRef)>,
    /// The variable that jobs are named after.
    pub label: String,
}

impl Graph {
    /// Arrays of up to this many elements are computed at once, if their inputs are at hand.
    pub const SMALL: usize = 4096;

    pub fn new(pass: Pass) -> Self {
        let (schedule, kept, label) = Default::default();
        Self { pass, schedule, budget: budget(), loaded: 0, deferred: 0, kept, label }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.pass, Pass::Running(_))
    }

    pub fn take_steps(&mut self) -> Vec<Step> {
        self.schedule.take()
    }

    /// The node's values, for which everything before it must run.
    pub fn values(&mut self, node: &NodeRef) -> Result<Values> {
        if !self.is_at_hand(node) {
            self.run_steps()?;
        }
        self.ensure_room(node.elements().saturating_mul(node.ty().nominal_size()))?;
        node.read_all()
    }

    /// The node in memory, for a loop over its elements, unless it is too large for that.
    pub fn load(&mut self, node: &NodeRef) -> Result<Option<NodeRef>> {
        // What is free would differ between ranks, which must all take the same steps.
        let share = self.budget.target() / if self.budget.is_strict() { 8 } else { 4 };
        let bytes = node.elements().saturating_mul(node.ty().nominal_size());
        if bytes > share || self.budget.is_strict() && self.loaded + bytes > 2 * share {
            return Ok(None);
        }
        self.loaded += bytes;
        let loaded = Node::known(node.shape(), self.values(node)?);
        self.budget.recount();
        Ok(Some(loaded))
    }

    pub fn apply(
        &mut self,
        operation: NodeOperation,
        shape: &[usize],
        operands: &[&NodeRef],
    ) -> Result<NodeRef> {
        let elements = shape.iter().product();
        let known: Option<SmallVec<[_; 3]>> = operands.iter().map(|node| node.values()).collect();
        match known.filter(|_| elements <= Self::SMALL) {
            Some(known) => Ok(Node::known(shape, evaluate(&operation, &known, elements)?)),
            None => self.settle(Node::apply(operation, shape, operands), false),
        }
    }

    /// See [`plan::arrange`].
    pub fn arrange(
        &mut self,
        node: &NodeRef,
        shape: &[usize],
        axes: &[Option<usize>],
    ) -> Result<NodeRef> {
        if axes.iter().copied().eq((0..node.shape().len()).map(Some)) {
            return Ok(node.clone());
        }
        if node.elements() == 1 && node.ty().is_numeric() {
            return self.apply(
                NodeOperation::new(Op::Convert(node.ty()), node.ty()),
                shape,
                &[node],
            );
        }
        let repeats = shape.iter().product::<usize>() / node.elements().max(1);
        let source = if repeats >= MIN_KEPT_REPEATS { self.kept(node)? } else { node.clone() };
        self.view(&source, |field| plan::arrange(field, shape, axes))
    }

    /// The node computed once beforehand, where that is worth its memory.
    fn kept(&mut self, node: &NodeRef) -> Result<NodeRef> {
        if let Some((_, stored)) = self.kept.iter().find(|(known, _)| Arc::ptr_eq(known, node)) {
            return Ok(stored.clone());
        }
        let bytes = |node: &Node| node.elements().saturating_mul(node.ty().nominal_size());
        let held: usize = self.kept.iter().map(|(_, stored)| bytes(stored)).sum();
        if node.depth == 0 || node.elements() <= Self::SMALL || held + bytes(node) > MAX_KEPT_BYTES
        {
            return Ok(node.clone());
        }
        let stored = self.store(node)?;
        self.kept.push((node.clone(), stored.clone()));
        Ok(stored)
    }

    /// The same elements, in the same order, in another shape.
    pub fn reshape(&mut self, node: &NodeRef, shape: &[usize]) -> Result<NodeRef> {
        if node.shape() == shape {
            return Ok(node.clone());
        }
        if let Some(values) = node.values() {
            return Ok(Node::known(shape, values.clone()));
        }
        let mut long = (0..node.shape().len()).filter(|&axis| node.shape()[axis] != 1);
        let axes: Vec<_> = shape.iter().map(|&len| (len != 1).then(|| long.next())?).collect();
        let lengths = axes.iter().map(|axis| axis.map_or(1, |axis| node.shape()[axis]));
        if long.next().is_none() && lengths.eq(shape.iter().copied()) {
            return self.arrange(node, shape, &axes);
        }
        self.whole(&[node], node.ty(), shape, |mut inputs| Ok(inputs.swap_remove(0)))
    }

    /// A field made of the node alone, such as its reverse.
    pub fn view(
        &mut self,
        node: &NodeRef,
        make: impl FnOnce(FieldRef) -> FieldRef,
    ) -> Result<NodeRef> {
        self.settle(Node::view(make(node.clone()), &[node]), node.values().is_some())
    }

    /// A region of the node, in `shape`: the region's own, give or take axes of length 1.
    pub fn slice(&mut self, node: &NodeRef, region: &Region, shape: &[usize]) -> Result<NodeRef> {
        if let Some(values) = node.values().filter(|_| region.elements() <= Self::SMALL) {
            return Ok(Node::known(shape, values.slice(node.shape(), region)));
        }
        let mut source = node.clone();
        if let NodeKind::Patched(patches) = &node.kind {
            // Depending on no other patches lets the next one be added in place.
            let (visible, base_shows) = patches.visible(region);
            match &visible[..] {
                [] => return self.slice(&patches.base, region, shape),
                [only] if !base_shows => return self.slice(only.patch, &only.in_patch, shape),
                _ => {}
            }
            let list = visible.iter().rev().map(|overlap| patches.list[overlap.index].clone());
            source = patched(Patches { base: patches.base.clone(), list: list.collect() });
        }
        if region.elements() != source.elements() {
            let indices = region.iter().map(|&span| Indices::from(span)).collect();
            source = self.view(&source, |field| plan::select(field, indices))?;
        }
        self.reshape(&source, shape)
    }

    /// Replaces a region of `node` with `patch`, which has as many elements in the same order.
    pub fn paste(&mut self, node: &mut NodeRef, region: &Region, patch: &NodeRef) -> Result<()> {
        if region.elements() == node.elements() {
            *node = self.reshape(patch, node.shape())?;
            return Ok(());
        }
        if let (Some(base), Some(values)) = (node.values(), patch.values()) {
            if Arc::strong_count(node) > 1 {
                *node = Node::known(node.shape(), base.clone());
            }
            let shape: SmallVec<[usize; 6]> = node.shape().into();
            if let Some(Node { kind: NodeKind::Known(base), .. }) = Arc::get_mut(node) {
                base.paste(&shape, region, values.clone());
                return Ok(());
            }
        }
        let mut patch = self.reshape(patch, &region.shape())?;
        if patch.reads() > MAX_PATCH_READS {
            patch = self.store(&patch)?;
        }
        if !matches!(node.kind, NodeKind::Patched(_)) {
            *node = patched(Patches { base: node.clone(), list: Vec::new() });
        }
        let count = Node::add_patch(node, region, patch);
        *node =
            if count < MAX_PATCHES { self.settle(node.clone(), false)? } else { self.store(node)? };
        Ok(())
    }

    /// Doubles that count the elements of an array of `shape`.
    pub fn positions(&mut self, shape: &[usize]) -> Result<NodeRef> {
        self.settle(Node::stored(Arc::new(Ramp(shape.to_vec()))), true)
    }

    /// The result of a function that takes whole arrays.
    pub fn whole(
        &mut self,
        inputs: &[&NodeRef],
        ty: DataType,
        shape: &[usize],
        function: impl Fn(Vec<Values>) -> Result<Values> + Send + Sync + 'static,
    ) -> Result<NodeRef> {
        let whole = Whole {
            inputs: inputs.iter().copied().cloned().collect(),
            function: Box::new(function),
            ty,
            shape: shape.to_vec(),
            result: OnceLock::new(),
        };
        self.ensure_room(whole.bytes())?;
        let known = inputs.iter().all(|input| input.values().is_some());
        self.settle(Node::view(Arc::new(whole), inputs), known)
    }

    /// The result, of `shape`, of a reduction whose input is `node`.
    pub fn reduce(
        &mut self,
        node: &NodeRef,
        reduction: Reduction,
        shape: &[usize],
        store: Store,
    ) -> Result<NodeRef> {
        if !reduction.is_one_job() {
            let result = plan::reshaped(plan::reduce(&self.label, reduction, store), shape);
            let jobs = plan::take_jobs([&result]).into_iter().flatten();
            let stage = jobs.fold(node.stage, |after, job| self.schedule.add(after, job));
            self.keep_up()?;
            return Ok(Node::staged(result, stage));
        }
        let (job, result) = Reduce::to_scratch(&self.label, shape, reduction, store);
        let at_once = node.elements() <= 16 * Self::SMALL && job.tiles() * job.parts() == 1;
        if !(at_once && self.is_at_hand(node)) {
            return self.schedule(node.stage, job, result);
        }
        if let Some(states) = job.run(0, 0, &ScratchSink)? {
            job.finish(0, states, &ScratchSink)?;
        }
        Ok(Node::known(shape, result.read_all()?))
    }

    /// Doubles, each from an element of every input and from those before it. `start` makes the
    /// function that gives them in order. Inputs are doubles, of `shape` or of one element.
    pub fn sequence(
        &mut self,
        inputs: Vec<NodeRef>,
        shape: &[usize],
        start: SequenceStart,
    ) -> Result<NodeRef> {
        let result = Scratch::new(DataType::Double, shape);
        let job = Sequence { label: self.label.clone(), inputs, start, result: result.clone() };
        if result.elements() <= Self::SMALL && job.inputs.iter().all(|it| self.is_at_hand(it)) {
            job.run(0, 0, &ScratchSink)?;
            return Ok(Node::known(shape, result.read_all()?));
        }
        let after = job.inputs.iter().map(|input| input.stage).max().unwrap_or(0);
        self.schedule(after, job, result)
    }

    pub fn print(&mut self, text: &[u8]) -> Result<()> {
        self.schedule.print(text);
        if self.schedule.backlog().1 > MAX_WAITING_TEXT { self.run_steps() } else { Ok(()) }
    }

    /// Prints, in its turn, something that reads `node`.
    pub fn report(&mut self, node: &Node, report: Report) -> Result<()> {
        self.schedule.report(node.stage, report);
        self.keep_up()
    }

    fn is_at_hand(&self, node: &Node) -> bool {
        node.values().is_some() || (self.is_running() && self.schedule.is_done(node.stage))
    }

    /// Computes a small node now, where that is possible, and stores one that has grown too deep.
    fn settle(&mut self, node: NodeRef, inputs_known: bool) -> Result<NodeRef> {
        if node.elements() <= Self::SMALL && (inputs_known || self.is_at_hand(&node)) {
            return Ok(Node::known(node.shape(), node.read_all()?));
        }
        // A loop that cannot wait for its values would pile up nodes until the script's end.
        self.deferred += 1;
        let is_large = self.deferred * NODE_BYTES > self.budget.target() / 8;
        if self.budget.is_strict() && is_large && !self.is_running() {
            bail!(Interrupted);
        }
        if node.depth > MAX_DEPTH || node.reads() > MAX_READS {
            self.store(&node)
        } else {
            Ok(node)
        }
    }

    fn store(&mut self, node: &NodeRef) -> Result<NodeRef> {
        let (job, result) = Transfer::to_scratch(&self.label, node.clone());
        self.schedule(node.stage, job, result)
    }

    fn schedule(
        &mut self,
        after: usize,
        job: impl Job + 'static,
        result: FieldRef,
    ) -> Result<NodeRef> {
        let stage = self.schedule.add(after, Box::new(job));
        self.keep_up()?;
        Ok(Node::staged(result, stage))
    }

    fn keep_up(&mut self) -> Result<()> {
        // The planning pass cannot run steps, so it is allowed many more before it is interrupted.
        let most = MAX_WAITING_STEPS * if self.is_running() { 1 } else { 64 };
        if self.schedule.backlog().0 > most { self.run_steps() } else { Ok(()) }
    }

    fn run_steps(&mut self) -> Result<()> {
        match &self.pass {
            Pass::Planning => bail!(Interrupted),
            Pass::Running(run) => run(self.schedule.take()),
        }
    }

    fn ensure_room(&self, bytes: usize) -> Result<()> {
        // A plan that is made from the headers is checked as a whole.
        if bytes > Self::SMALL && self.is_running() {
            self.budget
                .ensure_room(thread_memory(bytes), "whole arrays; a hyperslab would take less")?;
        }
        ensure!(
            self.budget.is_strict() || bytes <= self.budget.target(),
            "this needs whole arrays in memory, about {} MiB; raise --memory, or take a hyperslab",
            bytes >> 20
        );
        Ok(())
    }
}

fn patched(Patches { base, list }: Patches) -> NodeRef {
    let (ty, shape, stage, depth) = (base.ty(), base.shape().into(), base.stage, base.depth + 1);
    let reads = base.reads();
    let kind = NodeKind::Patched(Patches { base, list: Vec::with_capacity(list.len()) });
    let mut node = Node::opaque(ty, shape, kind, stage, depth, reads);
    for (region, patch) in list {
        Node::add_patch(&mut node, &region, patch);
    }
    node
}

struct ScratchSink;

impl Sink for ScratchSink {
    fn write(&self, to: &Destination, region: &Region, values: Values) -> Result<()> {
        match to {
            Destination::Scratch(scratch) => scratch.write(region, values),
            Destination::Variable(_) => unreachable!("only scratch arrays are computed at once"),
        }
    }

    fn chunk_format(&self, _var: VarId) -> Option<&ChunkFormat> {
        None
    }

    fn write_chunk(&self, _var: VarId, _region: &Region, _chunk: Vec<u8>) -> Result<()> {
        unreachable!("no chunk format is offered")
    }
}
