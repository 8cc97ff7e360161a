//! Instructions, calls and values, with their facts.

use std::fmt;

use attrium_frontend::text::{Speller, spell_type};
use attrium_ir::effects::is_inert_bundle;
use attrium_ir::{BlockId, Body, EntityRef, InstId, Module, Op};

use super::attribute::Attribute;
use super::function::{Argument, Function, Place};

/// An instruction. It displays as in the IR, which takes a pass over its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<'f> {
    pub(super) function: Function<'f>,
    pub(super) id: InstId,
}

/// A `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call<'f>(Instruction<'f>);

/// An operand. It displays as in the IR, without its type.
#[derive(Clone, Copy, Debug)]
pub struct Value<'f> {
    pub(super) function: Function<'f>,
    pub(super) value: attrium_ir::Value,
}

impl<'f> Instruction<'f> {
    fn module(self) -> &'f Module {
        self.function.facts.module
    }

    pub(super) fn body(self) -> &'f Body {
        self.module()[self.function.id].body().expect("an instruction is in a body")
    }

    fn values(self, values: &[attrium_ir::Value]) -> Vec<Value<'f>> {
        values.iter().map(|&value| Value { function: self.function, value }).collect()
    }

    /// The function that it is in.
    pub fn function(self) -> Function<'f> {
        self.function
    }

    /// Its keyword in the IR, such as `add`, `load` or `invoke`.
    pub fn opcode(self) -> &'static str {
        self.body()[self.id].op.keyword()
    }

    /// Its operands, in the order of the IR's text.
    pub fn operands(self) -> Vec<Value<'f>> {
        self.values(self.body().operands(self.id))
    }

    /// Its result.
    pub fn result(self) -> Value<'f> {
        Value { function: self.function, value: self.id.into() }
    }

    /// Whether another instruction uses its result.
    pub fn is_used(self) -> bool {
        self.function.facts.used(self.function.id)[self.id.index()]
    }

    /// False if it never executes, even when its function is called.
    pub fn is_live(self) -> bool {
        self.function.proved().is_none_or(|proved| proved.is_live(self.id))
    }

    /// Where it is in its function's source, if there is debug info.
    pub fn place(self) -> Option<Place> {
        self.function.facts.places.of_instruction(self.function.id, self.id).map(Place::new)
    }

    /// For an `alloca` that runs once in a call and has a fixed size: that size in bytes.
    pub fn stack_bytes(self) -> Option<u64> {
        let (module, body) = (self.module(), self.body());
        let Op::Alloca { allocated, .. } = body[self.id].op else { return None };
        let count = module
            .pools
            .as_unsigned(body.operands(self.id)[0])
            .filter(|_| body.block_of(self.id) == BlockId::ENTRY)?;
        module.layout.alloc_size(&module.pools, allocated)?.checked_mul(count)
    }

    /// It as a call, if it is one.
    pub fn as_call(self) -> Option<Call<'f>> {
        self.body()[self.id].op.call_id().map(|_| Call(self))
    }
}

