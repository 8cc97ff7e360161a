//! Spells single things as the printer would, for messages and reports.

use std::sync::OnceLock;

use attrium_ir::{Attribute, EntityRef, GlobalId, InstId, Module, Pools, TypeId, Value};

use super::print::slots::{Locals, Slots};
use super::print::{Output, Printer};

fn into_string(out: &Output<'_, '_>) -> String {
    String::from_utf8_lossy(&out.bytes).into_owned()
}

/// A type, such as `<4 x i32>`. A struct with no name has a number only in a module: see [`Speller::ty`].
pub fn spell_type(pools: &Pools, ty: TypeId) -> String {
    into_string(Output { bytes: Vec::new(), pools, slots: None }.ty(ty))
}

/// An attribute, such as `memory(read)`.
pub fn spell_attribute(pools: &Pools, attribute: &Attribute) -> String {
    into_string(Output { bytes: Vec::new(), pools, slots: None }.attribute(attribute))
}

/// Spells the parts of a module. It numbers what has no name when first asked, so share one.
pub struct Speller<'m> {
    slots: Slots<'m>,
    /// By global, for [`Self::instruction`].
    numbers: OnceLock<Vec<OnceLock<Vec<Option<u32>>>>>,
}

impl<'m> Speller<'m> {
    /// A speller for `module`. This costs nothing yet.
    pub fn new(module: &'m Module) -> Self {
        Self { slots: Slots::lazy(module), numbers: OnceLock::new() }
    }

    fn spell(&self, print: impl FnOnce(&mut Printer<'_, 'm>)) -> String {
        let mut printer = Printer::new(&self.slots, Vec::new());
        print(&mut printer);
        into_string(&printer.out)
    }

    /// A type.
    pub fn ty(&self, ty: TypeId) -> String {
        self.spell(|printer| _ = printer.out.ty(ty))
    }

    /// A global or another constant, such as `@main`, `@0` or `42`.
    pub fn constant(&self, value: impl Into<Value>) -> String {
        self.spell(|printer| printer.constant(value.into()))
    }

    /// A global or another constant after its type, such as `i32 42`.
    pub fn typed_constant(&self, value: impl Into<Value>) -> String {
        self.spell(|printer| printer.typed_constant(value.into()))
    }

    /// A speller for what is inside a function, if it has a body. This takes one pass over the body.
    pub fn function(&self, function: GlobalId) -> Option<FunctionSpeller<'_, 'm>> {
        Some(FunctionSpeller { speller: self, locals: Locals::of(self.slots.module, function)? })
    }

    /// An instruction, as [`FunctionSpeller::instruction`] has it. Only the first of each function takes a pass.
    pub fn instruction(&self, function: GlobalId, inst: InstId) -> Option<String> {
        let module = self.slots.module;
        let all = self.numbers.get_or_init(|| module.globals.keys().map(|_| OnceLock::new()).collect());
        let number_all = || Locals::of(module, function).map(Locals::into_numbers).unwrap_or_default();
        let locals = Locals::numbered(module, function, all[function.index()].get_or_init(number_all))?;
        Some(self.on_one_line(&locals, inst))
    }

    fn on_one_line(&self, locals: &Locals<'_>, inst: InstId) -> String {
        let lines = self.spell(|printer| printer.instruction(locals, inst, false));
        lines.lines().map(str::trim_start).collect::<Vec<_>>().join(" ")
    }
}

/// Spells the operands and instructions of one function.
pub struct FunctionSpeller<'s, 'm> {
    speller: &'s Speller<'m>,
    locals: Locals<'m>,
}

impl FunctionSpeller<'_, '_> {
    /// An operand, such as `%x`, `%3` or `null`. An instruction with no result is `<void>`.
    pub fn operand(&self, value: impl Into<Value>) -> String {
        self.speller.spell(|printer| printer.operand(&self.locals, value.into()))
    }

    /// An operand after its type, such as `ptr %x`.
    pub fn typed_operand(&self, value: impl Into<Value>) -> String {
        self.speller.spell(|printer| printer.typed_operand(&self.locals, value.into()))
    }

    /// An instruction on one line, without its attachments and its attribute group.
    pub fn instruction(&self, inst: InstId) -> String {
        self.speller.on_one_line(&self.locals, inst)
    }
}
