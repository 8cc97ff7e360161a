//! Makes a function of each family of regions, and a call of each region.

use attrium::edit::{BodyEditor, Editor, Instruction};
use attrium::ir::{
    AttrKind, AttrList, AttrSetId, Attribute, BlockId, CallId, CallingConv, ConstantKind, EntityRef,
    FunctionType, GlobalId, InstId, MdKind, MdRef, Module, Op, StructBody, TailKind, Type, TypeId, Value,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Code;
use super::lifetimes::{Lifetimes, marker};
use super::region::{Arrival, Exit, Operand, Output, Region, Target};
use super::search::Choice;
use crate::attributes::with;
use crate::likeness::{SCOPE_DECLARATION, agree, calls_intrinsic};
use crate::remarks::{Log, Rewrite};

/// The metadata that says the same in any function.
const PORTABLE: [MdKind; 7] = [
    MdKind::TBAA,
    MdKind::RANGE,
    MdKind::NONNULL,
    MdKind::NOUNDEF,
    MdKind::ALIGN,
    MdKind::FPMATH,
    MdKind::NOSANITIZE,
];

/// How a new function is called.
struct Callee {
    /// The id that it is going to have.
    id: GlobalId,
    parameters: Vec<TypeId>,
    /// The outputs, and then which exit to take if there are two.
    results: Vec<TypeId>,
    result: TypeId,
    /// For each input: the offset that the function adds, since all its callers would.
    shifts: Vec<i64>,
}

/// The new functions, in the order of their ids, and the changed ones.
pub(super) struct Plan {
    new: Vec<(Callee, AttrSetId, BodyEditor)>,
    changed: Vec<(GlobalId, BodyEditor)>,
}

impl Callee {
    fn new(module: &Module, codes: &[Code<'_>], choice: &Choice, id: GlobalId) -> Self {
        let (first, code) = (&choice.regions[0], &codes[choice.regions[0].code]);
        let holes = choice.first_holes.iter().map(|&hole| module.type_of(code.body, first.holes[hole]));
        let output = |output: &Output| match *output {
            Output::Result(step) => code.body[code.steps[first.steps.start + step].inst].ty,
            Output::Choice(_, ty, _) => ty,
        };
        let results: Vec<TypeId> = choice
            .form
            .outputs
            .iter()
            .map(output)
            .chain((first.exits.len() > 1).then_some(TypeId::I1))
            .collect();
        let result = match results[..] {
            [] => TypeId::VOID,
            [only] => only,
            _ => module
                .pools
                .intern_type(Type::Struct(StructBody { fields: results[..].into(), packed: false })),
        };
        let shift = |(index, &(_, offset)): (usize, &(Value, i64))| {
            if choice.regions.iter().all(|region| region.inputs[index].1 == offset) { offset } else { 0 }
        };
        let shifts = first.inputs.iter().enumerate().map(shift).collect();
        Self {
            id,
            parameters: choice.form.inputs.iter().copied().chain(holes).collect(),
            results,
            result,
            shifts,
        }
    }
}

/// A pointer moved by some bytes, which `place` puts in the body if that takes an instruction.
fn moved(module: &Module, pointer: Value, offset: i64, place: impl FnOnce(Instruction) -> InstId) -> Value {
    if offset == 0 {
        return pointer;
    }
    let offset = module.pools.int(module.pools.int_type(module.layout.index_bits(0)), offset);
    place(Instruction::new(Op::Gep(TypeId::I8), TypeId::PTR, [pointer, offset])).into()
}

/// Writes the body of a new function.
struct Writer<'a> {
    module: &'a Module,
    code: &'a Code<'a>,
    choice: &'a Choice,
    callee: &'a Callee,
    body: BodyEditor,
    /// For each step: its block, and its copy.
    copies: Vec<(BlockId, InstId)>,
    last_block: BlockId,
}

impl Writer<'_> {
    /// An operand, computed just before `user`.
    fn value(&mut self, operand: Operand, user: InstId) -> Value {
        let (root, offset) = match operand {
            Operand::Input(index, offset) => (Value::arg(index as u32), offset + self.callee.shifts[index]),
            Operand::Result(step, offset) => (self.copies[step].1.into(), offset),
            Operand::Constant(value) => (value, 0),
            Operand::Hole(hole, _) => match self.choice.parameters[hole] {
                Some(parameter) => (Value::arg((self.callee.shifts.len() + parameter) as u32), 0),
                None => (self.choice.regions[0].holes[hole], 0),
            },
            Operand::From(step) => (self.copies[step].0.into(), 0),
            Operand::Label(_) => unreachable!("a label needs to know its branch"),
        };
        moved(self.module, root, offset, |gep| self.body.insert_before(user, gep))
    }

    /// The block for a step to jump to.
    fn label(&mut self, from: usize, target: Target) -> Value {
        if let Target::Step(step) = target {
            return self.copies[step].0.into();
        }
        self.last_block = self.body.add_block(self.last_block);
        let end = self.body.append(self.last_block, Instruction::unreachable());
        let Target::Exit(exit) = target else { return self.last_block.into() };
        let (pools, code, steps) =
            (&self.module.pools, self.code, &self.code.steps[self.choice.regions[0].steps.clone()]);
        let mut result = pools.intern_constant(self.callee.result, ConstantKind::Poison);
        for (index, _) in self.callee.results.iter().enumerate() {
            let operand = match self.choice.form.outputs.get(index) {
                Some(&Output::Result(step)) => (step <= from
                    && code.dominators.dominates(steps[step].block, steps[from].block))
                .then_some(Operand::Result(step, 0)),
                Some(Output::Choice(own, _, choices)) => {
                    choices.iter().find(|choice| *own == exit && choice.0 == from).map(|choice| choice.1)
                }
                None => Some(Operand::Constant(pools.int(TypeId::I1, exit as i64))),
            };
            let Some(value) = operand.map(|operand| self.value(operand, end)) else { continue };
            let insert = Instruction::new(
                Op::InsertValue,
                self.callee.result,
                [result, value, Value::index(index as u32)],
            );
            result = if self.callee.results.len() == 1 {
                value
            } else {
                self.body.insert_before(end, insert).into()
            };
        }
        let result = Vec::from_iter((!self.callee.results.is_empty()).then_some(result));
        self.body.replace(end, Instruction::new(Op::Ret, TypeId::VOID, result));
        self.last_block.into()
    }

    /// `instructions` has one for each step, whose operands are replaced.
    fn write(mut self, instructions: Vec<Instruction>) -> BodyEditor {
        let actions = &self.choice.form.actions;
        let mut is_label = vec![false; actions.len()];
        for (step, action) in actions.iter().enumerate() {
            let labels = action
                .operands
                .iter()
                .filter_map(|it| if let Operand::Label(to) = *it { Some(to) } else { None });
            for target in labels.chain(action.next.filter(|&next| next != Target::Step(step + 1))) {
                if let Target::Step(to) = target {
                    is_label[to] = true;
                }
            }
            is_label[step] |= action.shape.op == Op::Phi && actions[step - 1].shape.op != Op::Phi;
        }
        // First the instructions, since a phi may name a later one.
        let mut jumps = Vec::new();
        for (step, instruction) in instructions.into_iter().enumerate() {
            let block = self.last_block;
            self.copies.push((block, self.body.append(block, instruction)));
            let goes_on = actions[step].next == Some(Target::Step(step + 1)) && !is_label[step + 1];
            if !goes_on {
                jumps.extend(
                    actions[step]
                        .next
                        .map(|next| (step, next, self.body.append(block, Instruction::jump(block)))),
                );
                self.last_block = if step + 1 < actions.len() { self.body.add_block(block) } else { block };
            }
        }
        for (step, action) in actions.iter().enumerate() {
            let copy = self.copies[step].1;
            let operand =
                |(index, &operand): (usize, &Operand)| match (operand, action.operands.get(index + 1)) {
                    (Operand::Label(target), _) => self.label(step, target),
                    (_, Some(&Operand::From(from))) => {
                        let end =
                            self.body.terminator(self.copies[from].0).expect("each block has been ended");
                        self.value(operand, end)
                    }
                    _ => self.value(operand, copy),
                };
            let operands = action.operands.iter().enumerate().map(operand).collect();
            self.body[copy].operands = operands;
        }
        for (step, next, jump) in jumps {
            self.body[jump].operands[0] = self.label(step, next);
        }
        self.body
    }
}