impl<'f> Call<'f> {
    fn parts(self) -> attrium_ir::Call<'f> {
        self.0.body().call(self.0.id).expect("it is a call")
    }

    /// The number of the set of its targets, if it is indirect and they are known.
    pub(super) fn callee_set(self) -> Option<usize> {
        let calls = self.0.function.proved()?.indirect_calls();
        calls.binary_search_by_key(&self.0.id, |call| call.inst).ok().map(|index| calls[index].callees)
    }

    /// Its instruction.
    pub fn instruction(self) -> Instruction<'f> {
        self.0
    }

    /// What it passes.
    pub fn arguments(self) -> Vec<Value<'f>> {
        self.0.values(self.parts().args)
    }

    /// The function that it names, unless it calls through a pointer or runs assembly.
    pub fn direct_callee(self) -> Option<Function<'f>> {
        self.0.module().direct_callee(self.parts().callee).map(|id| Function { id, ..self.0.function })
    }

    /// All the functions that it may call; `None` if they are not known.
    pub fn callees(self) -> Option<Vec<Function<'f>>> {
        let members = |set: usize| {
            self.0.function.facts.callee_sets[set]
                .iter()
                .map(|&id| Function { id, ..self.0.function })
                .collect()
        };
        self.direct_callee().map(|callee| vec![callee]).or_else(|| self.callee_set().map(members))
    }

    /// Whether it does only what a callee does: it has that callee's signature, and no operand bundle that acts.
    fn is_plain_call_of(self, callee: Function<'_>) -> bool {
        let (module, call) = (self.0.module(), self.parts());
        module[callee.id].value_type == call.info.function_type
            && call.bundles().all(|(tag, _)| is_inert_bundle(module.pools.bytes(tag)))
    }

    /// Whether it is known to have an attribute of functions, whichever of them it calls.
    pub fn has(self, attribute: Attribute) -> bool {
        let (facts, call) = (self.0.function.facts, self.parts());
        let says =
            |list| attribute.is_in(facts.module.pools.attr_set(facts.module.pools.attr_list(list).function));
        let of_callee = |callee: &Function<'_>| {
            let declared = facts.module[callee.id].function().map(|function| function.attributes);
            let own = callee.proved().map(|proved| proved.attributes()).or(declared);
            let modelled = facts.library.attributes_at(self.0.function.id, &call, callee.id);
            self.is_plain_call_of(*callee)
                && (says(call.info.attributes) || own.is_some_and(says) || says(modelled))
        };
        match self.callees() {
            Some(callees) => callees.iter().all(of_callee),
            None => call.bundles().len() == 0 && says(call.info.attributes),
        }
    }

    /// The one constant, or argument of this call, that it returns whenever it returns anything but poison.
    pub fn returned_value(self) -> Option<Value<'f>> {
        let arguments = self.arguments();
        let of_callee = |callee: Function<'f>| {
            let &[value] = &callee.returned_values().filter(|_| self.is_plain_call_of(callee))?[..] else {
                return None;
            };
            match value.as_argument() {
                Some(argument) => {
                    arguments.get(argument.position).copied().filter(|_| argument.has(Attribute::Returned))
                }
                None => value.is_constant().then_some(value),
            }
        };
        self.callees()?.into_iter().map(of_callee).reduce(|all, one| all.filter(|_| all == one))?
    }
}

impl<'f> Value<'f> {
    /// Whether it is a constant, which a global's address is too.
    pub fn is_constant(self) -> bool {
        self.value.is_constant()
    }

    /// Its value, sign-extended, if it is an integer constant of at most 64 bits.
    pub fn as_integer(self) -> Option<i64> {
        self.function.facts.module.pools.as_signed(self.value)
    }

    /// The argument that it is, if it is one.
    pub fn as_argument(self) -> Option<Argument<'f>> {
        self.value.as_arg().map(|position| Argument { function: self.function, position: position as usize })
    }

    /// The instruction whose result it is, if it is one's.
    pub fn as_instruction(self) -> Option<Instruction<'f>> {
        self.value.as_inst().map(|id| Instruction { function: self.function, id })
    }

    /// The function whose address it is, if it is one's.
    pub fn as_function(self) -> Option<Function<'f>> {
        self.function.facts.module.direct_callee(self.value).map(|id| Function { id, ..self.function })
    }

    /// Its type, spelled as in the IR.
    pub fn type_name(self) -> String {
        let module = self.function.facts.module;
        let ty = module[self.function.id].body().map(|body| module.type_of(body, self.value));
        ty.map(|ty| spell_type(&module.pools, ty)).unwrap_or_default()
    }
}

/// Constants are equal wherever they are used.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        let is_shared =
            self.is_constant() && std::ptr::eq(self.function.facts.module, other.function.facts.module);
        self.value == other.value && (is_shared || self.function == other.function)
    }
}

impl Eq for Value<'_> {}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            &Speller::new(self.module())
                .function(self.function.id)
                .map(|locals| locals.instruction(self.id))
                .unwrap_or_default(),
        )
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let speller = Speller::new(self.function.facts.module);
        let locals = (!self.is_constant()).then(|| speller.function(self.function.id)).flatten();
        f.pad(&locals.map_or_else(|| speller.constant(self.value), |locals| locals.operand(self.value)))
    }
}
