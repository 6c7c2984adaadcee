//! Compiles a graph of element-wise operations into one pass.
//!
//! Each input is read once for a block. The operations then run, one after another, on strips of
//! that block short enough for all their temporaries to stay in the first-level cache.

use std::collections::HashMap;

use anyhow::Result;
use smallvec::SmallVec;

use super::lane::{load, register, store, width};
use super::node::{Node, NodeKind, NodeRef};
use super::operation::{MAX_OPERANDS, NodeOperation};
use crate::dataset::{Cut, DataType, Effort, Field, Region, Values, Work};

const STRIP: usize = 1024;

pub struct Program {
    /// Those of the results' shape, and those of one element, with the slot that each fills.
    arrays: Vec<NodeRef>,
    scalars: Vec<(NodeRef, Register)>,
    instructions: Vec<Instruction>,
    /// The type of each register.
    registers: Vec<DataType>,
    results: Vec<DataType>,
    grain: Vec<Cut>,
}

/// A register, and the bytes in each of its lanes.
type Register = (usize, usize);

enum Instruction {
    Load { array: usize, to: Register },
    Apply { operation: NodeOperation, operands: SmallVec<[Register; 3]>, to: Register },
    Store { from: Register, result: usize },
}

impl Program {
    /// `results` are operations, all of one shape.
    pub fn new(results: &[&Node]) -> Self {
        let grain = vec![Cut::ANYWHERE; results[0].shape().len()];
        let program = Self {
            arrays: Vec::new(),
            scalars: Vec::new(),
            instructions: Vec::new(),
            registers: Vec::new(),
            results: results.iter().map(|node| node.ty()).collect(),
            grain,
        };
        let mut compiler =
            Compiler { program, uses: HashMap::new(), slots: HashMap::new(), free: Vec::new() };
        results.iter().for_each(|node| compiler.count(node));
        for (result, node) in results.iter().enumerate() {
            let from = compiler.operation(node);
            compiler.program.instructions.push(Instruction::Store { from, result });
            compiler.release(node);
        }
        compiler.program
    }

    pub fn grain(&self) -> &[Cut] {
        &self.grain
    }

    /// A region of each result.
    pub fn run(&self, region: &Region) -> Result<Vec<Values>> {
        let elements = region.elements();
        let blocks: Vec<Values> =
            self.arrays.iter().map(|array| array.read(region)).collect::<Result<_>>()?;
        let mut registers: Vec<Values> =
            self.registers.iter().map(|&ty| register(ty, elements.min(STRIP))).collect();
        for (scalar, (register, _)) in &self.scalars {
            load(&scalar.read_all()?, 0, registers[*register].bytes_mut());
        }
        let mut results: Vec<Values> =
            self.results.iter().map(|&ty| Values::unfilled(ty, elements)).collect();
        // Stands in for a register while that is being written.
        let mut spare = register(DataType::Float, 0);
        for start in (0..elements).step_by(STRIP) {
            let len = STRIP.min(elements - start);
            for instruction in &self.instructions {
                match instruction {
                    &Instruction::Load { array, to: (to, width) } => {
                        load(&blocks[array], start, &mut registers[to].bytes_mut()[..len * width]);
                    }
                    Instruction::Apply { operation, operands, to: (to, width) } => {
                        std::mem::swap(&mut spare, &mut registers[*to]);
                        let mut lanes: [&[u8]; MAX_OPERANDS] = [&[]; MAX_OPERANDS];
                        for (lanes, &(from, width)) in lanes.iter_mut().zip(operands) {
                            *lanes = &registers[from].bytes()[..len * width];
                        }
                        let out = &mut spare.bytes_mut()[..len * width];
                        operation.run(&lanes[..operands.len()], out)?;
                        std::mem::swap(&mut spare, &mut registers[*to]);
                    }
                    &Instruction::Store { from: (from, width), result } => {
                        store(&registers[from].bytes()[..len * width], &mut results[result], start);
                    }
                }
            }
        }
        Ok(results)
    }