fn new_body(module: &Module, codes: &[Code<'_>], choice: &Choice, callee: &Callee) -> BodyEditor {
    let (first, code) = (&choice.regions[0], &codes[choice.regions[0].code]);
    let instruction = |step: usize| {
        let inst = code.steps[first.steps.start + step].inst;
        let mut copy = Instruction::new(
            code.body[inst].op.call_id().map_or(code.body[inst].op, Op::Call),
            code.body[inst].ty,
            [],
        );
        (copy.flags, copy.call) = (code.body[inst].flags, code.body.call(inst).map(|call| *call.info));
        copy.attachments = code.body.attachments(inst).filter(|each| PORTABLE.contains(&each.kind)).collect();
        copy.call
            .iter_mut()
            .filter(|info| info.tail == TailKind::Tail)
            .for_each(|info| info.tail = TailKind::None);
        for region in &choice.regions {
            let other = &codes[region.code];
            agree(module, &mut copy, other.body, other.steps[region.steps.start + step].inst);
        }
        copy
    };
    let (body, copies, last_block) =
        (attrium::edit::empty_body(&callee.parameters), Vec::new(), BlockId::ENTRY);
    Writer { module, code, choice, callee, body, copies, last_block }
        .write((0..first.steps.len()).map(instruction).collect())
}

/// Puts calls in the place of the regions of one function.
struct Caller<'a> {
    code: &'a Code<'a>,
    body: BodyEditor,
    lifetimes: Lifetimes<'a>,
    /// The slots that lose the bounds of their lifetimes.
    unbounded: FxHashSet<Value>,
    /// The blocks that start where a region ends.
    rests: FxHashMap<InstId, BlockId>,
}

