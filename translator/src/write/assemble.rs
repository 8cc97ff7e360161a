//! Puts the units together: finds those that are needed, numbers their ids and writes the sections in order.

use attrium_ir::{EntityRef, GlobalId, GlobalKind, Linkage, Module, TypeId};
use rayon::prelude::*;
use rspirv::spirv::{AddressingModel, Capability, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::builder::{Builder, Cache, Context, Failure, Unit};
use super::code::{self, Code, Id, Word};
use super::definitions::{self, Sections};
use super::entry_points::{self, EntryPoint};
use super::items::Item;
use super::metadata::Operands;
use super::reach::{Reach, used_items};
use super::recognize::is_kernel;
use crate::{Contraction, Error, Version};

/// The limits of the specification.
const MAX_BOUND: u64 = 4_194_303;
const MAX_VARIABLES: usize = 65_535;

/// Whether a global is written even if nothing refers to it.
fn is_root(module: &Module, id: GlobalId, unit: &Result<Unit, Failure>) -> bool {
    let global = &module[id];
    let is_for_llvm =
        module.name(id).starts_with(b"llvm.") || module.pools.bytes(global.section) == b"llvm.metadata";
    match global.kind {
        _ if is_for_llvm => false,
        GlobalKind::Function(_) if global.is_declaration() => false,
        GlobalKind::Variable(_) if global.is_declaration() => {
            unit.is_ok() && !module.name(id).starts_with(b"__spirv_BuiltIn")
        }
        // Each function that uses such a constant gets its own copy on the stack.
        GlobalKind::Variable(ref variable) if variable.constant && global.ty == TypeId::PTR => {
            !global.linkage.is_local()
        }
        _ => unit.is_ok() || !global.linkage.is_local() || is_kernel(module, id),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Open,
    Defined,
}

struct Assembler<'a> {
    cx: &'a Context<'a>,
    units: &'a [Result<Unit, Failure>],
    sections: Sections,
    states: Vec<State>,
    /// The items, in the order that numbers them.
    order: Vec<usize>,
    /// The functions and variables that are needed, in the order that they were found.
    needed: Vec<(GlobalId, &'a Unit)>,
}

impl<'a> Assembler<'a> {
    fn unit(&self, id: GlobalId) -> Result<&'a Unit> {
        let located = |failure: &Failure| failure.error.clone().at(self.cx.module, id, failure.inst);
        self.units[id.index()].as_ref().map_err(located)
    }

    /// Defines an item and all that its instruction refers to. A function's code is left for later.
    fn define(&mut self, root: usize) -> Result<()> {
        self.states.resize(self.cx.items.count(), State::Unseen);
        let mut stack = vec![(root, false)];
        while let Some((index, is_ready)) = stack.pop() {
            let item = self.cx.items.get(index);
            let global = if let Item::Global(id) = *item { Some((id, self.unit(id)?)) } else { None };
            let variable =
                global.filter(|global| self.cx.module[global.0].variable().is_some()).map(|global| global.1);
            match self.states[index] {
                State::Defined => {}
                State::Open if is_ready => {
                    self.sections.define(self.cx, index)?;
                    self.sections.globals.words.extend(variable.iter().flat_map(|unit| &unit.head.words));
                    self.needed.extend(global);
                    self.order.push(index);
                    self.states[index] = State::Defined;
                }
                State::Open => return Err(self.cycle(&stack)),
                State::Unseen => {
                    self.states[index] = State::Open;
                    stack.push((index, true));
                    let operands = match variable {
                        Some(unit) => {
                            unit.items.iter().copied().filter(|&operand| operand != index).collect()
                        }
                        None => definitions::operands(item),
                    };
                    stack.extend(operands.into_iter().rev().map(|operand| (operand, false)));
                }
            }
        }
        Ok(())
    }

    fn cycle(&self, stack: &[(usize, bool)]) -> Error {
        let error = Error::new("an initializer cannot depend on the address of its own variable");
        let mut open = stack.iter().rev().filter(|entry| entry.1).map(|entry| self.cx.items.get(entry.0));
        match open.find(|item| matches!(item, Item::Global(_))) {
            Some(&Item::Global(id)) => error.at(self.cx.module, id, None),
            _ => error,
        }
    }

    fn define_all(&mut self, unit: &Unit) -> Result<()> {
        for index in unit.items.iter().copied() {
            if self.states.get(index) != Some(&State::Defined) {
                self.define(index)?;
            }
        }
        Ok(())
    }

    fn entry_points(&mut self) -> Result<Vec<(EntryPoint, Vec<usize>)>> {
        let (cx, module) = (self.cx, self.cx.module);
        let called: FxHashSet<GlobalId> =
            self.needed.iter().flat_map(|(_, unit)| unit.callees.iter().copied()).collect();
        let may_contract = module
            .metadata
            .named
            .iter()
            .any(|named| module.pools.bytes(named.name) == b"opencl.enable.FP_CONTRACT");
        let mut listed: FxHashMap<GlobalId, Vec<Operands<'_>>> = FxHashMap::default();
        for entry in Operands::named(module, "spirv.ExecutionMode") {
            if let Some(kernel) = entry.constant(0).and_then(|value| value.as_global()) {
                listed.entry(kernel).or_default().push(entry);
            }
        }
        let (mut cache, mut entry_points, mut reach) = (Cache::default(), Vec::new(), None);
        for kernel in module.globals.keys().filter(|&id| is_kernel(module, id)) {
            let reach = reach.get_or_insert_with(|| Reach::solve(cx, &self.needed));
            let (variables, forbids_contraction) =
                (reach.variables(kernel), reach.forbids_contraction(kernel));
            let forbids_contraction = match cx.options.contraction {
                Contraction::On => forbids_contraction && !may_contract,
                contraction => contraction == Contraction::Off,
            };
            let listed = listed.get(&kernel).map_or(&[][..], Vec::as_slice);
            let entry = Builder::new(cx, &mut cache, kernel)
                .entry_point(called.contains(&kernel), forbids_contraction, listed)
                .map_err(|error| error.at(module, kernel, None))?;
            self.define_all(&entry.unit)?;
            entry.strings.iter().filter_map(|id| id.as_item()).try_for_each(|index| self.define(index))?;
            entry_points.push((entry, variables));
        }
        Ok(entry_points)
    }

    /// A module that is linked later would keep using a weak definition that another should replace.
    fn check_weak_uses(&self) -> Result<()> {
        let module = self.cx.module;
        for &(user, unit) in &self.needed {
            for index in used_items(self.cx, unit) {
                if let Item::Global(used) = *self.cx.items.get(index)
                    && used != user
                    && matches!(
                        module[used].linkage,
                        Linkage::WeakAny | Linkage::LinkOnceAny | Linkage::Common
                    )
                {
                    let name = module.display_name(used);
                    let error = Error::new(format!(
                        "SPIR-V has no weak symbols, so no other module could replace `@{name}`"
                    ));
                    return Err(error
                        .with_hint("if none is meant to, say so with --spirv-bind-weak")
                        .at(module, user, None));
                }
            }
        }
        Ok(())
    }

    /// The debug information and the auxiliary data, which can name only the globals that are written.
    fn descriptions(&mut self) -> Result<[Unit; 2]> {
        let (cx, mut cache) = (self.cx, Cache::default());
        let written: Vec<GlobalId> = self.needed.iter().map(|entry| entry.0).collect();
        let used = self.order.iter().filter_map(|&index| match *cx.items.get(index) {
            Item::Debug(node, detail) => Some((node, detail)),
            _ => None,
        });
        let nowhere = GlobalId::new(cx.module.globals.len());
        let mut builder = Builder::new(cx, &mut cache, nowhere);
        builder.describe_nodes(used.collect(), &written)?;
        builder.check_lengths()?;
        let debug = builder.finish();
        let mut builder = Builder::new(cx, &mut cache, nowhere);
        written
            .iter()
            .filter(|_| cx.options.preserves_auxiliary_data)
            .try_for_each(|&id| builder.preserve(id))?;
        builder.check_lengths()?;
        let units = [debug, builder.finish()];
        units.iter().try_for_each(|unit| self.define_all(unit))?;
        Ok(units)
    }

    /// Whether an entry point lists this variable. Before 1.4, it lists only its inputs.
    fn is_interface(&self, index: usize) -> bool {
        matches!(self.cx.items.get(index), Item::BuiltIn(..)) || self.sections.needs.version >= Version::V1_4
    }

    /// Defines the roots, and all that they use.
    fn define_needed(&mut self) -> Result<()> {
        let (module, units) = (self.cx.module, self.units);
        for id in module.globals.keys().filter(|&id| is_root(module, id, &units[id.index()])) {
            self.define(self.cx.items.intern(&Item::Global(id)).index() as usize)?;
        }
        let mut next = 0;
        while let Some(&(_, unit)) = self.needed.get(next) {
            self.define_all(unit)?;
            next += 1;
        }
        if self.needed.iter().filter(|entry| module[entry.0].variable().is_some()).count() > MAX_VARIABLES {
            refuse!("a module may have at most {MAX_VARIABLES} global variables");
        }
        // Declarations come before definitions.
        self.needed.sort_by_key(|&(id, _)| (!module[id].is_declaration(), id));
        Ok(())
    }

    /// Settles what the module needs, and gives the instructions that declare it.
    fn declare_needs(&mut self, parts: &[Part<'_>], has_kernels: bool) -> Result<Code> {
        let (needs, mut code) = (&mut self.sections.needs, Code::default());
        parts.iter().for_each(|part| needs.merge(&part.unit.needs));
        let library = (!has_kernels).then_some(Capability::Linkage);
        for capability in [Capability::Addresses, Capability::Kernel].into_iter().chain(library) {
            needs.capability(self.cx.options, capability, "a module")?;
        }
        needs.capabilities.sort_unstable();
        needs.extensions.sort_unstable();
        needs
            .capabilities
            .iter()
            .for_each(|&capability| code.push(Op::Capability, words![capability as u32]));
        needs
            .extensions
            .iter()
            .for_each(|name| code.push_with(Op::Extension, &[], code::string(name.as_bytes())));
        Ok(code)
    }

    /// The `OpEntryPoint` of a kernel that uses `variables`.
    fn declare_entry(&self, entry: &EntryPoint, variables: &[usize]) -> Result<Code> {
        let interface =
            variables.iter().filter(|&&index| self.is_interface(index)).map(|&index| Id::item(index).into());
        let operands = code::string(self.cx.module.name(entry.kernel)).chain(interface);
        let mut code = Code::default();
        code.push_with(Op::EntryPoint, words![ExecutionModel::Kernel as u32, entry.function], operands);
        if code.overflowed || entry.modes.overflowed {
            let error = Error::new("the kernel has more variables or operands than an entry point can list");
            return Err(error.at(self.cx.module, entry.kernel, None));
        }
        Ok(code)
    }

    /// The units that are written, those of the globals before the `others`, and one more than the largest id.
    fn parts<'p>(&self, others: impl Iterator<Item = (&'p Unit, bool)>) -> Result<(Vec<Part<'p>>, u32)>
    where
        'a: 'p,
    {
        let needed = self.needed.iter().map(|&(id, unit)| (unit, self.cx.module[id].function().is_some()));
        let (mut parts, mut bound) = (Vec::new(), self.order.len() as u64 + 1);
        for (unit, is_function) in needed.chain(others) {
            parts.push(Part { unit, is_function, base: bound as u32 });
            bound += u64::from(unit.locals);
        }
        if bound > MAX_BOUND {
            refuse!("a module may have at most {MAX_BOUND} ids");
        }
        Ok((parts, bound as u32))
    }
}

/// A unit in its place.
struct Part<'a> {
    unit: &'a Unit,
    is_function: bool,
    /// The number of its first local id.
    base: u32,
}

