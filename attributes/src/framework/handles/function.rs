//! Functions and their arguments, with their facts.

use std::fmt;

use attrium_ir::effects::Effects;
use attrium_ir::{AttrList, CallId, EntityRef, GlobalId, InstId, Module};
use attrium_program::contract::Traits;
use attrium_program::declared_attributes;
use attrium_program::source::{Name, Places};

use super::{Argument, Call, Function, Instruction, Place, Value};
use crate::facts::FunctionFacts;
use crate::framework::attribute::{Attribute, spell_all};
use crate::framework::stage::{Lazy, Scope};

impl<'f> Function<'f> {
    pub(crate) fn module(self) -> &'f Module {
        self.stage.program.module
    }

    /// What the analyses start from: its contract and its view.
    pub(crate) fn prepared(self) -> &'f attrium_program::Function<'f> {
        &self.stage.program.functions[self.node]
    }

    /// Its id in the tables of the IR.
    pub fn id(self) -> GlobalId {
        self.prepared().id
    }

    /// Another function of the same program.
    pub(crate) fn sibling(self, id: GlobalId) -> Option<Self> {
        self.stage.program.number(id).map(|node| self.stage.function(node))
    }

    /// Its body, with the facts so far.
    pub(crate) fn scope(self) -> Option<Scope<'f>> {
        self.stage.scope(self.node).map(|scope| Scope { reach: self.reach, ..scope })
    }

    /// Its body, if facts about that are facts about every call.
    pub(crate) fn exact_scope(self) -> Option<Scope<'f>> {
        self.scope().filter(|scope| scope.function.exact)
    }

    /// The handle of an instruction of its view, which must not be a phi.
    pub(crate) fn instruction(self, inst: InstId) -> Instruction<'f> {
        let id = self.prepared().view.as_deref().and_then(|view| view.original(inst));
        Instruction { function: self, id: id.expect("a view adds only phis") }
    }

    /// The handle of an instruction of the module's own body.
    pub(crate) fn own_instruction(self, id: InstId) -> Instruction<'f> {
        Instruction { function: self, id }
    }

    /// The handle of one of its calls.
    pub(crate) fn call(self, id: CallId) -> Call<'f> {
        Call { function: self, id }
    }

    /// Its live instructions, other than calls, that may have one of these effects.
    pub(crate) fn instructions_with(self, effects: Effects) -> impl Iterator<Item = Instruction<'f>> {
        let insts = self.scope().into_iter().flat_map(move |scope| scope.insts_with(effects));
        insts.map(move |inst| self.instruction(inst))
    }

    pub(super) fn proved(self) -> Option<&'f FunctionFacts> {
        self.stage.facts.function(self.id())
    }

    pub(super) fn lazy(self) -> &'f Lazy {
        let blank = || self.stage.program.functions.iter().map(|_| Lazy::default()).collect();
        &self.stage.lazy.get_or_init(blank)[self.node]
    }

    fn name(self) -> &'f Name {
        self.lazy().name.get_or_init(|| Places::new(self.module()).name_of(self.id(), &self.stage.speller))
    }

    /// Its own attributes with what is proved, and those of its model.
    fn lists(self) -> [&'f AttrList; 2] {
        let declared = || declared_attributes(self.module(), self.id());
        let own = self.proved().map_or_else(declared, FunctionFacts::attributes);
        [own, self.stage.program.library.attributes(self.id())]
            .map(|list| self.module().pools.attr_list(list))
    }

    /// Its symbol, without `@`.
    pub fn symbol(self) -> &'f str {
        &self.name().symbol
    }

    /// Where it is defined, if there is debug info.
    pub fn place(self) -> Option<Place> {
        Places::new(self.module()).of_function(self.id()).map(Place::from)
    }

    /// Whether it has a body that says all that a call does. One that the linker may replace does not.
    pub fn is_exact(self) -> bool {
        self.prepared().exact
    }

    /// Whether it is an intrinsic that stands for an operation, and runs none of the program's code.
    pub fn is_operation(self) -> bool {
        self.module().name(self.id()).starts_with(b"llvm.")
            && self.prepared().contract.has(Traits::NO_CALLBACK)
    }

    /// Whether it may get arguments from anywhere but the calls that are known to reach it.
    pub fn has_unknown_callers(self) -> bool {
        self.prepared().open_arguments || self.stage.graph.is_called_back.contains(self.node)
    }

    /// False if it has a body and no execution calls it.
    pub fn is_called(self) -> bool {
        self.proved().is_none_or(FunctionFacts::is_called)
    }

    /// Whether it is known to have an attribute: by the input, by a model or by proof.
    pub fn has(self, attribute: Attribute) -> bool {
        self.lists().iter().any(|list| attribute.is_in(self.module().pools.attr_set(list.function)))
    }

    /// Whether its result is known to have an attribute.
    pub fn result_has(self, attribute: Attribute) -> bool {
        self.lists().iter().any(|list| attribute.is_in(self.module().pools.attr_set(list.ret)))
    }

    /// The attributes that `Program::annotate` would leave on it, spelled as in the IR.
    pub fn attributes(self) -> Vec<String> {
        spell_all(&self.module().pools, self.lists()[0].function)
    }

    /// Likewise, for its result.
    pub fn result_attributes(self) -> Vec<String> {
        spell_all(&self.module().pools, self.lists()[0].ret)
    }

    /// Its address, as an operand.
    pub fn address(self) -> Value<'f> {
        Value { function: self, value: self.id().into() }
    }

    /// Its fixed arguments.
    pub fn arguments(self) -> impl Iterator<Item = Argument<'f>> {
        let count = self.module().signature(self.id()).map_or(0, |signature| signature.params.len());
        (0..count).map(move |position| Argument { function: self, position })
    }

    /// All that it may return, or else poison; `None` if that is not known.
    pub fn returned_values(self) -> Option<Vec<Value<'f>>> {
        let returned = self.proved().filter(|proved| proved.is_exact())?.returned();
        let is_known = returned.unresolved.is_empty() && !returned.values.is_empty();
        is_known.then(|| returned.values.iter().map(|&value| Value { function: self, value }).collect())
    }

    /// Its instructions, dead ones too, in the order of its blocks.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'f>> {
        let insts = self.module()[self.id()].body().into_iter().flat_map(|body| body.insts());
        insts.map(move |id| Instruction { function: self, id })
    }

    /// The instruction at this place among [`Self::instructions`], which is also the index of its id.
    pub fn instruction_at(self, index: usize) -> Option<Instruction<'f>> {
        (index < self.module()[self.id()].body()?.inst_count())
            .then(|| self.own_instruction(InstId::new(index)))
    }

    /// Its instructions that may execute, in the order of its blocks.
    pub fn live_instructions(self) -> impl Iterator<Item = Instruction<'f>> {
        let live = self.scope().into_iter().flat_map(Scope::live_and_dead).flat_map(|[live, _]| live);
        live.map(move |index| Instruction { function: self, id: InstId::new(index) })
    }

    /// Its calls that may execute.
    pub fn live_calls(self) -> impl Iterator<Item = Call<'f>> {
        self.scope().into_iter().flat_map(Scope::calls).map(move |call| self.call(call.id))
    }
}