/// The instructions in a region that start or end a slot.
fn markers(code: &Code<'_>, region: &Region) -> Vec<(InstId, Value, bool)> {
    let found = |inst| marker(code.module, code.body, inst).map(|(slot, starts)| (inst, slot, starts));
    code.between(region.steps.clone()).filter_map(found).collect()
}

impl Caller<'_> {
    /// Copies some markers to the end of a block, one for each slot.
    fn bound_slots(&mut self, block: BlockId, markers: impl Iterator<Item = (InstId, Value, bool)>) {
        let mut done = FxHashSet::default();
        for (inst, _, _) in
            markers.filter(|marker| !self.unbounded.contains(&marker.1) && done.insert(marker.1))
        {
            self.body.append(block, self.body[inst].clone());
        }
    }

    /// Makes anew, at the end of a block, the offsets that the region computed from the roots that `is_wanted` picks.
    fn keep_offsets(&mut self, region: &Region, block: BlockId, is_wanted: impl Fn(Value) -> bool) {
        for inst in self.code.between(region.steps.clone()) {
            let (root, offset) = self.code.root(inst.into());
            if root != inst.into() && is_wanted(root) {
                let copy = moved(self.code.module, root, offset, |gep| self.body.append(block, gep));
                self.body.replace_uses(inst, copy);
            }
        }
    }

    /// Returns the call, and the block in which it has returned.
    fn call(
        &mut self,
        region: &Region,
        choice: &Choice,
        callee: &Callee,
        block: BlockId,
        location: MdRef,
    ) -> (InstId, BlockId) {
        let (module, mut operands) = (self.code.module, vec![Value::from(callee.id)]);
        for (&(root, offset), shift) in region.inputs.iter().zip(&callee.shifts) {
            operands.push(moved(module, root, offset - shift, |gep| self.body.append(block, gep)));
        }
        operands.extend(choice.first_holes.iter().map(|&hole| region.holes[hole]));
        let signature =
            FunctionType { ret: callee.result, params: callee.parameters[..].into(), variadic: false };
        let ty = module.pools.intern_type(Type::Function(signature));
        let mut call = Instruction::call_of_type(&module.pools, ty, CallingConv::C, operands);
        call.location = location;
        let Some(pad) = region.pad else { return (self.body.append(block, call), block) };
        let normal = self.body.add_block(block);
        call.op = Op::Invoke(CallId::new(0));
        call.operands.extend([Value::from(normal), pad.into()]);
        (self.body.append(block, call), normal)
    }

    fn replace(&mut self, region: &Region, choice: &Choice, callee: &Callee) {
        let (code, steps) = (self.code, &self.code.steps[region.steps.clone()]);
        // The region's own blocks are left with no way in.
        let (head, markers) = (self.body.block_of(steps[0].inst), markers(code, region));
        let (block, location) = (self.body.add_block(head), code.body.location(steps[0].inst));
        self.body.truncate(steps[0].inst);
        self.body
            .terminator(head)
            .into_iter()
            .for_each(|end| self.body.replace(end, Instruction::jump(block)));

        for inst in code
            .between(region.steps.clone())
            .filter(|&it| calls_intrinsic(code.module, code.body, it, SCOPE_DECLARATION))
        {
            self.body.append(block, self.body[inst].clone());
        }
        self.bound_slots(block, markers.iter().copied().filter(|marker| marker.2));
        let step_of = |root| {
            code.position(root).filter(|at| region.steps.contains(at)).map(|at| at - region.steps.start)
        };
        self.keep_offsets(region, block, |root| step_of(root).is_none());
        let (call, after) = self.call(region, choice, callee, block, location);
        let extract = |(index, &ty): (usize, &TypeId)| match callee.results.len() {
            1 => call.into(),
            _ => self
                .body
                .append(
                    after,
                    Instruction::new(Op::ExtractValue, ty, [call.into(), Value::index(index as u32)]),
                )
                .into(),
        };
        let results: Vec<Value> = callee.results.iter().enumerate().map(extract).collect();
        for (output, &result) in choice.form.outputs.iter().zip(&results) {
            if let Output::Result(step) = *output {
                self.body.replace_uses(steps[step].inst, result);
            }
        }
        self.keep_offsets(region, after, |root| {
            step_of(root).is_some_and(|at| choice.form.outputs.contains(&Output::Result(at)))
        });

        let mut edges = Vec::new();
        for (exit, sources) in &region.exits {
            let edge = self.body.add_block(after);
            let mut ends: Vec<_> = markers.iter().copied().filter(|marker| !marker.2).collect();
            for &source in sources.iter().filter(|_| !markers.is_empty()) {
                let may_be_alive = self.lifetimes.at(steps[source].inst);
                ends.retain(|marker| !may_be_alive(marker.1));
            }
            self.bound_slots(edge, ends.into_iter());
            let to = match *exit {
                Exit::Block(block) => block,
                Exit::Rest(inst) => self.rests[&inst],
            };
            self.body.append(edge, Instruction::jump(to));
            edges.push(edge);
        }
        let end = match (&edges[..], results.last()) {
            (&[only], _) => Instruction::jump(only),
            (&[first, second], Some(&which)) => {
                Instruction::new(Op::CondBr, TypeId::VOID, [which, second.into(), first.into()])
            }
            _ => Instruction::unreachable(),
        };
        self.body.append(after, end);
        for &(exit, phi, arrival) in &region.phis {
            let value = match arrival {
                Arrival::Value(value) => value,
                Arrival::Output(index) => results[index],
            };
            self.body.add_incoming(phi, value, exit.map_or(block, |exit| edges[exit]));
        }
    }
}