pub fn assemble<'a>(cx: &'a Context<'a>, units: &'a [Result<Unit, Failure>]) -> Result<Vec<u32>> {
    let (sections, states, order, needed) = Default::default();
    let mut assembler = Assembler { cx, units, sections, states, order, needed };
    assembler.define_needed()?;
    let entry_points = assembler.entry_points()?;
    if !cx.options.binds_weak {
        assembler.check_weak_uses()?;
    }
    let descriptions = assembler.descriptions()?;
    let others = entry_points.iter().map(|entry| (&entry.0.unit, true));
    let (parts, bound) = assembler.parts(others.chain(descriptions.iter().map(|unit| (unit, false))))?;
    let [.., debug, auxiliary] = &parts[..] else { unreachable!("the descriptions are among them") };
    let needs = assembler.declare_needs(&parts, !entry_points.is_empty())?;
    let entries = entry_points.iter().map(|(entry, variables)| assembler.declare_entry(entry, variables));
    let entries: Vec<Code> = entries.collect::<Result<_>>()?;
    let (mut model, mut source) = (Code::default(), Code::default());
    let addressing =
        if cx.address_bits == 64 { AddressingModel::Physical64 } else { AddressingModel::Physical32 };
    model.push(Op::MemoryModel, words![addressing as u32, MemoryModel::OpenCL as u32]);
    source.push(Op::Source, &entry_points::source(cx.module).map(Word::from));

    let (sections, entry_bases) =
        (&assembler.sections, parts[assembler.needed.len()..].iter().map(|part| part.base));
    let functions = parts.iter().filter(|part| part.is_function);
    let mut pieces = vec![(&needs, 0), (&sections.imports, 0), (&model, 0)];
    pieces.extend(entries.iter().zip(entry_bases.clone()));
    pieces.extend(entry_points.iter().map(|entry| &entry.0.modes).zip(entry_bases));
    pieces.extend([(&sections.strings, 0), (&source, 0), (&sections.names, 0)]);
    pieces.extend(parts.iter().map(|part| (&part.unit.names, part.base)));
    pieces.extend([(&sections.aliasing, 0), (&sections.decorations, 0)]);
    pieces.extend(parts.iter().map(|part| (&part.unit.decorations, part.base)));
    pieces.extend([(&sections.globals, 0), (&debug.unit.code, debug.base)]);
    pieces.extend(functions.flat_map(|part| [(&part.unit.head, part.base), (&part.unit.code, part.base)]));

    // It names functions, and a non-semantic instruction cannot refer forwards.
    pieces.push((&auxiliary.unit.code, auxiliary.base));

    let mut numbers = vec![0; cx.items.count()];
    (1..).zip(&assembler.order).for_each(|(number, &index)| numbers[index] = number);
    Ok(encode([MAGIC_NUMBER, sections.needs.version.word(), 0, bound, 0], &pieces, &numbers))
}

/// Joins pieces of code, each with the number of its first local id.
fn encode(header: [u32; 5], pieces: &[(&Code, u32)], numbers: &[u32]) -> Vec<u32> {
    let mut out = vec![0; header.len() + pieces.iter().map(|piece| piece.0.words.len()).sum::<usize>()];
    let (start, mut rest) = out.split_at_mut(header.len());
    start.copy_from_slice(&header);
    let places: Vec<&mut [u32]> =
        pieces.iter().filter_map(|piece| rest.split_off_mut(..piece.0.words.len())).collect();
    places.into_par_iter().zip(pieces).with_min_len(64).for_each(|(place, &(code, base))| {
        for (slot, &word) in place.iter_mut().zip(&code.words) {
            *slot = match word {
                Word::Literal(literal) => literal,
                Word::Id(id) => id.as_item().map_or(base + id.index(), |index| numbers[index]),
            };
        }
    });
    out
}
