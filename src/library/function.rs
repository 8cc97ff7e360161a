//! Functions and their arguments, with their facts.

use std::fmt;

use attrium_attributes::FunctionFacts;
use attrium_ir::{AttrList, AttrListId, GlobalId};

use super::attribute::{Attribute, spell_all};
use super::code::{Call, Instruction, Value};
use super::facts::Facts;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The file, relative to the current directory if it is inside it.
    pub file: String,
    /// The line, from 1; or 0 if it is not known.
    pub line: u32,
    /// The column, from 1; or 0 if it is not known.
    pub column: u32,
}

impl Place {
    pub(super) fn new(attrium_answers::Place { file, line, column }: attrium_answers::Place) -> Self {
        Self { file, line, column }
    }
}

/// A function, defined or declared. It displays as its demangled name.
#[derive(Clone, Copy)]
pub struct Function<'f> {
    pub(super) facts: &'f Facts<'f>,
    pub(super) id: GlobalId,
}

/// An argument of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Argument<'f> {
    pub(super) function: Function<'f>,
    pub(super) position: usize,
}

impl<'f> Function<'f> {
    pub(super) fn proved(self) -> Option<&'f FunctionFacts> {
        self.facts.proved.function(self.id)
    }

    /// Its own attributes with what is proved, and those of its model.
    fn lists(self) -> [&'f AttrList; 2] {
        let declared = || {
            self.facts.module[self.id].function().map_or(AttrListId::EMPTY, |function| function.attributes)
        };
        let own = self.proved().map_or_else(declared, FunctionFacts::attributes);
        [own, self.facts.library.attributes(self.id)].map(|list| self.facts.module.pools.attr_list(list))
    }

    /// Its symbol, without `@`.
    pub fn symbol(self) -> &'f str {
        &self.facts.names()[self.id].symbol
    }

    /// Where it is defined, if there is debug info.
    pub fn place(self) -> Option<Place> {
        self.facts.places.of_function(self.id).map(Place::new)
    }

    /// Whether it has a body that says all that a call does. One that the linker may replace does not.
    pub fn is_exact(self) -> bool {
        self.proved().is_some_and(FunctionFacts::is_exact)
    }

    /// False if it has a body and no execution calls it.
    pub fn is_called(self) -> bool {
        self.proved().is_none_or(FunctionFacts::is_called)
    }

    /// Whether it is known to have an attribute: by the input, by a model or by proof.
    pub fn has(self, attribute: Attribute) -> bool {
        self.lists().iter().any(|list| attribute.is_in(self.facts.module.pools.attr_set(list.function)))
    }

    /// Whether its result is known to have an attribute.
    pub fn result_has(self, attribute: Attribute) -> bool {
        self.lists().iter().any(|list| attribute.is_in(self.facts.module.pools.attr_set(list.ret)))
    }

    /// The attributes that [`Program::annotate`](crate::Program::annotate) would leave on it, spelled as in the IR.
    pub fn attributes(self) -> Vec<String> {
        spell_all(&self.facts.module.pools, self.lists()[0].function)
    }

    /// Likewise, for its result.
    pub fn result_attributes(self) -> Vec<String> {
        spell_all(&self.facts.module.pools, self.lists()[0].ret)
    }

    /// Its fixed arguments.
    pub fn arguments(self) -> impl Iterator<Item = Argument<'f>> {
        let count = self.facts.module.signature(self.id).map_or(0, |signature| signature.params.len());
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
        let insts = self.facts.module[self.id].body().into_iter().flat_map(|body| body.insts());
        insts.map(move |id| Instruction { function: self, id })
    }

    /// Its calls that may execute.
    pub fn live_calls(self) -> impl Iterator<Item = Call<'f>> {
        self.instructions().filter_map(Instruction::as_call).filter(|call| call.instruction().is_live())
    }
}

impl<'f> Argument<'f> {
    /// Its function.
    pub fn function(self) -> Function<'f> {
        self.function
    }

    /// Its number, from 0.
    pub fn position(self) -> usize {
        self.position
    }

    /// Whether it is known to have an attribute: by the input, by a model or by proof.
    pub fn has(self, attribute: Attribute) -> bool {
        let pools = &self.function.facts.module.pools;
        let ty = self
            .function
            .facts
            .module
            .signature(self.function.id)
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

    /// The attributes that [`Program::annotate`](crate::Program::annotate) would leave on it, spelled as in the IR.
    pub fn attributes(self) -> Vec<String> {
        spell_all(&self.function.facts.module.pools, self.function.lists()[0].param(self.position))
    }
}

impl PartialEq for Function<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.facts.module, other.facts.module)
    }
}

impl Eq for Function<'_> {}

impl std::hash::Hash for Function<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.facts.names()[self.id].whole())
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.symbol())
    }
}