fn changed_body(code: &Code<'_>, regions: &[(&Region, &Choice, &Callee)]) -> BodyEditor {
    let (module, old) = (code.module, code.body);
    let slots = regions.iter().flat_map(|entry| markers(code, entry.0)).map(|marker| marker.1);
    let lifetimes = Lifetimes::new(module, old, code.cfg.reverse_postorder(), slots);
    let mut unbounded = FxHashSet::default();
    for (region, starts) in
        regions.iter().map(|entry| (entry.0, markers(code, entry.0))).filter(|entry| !entry.1.is_empty())
    {
        let may_be_alive = lifetimes.at(code.steps[region.steps.start].inst);
        unbounded
            .extend(starts.iter().filter(|marker| marker.2 && may_be_alive(marker.1)).map(|marker| marker.1));
    }
    let mut body = BodyEditor::new(old);
    // A hint may use a value that the new function does not return.
    let is_spent = |&inst: &InstId| {
        (code.is_hint[inst.index()] && !calls_intrinsic(module, old, inst, SCOPE_DECLARATION))
            || marker(module, old, inst).is_some_and(|(slot, _)| unbounded.contains(&slot))
    };
    old.insts().filter(is_spent).for_each(|inst| body.remove(inst));
    let exits = regions.iter().flat_map(|entry| &entry.0.exits);
    let mut ends: Vec<InstId> =
        exits.filter_map(|exit| if let Exit::Rest(inst) = exit.0 { Some(inst) } else { None }).collect();
    ends.sort_unstable();
    let rests = ends.into_iter().rev().map(|inst| (inst, body.split_block(inst))).collect();
    let mut caller = Caller { code, body, lifetimes, unbounded, rests };
    regions.iter().for_each(|&(region, choice, callee)| caller.replace(region, choice, callee));
    caller.body
}

