//! Declares functions, and decides which of them are the kernels.
//!
//! An entry point names a function, where in IR a kernel is a function that nothing may call. So a function
//! that is called, or has two entry points, gets a kernel that calls it. The opposite is undone: an entry
//! point that only calls the exported function of its name, as llvm-spirv writes one, is that function.

use std::ops::Range;

use attrium_ir::{CallingConv, Function, Global, GlobalId, GlobalKind, Linkage, Symbol, TypeId};
use rspirv::spirv::{LinkageType, Op};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::context::{Context, Definition, Entity};
use super::fault::Result;

pub struct Kernel<'b> {
    pub global: GlobalId,
    /// The id that its execution modes name.
    pub entry: Id,
    pub function: Instruction<'b>,
}

#[derive(Default)]
pub struct Plan<'b> {
    /// Declarations too.
    functions: Vec<Definition>,
    pub kernels: Vec<Kernel<'b>>,
}

impl<'b> Context<'b> {
    /// Gives each function its global, with a name and a linkage but no type yet.
    pub(super) fn plan_functions(&mut self) -> Result<Plan<'b>> {
        let ranges: FxHashMap<u32, Range<u32>> =
            self.notes.functions.iter().map(|range| (range.start, range.clone())).collect();
        let mut entries = FxHashMap::default();
        for &function in self.notes.entry_points.iter().filter_map(|entry| entry.operands.get(1)) {
            *entries.entry(function).or_default() += 1;
        }
        let mut plan = Plan::default();
        for &entry in &self.notes.entry_points {
            self.plan_kernel(entry, &ranges, &entries, &mut plan).map_err(|fault| fault.at(entry))?;
        }
        let mut symbols = FxHashMap::default();
        // Definitions take their symbols first, and imports of the same symbol then share the global.
        for wants_bodies in [true, false] {
            for range in &self.notes.functions {
                let inst = self.binary.instruction(range.start);
                let is_planned = !matches!(self.entities[inst.index as usize], Entity::None);
                if is_planned || self.has_body(range) != wants_bodies {
                    continue;
                }
                let linkage = self.notes.linkage(inst).map_err(|fault| fault.at(inst))?;
                let shared =
                    linkage.as_ref().and_then(|(name, _)| symbols.get(name)).filter(|_| !wants_bodies);
                let global = match shared {
                    Some(&global) => global,
                    None => {
                        let linkage = linkage.as_ref().map(|(name, kind)| (&name[..], *kind));
                        self.add_function(&mut plan, range, linkage, CallingConv::SPIR_FUNC, false)
                    }
                };
                if let Some((name, _)) = linkage.filter(|(name, _)| !name.is_empty()) {
                    symbols.entry(name).or_insert(global);
                }
                self.entities[inst.index as usize] = Entity::Value(global.into(), TypeId::PTR);
            }
        }
        Ok(plan)
    }

    fn has_body(&self, function: &Range<u32>) -> bool {
        function.clone().any(|index| self.binary.op(index) == Op::Label)
    }

    fn plan_kernel(
        &mut self,
        entry: Instruction<'b>,
        ranges: &FxHashMap<u32, Range<u32>>,
        entries: &FxHashMap<Id, u32>,
        plan: &mut Plan<'b>,
    ) -> Result {
        let (named, name) = (self.binary.definition_by(entry.word(1)?, Op::Function)?, entry.text(2)?);
        ensure!(!self.global_names.is_taken(&name), "another entry point has this name");
        self.budget.spend(ranges[&named.index].len())?;
        let is_free = |this: &Self, function: Instruction, calls| {
            matches!(this.entities[function.index as usize], Entity::None)
                && this.notes.calls.get(&function.id).copied().unwrap_or(0) == calls
        };
        let is_wrapper = entries[&named.id] > 1 || !is_free(self, named, 0);
        let forwarded = self.forwarded_callee(&ranges[&named.index]);
        let is_mergeable = |callee: &Instruction| {
            !entries.contains_key(&callee.id)
                && is_free(self, *callee, 1)
                && self.notes.linkage(*callee).ok() == Some(Some((name.clone(), LinkageType::Export)))
        };
        let function = forwarded.filter(|callee| !is_wrapper && is_mergeable(callee)).unwrap_or(named);
        let linkage = Some((&name[..], LinkageType::Export));
        let global =
            self.add_function(plan, &ranges[&function.index], linkage, CallingConv::SPIR_KERNEL, is_wrapper);
        if !is_wrapper {
            for each in [named, function] {
                self.entities[each.index as usize] = Entity::Value(global.into(), TypeId::PTR);
            }
        }
        plan.kernels.push(Kernel { global, entry: named.id, function });
        Ok(())
    }

    /// The function that `wrapper` passes its parameters to, if it does nothing else.
    fn forwarded_callee(&self, wrapper: &Range<u32>) -> Option<Instruction<'b>> {
        let all = wrapper.clone().map(|index| self.binary.instruction(index));
        let all: Vec<Instruction> = all.filter(|&inst| !self.is_ignored(inst)).collect();
        let [function, parameters @ .., label, call, end] = &all[..] else { return None };
        let callee = self.binary.definition_by(call.word(0).ok()?, Op::Function).ok()?;
        let is_forwarded = [label.op, call.op, end.op] == [Op::Label, Op::FunctionCall, Op::Return]
            && parameters.iter().all(|parameter| parameter.op == Op::FunctionParameter)
            && parameters.iter().map(|parameter| &parameter.id).eq(call.rest(1))
            && callee.rest(1) == function.rest(1);
        is_forwarded.then_some(callee)
    }

    fn add_function(
        &mut self,
        plan: &mut Plan,
        range: &Range<u32>,
        linkage: Option<(&[u8], LinkageType)>,
        calling_conv: CallingConv,
        is_wrapper: bool,
    ) -> GlobalId {
        let is_intrinsic = linkage.is_some_and(|(name, _)| name.starts_with(b"llvm."));
        self.imports_intrinsics |= is_intrinsic;
        let calling_conv = if is_intrinsic { CallingConv::C } else { calling_conv };
        let kind = GlobalKind::Function(Function { calling_conv, ..Function::default() });
        let global = Global::new(Symbol::EMPTY, TypeId::PTR, TypeId::VOID, kind);
        let global = self.add_global(self.binary.instruction(range.start), global);
        let is_defined = is_wrapper || self.has_body(range);
        self.set_linkage(global, linkage, is_defined);
        if is_defined && self.module[global].linkage != Linkage::Internal {
            self.exported.insert(self.module[global].name);
        }
        plan.functions.push(Definition { global, instructions: range.clone(), is_wrapper });
        global
    }

    /// The `OpFunctionParameter`s that follow an `OpFunction`.
    pub fn parameters(&self, function: Instruction) -> impl Iterator<Item = Instruction<'b>> {
        let all = (function.index + 1..self.binary.instruction_count()).map(|at| self.binary.instruction(at));
        all.filter(|&inst| !self.is_ignored(inst)).take_while(|inst| inst.op == Op::FunctionParameter)
    }

    /// The type of an `OpFunction`.
    pub fn signature(&self, function: Instruction) -> Result<TypeId> {
        self.ty(self.binary.definition_by(function.word(1)?, Op::TypeFunction)?.id)
    }

    /// Gives the functions their types and attributes, and returns those with a body.
    pub(super) fn declare_functions(&mut self, plan: &Plan) -> Result<Vec<Definition>> {
        let mut definitions = Vec::new();
        for &Definition { global, ref instructions, is_wrapper } in &plan.functions {
            let inst = self.binary.instruction(instructions.start);
            self.declare_function(global, inst).map_err(|fault| fault.at(inst))?;
            if is_wrapper || self.has_body(instructions) {
                definitions.push(Definition { global, instructions: instructions.clone(), is_wrapper });
            }
        }
        Ok(definitions)
    }

    fn declare_function(&mut self, id: GlobalId, inst: Instruction<'b>) -> Result {
        let ty = self.signature(inst)?;
        let parameters: Vec<Instruction> = self.parameters(inst).collect();
        // Each kernel that wraps a function repeats its decorations.
        let decorations = parameters.iter().chain([&inst]).flat_map(|&each| self.notes.decorations(each));
        self.budget.spend(decorations.map(|each| 1 + each.operands.len()).sum())?;
        let types = parameters.iter().map(|parameter| self.ty(parameter.ty)).collect::<Result<Vec<_>>>()?;
        let fits = self.pools().function_type(ty).is_some_and(|signature| *signature.params == *types);
        ensure!(fits, "its parameters do not have the types in {}", self.spell(ty));
        let attributes = self.function_attributes(inst, &parameters)?;
        let global = &mut self.module.globals[id];
        global.value_type = ty;
        global.function_mut().into_iter().for_each(|function| function.attributes = attributes);
        self.decorate_global(id, inst)?;

        let others =
            parameters.iter().map(|&each| self.other_decorations(each)).collect::<Result<Vec<_>>>()?;
        if others.iter().any(|decorations| !decorations.is_empty()) {
            let lists: Vec<_> = others.iter().map(|decorations| self.add_lists(decorations).into()).collect();
            self.attach(id, "spirv.ParameterDecorations", &lists);
        }
        Ok(())
    }
}