    pub fn cost(&self, region: &Region, work: &mut Work) {
        let elements = region.elements();
        self.arrays.iter().for_each(|array| array.cost(region, work));
        let types = self.arrays.iter().map(|array| array.ty()).chain(self.results.iter().copied());
        let bytes = elements * types.map(DataType::nominal_size).sum::<usize>();
        work.add(Effort::PassBytes, bytes);
        work.hold(bytes);
        for instruction in &self.instructions {
            if let Instruction::Apply { operation, .. } = instruction {
                operation.cost(elements, work);
            }
        }
    }
}

/// One operation on operands that are at hand, each of `elements` values or of one.
pub fn evaluate(
    operation: &NodeOperation,
    operands: &[&Values],
    elements: usize,
) -> Result<Values> {
    let loaded = |values: &&Values| {
        let mut lanes = register(values.ty(), elements);
        load(values, 0, lanes.bytes_mut());
        lanes
    };
    let registers: SmallVec<[Values; 3]> = operands.iter().map(loaded).collect();
    let lanes: SmallVec<[&[u8]; 3]> = registers.iter().map(Values::bytes).collect();
    let mut out = register(operation.ty, elements);
    operation.run(&lanes, out.bytes_mut())?;
    let mut result = Values::unfilled(operation.ty, elements);
    store(out.bytes(), &mut result, 0);
    Ok(result)
}

struct Compiler {
    program: Program,
    /// The uses of each node that are still to come.
    uses: HashMap<*const Node, usize>,
    slots: HashMap<*const Node, Register>,
    free: Vec<Register>,
}

impl Compiler {
    fn count(&mut self, node: &Node) {
        let uses = self.uses.entry(node).or_default();
        *uses += 1;
        if let (1, NodeKind::Apply(_, operands, _)) = (*uses, &node.kind) {
            operands.iter().for_each(|operand| self.count(operand));
        }
    }

    fn fresh(&mut self, ty: DataType) -> Register {
        self.program.registers.push(ty);
        (self.program.registers.len() - 1, width(ty))
    }

    fn allocate(&mut self, ty: DataType) -> Register {
        match self.free.iter().rposition(|&(_, lane)| lane == width(ty)) {
            Some(at) => self.free.remove(at),
            None => self.fresh(ty),
        }
    }

    /// Frees the node's register after its last use. Scalars are loaded once, and keep theirs.
    fn release(&mut self, node: &Node) {
        let uses = self.uses.entry(node).or_insert(1);
        *uses -= 1;
        if *uses == 0 && node.elements() != 1 {
            self.free.extend(self.slots.get(&(node as *const Node)));
        }
    }

    fn operation(&mut self, node: &Node) -> Register {
        if let Some(&slot) = self.slots.get(&(node as *const Node)) {
            return slot;
        }
        let NodeKind::Apply(operation, inputs, _) = &node.kind else {
            unreachable!("only operations are compiled");
        };
        let single = node.elements() == 1;
        let operands = inputs.iter().map(|input| self.operand(input, single)).collect();
        let to = self.allocate(node.ty());
        inputs.iter().for_each(|input| self.release(input));
        let operation = operation.clone();
        self.program.instructions.push(Instruction::Apply { operation, operands, to });
        self.slots.insert(node, to);
        to
    }

    /// `single` if the results themselves have one element.
    fn operand(&mut self, node: &NodeRef, single: bool) -> Register {
        if matches!(node.kind, NodeKind::Apply(..)) && (single || node.elements() != 1) {
            return self.operation(node);
        }
        let address = NodeRef::as_ptr(node);
        if let Some(&slot) = self.slots.get(&address) {
            return slot;
        }
        let to = if node.elements() == 1 {
            let to = self.fresh(node.ty());
            self.program.scalars.push((node.clone(), to));
            to
        } else {
            let to = self.allocate(node.ty());
            let program = &mut self.program;
            program.instructions.push(Instruction::Load { array: program.arrays.len(), to });
            program.grain = Cut::coarser(&program.grain, &node.grain());
            program.arrays.push(node.clone());
            to
        };
        self.slots.insert(address, to);
        to
    }
}