impl<'f> Argument<'f> {
    /// Its function.
    pub fn function(self) -> Function<'f> {
        self.function
    }

    /// It as an operand.
    pub fn value(self) -> Value<'f> {
        Value { function: self.function, value: attrium_ir::Value::arg(self.position as u32) }
    }

    /// Its number, from 0.
    pub fn position(self) -> usize {
        self.position
    }

    /// Whether it is known to have an attribute: by the input, by a model or by proof.
    pub fn has(self, attribute: Attribute) -> bool {
        let pools = &self.function.module().pools;
        let ty = self
            .function
            .module()
            .signature(self.function.id())
            .map(|signature| signature.params[self.position]);
        (attribute == Attribute::NoFree
            && ty.is_some_and(|ty| pools.is_pointer(ty))
            && self.function.has(attribute))
            || self
                .function
                .lists()
                .iter()
                .any(|list| attribute.is_in(pools.attr_set(list.param(self.position))))
    }

    /// The attributes that `Program::annotate` would leave on it, spelled as in the IR.
    pub fn attributes(self) -> Vec<String> {
        spell_all(&self.function.module().pools, self.function.lists()[0].param(self.position))
    }
}

impl PartialEq for Function<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id() && std::ptr::eq(self.module(), other.module())
    }
}

impl Eq for Function<'_> {}

impl std::hash::Hash for Function<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Display for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name().whole())
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.symbol())
    }
}