impl Plan {
    pub fn new(module: &Module, codes: &[Code<'_>], choices: &[Choice], log: &Log) -> Self {
        let callee =
            |(index, choice)| Callee::new(module, codes, choice, GlobalId::new(module.globals.len() + index));
        let callees: Vec<Callee> = choices.iter().enumerate().map(callee).collect();
        let mut by_code: Vec<Vec<(&Region, &Choice, &Callee)>> = vec![Vec::new(); codes.len()];
        for (choice, callee) in choices.iter().zip(&callees) {
            for region in &choice.regions {
                by_code[region.code].push((region, choice, callee));
                let code = &codes[region.code];
                log.note_at(module, Rewrite::Outline, code.id, code.steps[region.steps.start].inst, || {
                    format!(
                        "{} instructions that stand in {} places are now a call",
                        region.steps.len(),
                        choice.regions.len()
                    )
                });
            }
        }
        let changed = codes.par_iter().zip(&by_code).filter(|entry| !entry.1.is_empty());
        let changed = changed.map(|(code, regions)| (code.id, changed_body(code, regions))).collect();
        let new = choices.par_iter().zip(callees).map(|(choice, callee)| {
            let body = new_body(module, codes, choice, &callee);
            (callee, with(&module.pools, choice.form.environment, Attribute::Flag(AttrKind::NoInline)), body)
        });
        Self { new: new.collect(), changed }
    }

    /// Returns whether there was anything to do.
    pub fn apply(self, editor: &mut Editor<'_>) -> bool {
        let Self { new, mut changed } = self;
        for (callee, function, body) in new {
            let (id, _) = editor.add_function("outlined", callee.result, &callee.parameters);
            assert_eq!(id, callee.id, "globals are numbered as they are added");
            editor.set_signature(
                id,
                editor[id].value_type,
                editor.pools.intern_attr_list(AttrList { function, ..AttrList::default() }),
            );
            changed.push((id, body));
        }
        let has_changed = !changed.is_empty();
        editor.set_bodies(changed);
        has_changed
    }
}
