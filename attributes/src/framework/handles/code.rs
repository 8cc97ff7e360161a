//! Instructions, calls and values, with their facts.

use std::fmt;

use attrium_frontend::text::{Speller, spell_type};
use attrium_ir::effects::is_inert_bundle;
use attrium_ir::{BlockId, Body, Flags, Inst, InstId, Module, Op, Type, TypeId};
use attrium_program::models::Activities;
use attrium_program::source::Places;
use smallvec::SmallVec;

use super::{Argument, Call, Function, Instruction, Place, Value, Variable};
use crate::framework::attribute::Attribute;
use crate::framework::stage::{LiveCall, Scope};

impl<'f> Instruction<'f> {
    fn module(self) -> &'f Module {
        self.function.module()
    }

    fn body(self) -> &'f Body {
        self.module()[self.function.id()].body().expect("an instruction is in a body")
    }

    /// Its operation, its flags and its type.
    pub(crate) fn inst(self) -> &'f Inst {
        &self.body()[self.id]
    }

    fn values(self, values: &[attrium_ir::Value]) -> Vec<Value<'f>> {
        values.iter().map(|&value| Value { function: self.function, value }).collect()
    }

    /// The function that it is in.
    pub fn function(self) -> Function<'f> {
        self.function
    }

    /// Its id in its function's [`Body`].
    pub fn id(self) -> InstId {
        self.id
    }

    /// Its operation.
    pub fn op(self) -> Op {
        self.inst().op
    }

    /// Its flags, such as `nsw`.
    pub fn flags(self) -> Flags {
        self.inst().flags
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
        !self.function.users_of(self.id.into()).is_empty()
    }

    /// False if it never executes, even when its function is called.
    pub fn is_live(self) -> bool {
        self.function.proved().is_none_or(|proved| proved.is_live(self.id))
    }

    /// Where it is in its function's source, if there is debug info.
    pub fn place(self) -> Option<Place> {
        Places::new(self.function.module()).of_instruction(self.function.id(), self.id).map(Place::from)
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
        self.body()[self.id].op.call_id().map(|id| Call { function: self.function, id })
    }
}

impl<'f> Call<'f> {
    /// Its function's body, and itself there.
    pub(crate) fn live(self) -> (Scope<'f>, LiveCall<'f>) {
        let scope = self.function.scope().expect("a call is in a body");
        (scope, scope.call(self.id))
    }

    /// What the model of the function that it names lists.
    pub(crate) fn activities(self) -> Activities {
        let library = &self.function.stage.program.library;
        self.live().1.site.callee.and_then(|callee| library.activities(callee)).unwrap_or_default()
    }

    fn parts(self) -> attrium_ir::Call<'f> {
        let inst = self.instruction();
        inst.body().call(inst.id).expect("it is a call")
    }

    /// The node of the call graph that it names, or that stands for all its targets.
    pub(crate) fn target(self) -> Option<usize> {
        let (scope, call) = self.live();
        let named = call.site.callee.and_then(|callee| scope.stage.program.number(callee));
        let target = scope.stage.graph.target(scope.node, self.id).filter(|_| named.is_some());
        target.or(named).or_else(|| scope.indirect_target(call))
    }

    /// Its instruction.
    pub fn instruction(self) -> Instruction<'f> {
        self.function.instruction(self.live().1.site.inst)
    }

    /// What it passes.
    pub fn arguments(self) -> Vec<Value<'f>> {
        self.instruction().values(self.parts().args)
    }

    /// The function that it names, unless it calls through a pointer or runs assembly.
    pub fn direct_callee(self) -> Option<Function<'f>> {
        self.function.sibling(self.live().1.site.callee?)
    }

    /// All the functions that it may call; `None` if they are not known.
    pub fn callees(self) -> Option<Vec<Function<'f>>> {
        self.direct_callee().map(|callee| vec![callee]).or_else(|| {
            let calls = self.function.proved()?.indirect_calls();
            let index = calls.binary_search_by_key(&self.instruction().id, |call| call.inst).ok()?;
            let set = &self.function.stage.facts.callee_sets[calls[index].callees];
            set.iter().map(|&id| self.function.sibling(id)).collect()
        })
    }

    /// Whether it lies on a cycle of known calls. A rule whose state would grow around a cycle must give up there.
    ///
    /// Unknown code is not followed: [`Attribute::NoRecurse`] rules that out too.
    pub fn is_recursive(self) -> bool {
        let (graph, node) = (&self.function.stage.graph, self.function.node);
        graph.target(node, self.id).is_some_and(|target| graph.order.share_component(node, target))
    }

    /// Whether it does only what a callee does: it has that callee's signature, and no operand bundle that acts.
    fn is_plain_call_of(self, callee: Function<'_>) -> bool {
        let (module, call) = (self.function.module(), self.parts());
        module[callee.id()].value_type == call.info.function_type
            && call.bundles().all(|(tag, _)| is_inert_bundle(module.pools.bytes(tag)))
    }

    /// Whether it is known to have an attribute of functions, whichever of them it calls.
    pub fn has(self, attribute: Attribute) -> bool {
        let (program, call) = (&*self.function.stage.program, self.parts());
        let says = |list| attribute.is_in(program.module.pools.function_attrs(list));
        let of_callee = |callee: &Function<'_>| {
            let declared = program.module[callee.id()].function().map(|function| function.attributes);
            let own = callee.proved().map(|proved| proved.attributes()).or(declared);
            let modelled = program.library.attributes_at(self.function.id(), &call, callee.id());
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
        self.function.module().pools.as_signed(self.value)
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
        self.function.sibling(self.function.module().direct_callee(self.value)?)
    }

    /// The variable whose address it is, if it is one's.
    pub fn as_variable(self) -> Option<Variable<'f>> {
        self.function.stage.variable(self.value.as_global()?)
    }

    /// The operand that it is in the tables of the IR.
    pub fn id(self) -> attrium_ir::Value {
        self.value
    }

    /// The id of its type, in the module's pools.
    pub fn type_id(self) -> TypeId {
        let module = self.function.module();
        match module[self.function.id()].body() {
            Some(body) => module.type_of(body, self.value),
            None => module.constant_type(self.value).unwrap_or_else(|| {
                let signature = module.signature(self.function.id()).expect("it is a function");
                signature.params[self.value.as_arg().expect("a declaration has only arguments") as usize]
            }),
        }
    }

    /// Its type.
    pub fn ty(self) -> &'f Type {
        self.function.module().pools.ty(self.type_id())
    }

    /// Its type, spelled as in the IR.
    pub fn type_name(self) -> String {
        spell_type(&self.function.module().pools, self.type_id())
    }

    /// Whether it is a floating-point number, or a vector or an aggregate with one in it.
    pub fn has_floats(self) -> bool {
        let pools = &self.function.module().pools;
        let (mut types, mut next): (SmallVec<[TypeId; 4]>, _) = ([self.type_id()].into_iter().collect(), 0);
        while let Some(&ty) = types.get(next) {
            let fields = pools.struct_body(ty).into_iter().flat_map(|body| body.fields.iter().copied());
            for part in fields.chain(pools.element_type(ty, 0)) {
                types.extend((!types.contains(&part)).then_some(part));
            }
            next += 1;
        }
        types.iter().any(|&ty| matches!(pools.ty(ty), Type::Float(_)))
    }
}

/// Constants are equal wherever they are used.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        let is_shared = self.is_constant() && std::ptr::eq(self.function.module(), other.function.module());
        self.value == other.value && (is_shared || self.function == other.function)
    }
}

impl Eq for Value<'_> {}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            &Speller::new(self.module())
                .function(self.function.id())
                .map(|locals| locals.instruction(self.id))
                .unwrap_or_default(),
        )
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let speller = Speller::new(self.function.module());
        let locals = (!self.is_constant()).then(|| speller.function(self.function.id())).flatten();
        f.pad(&locals.map_or_else(|| speller.constant(self.value), |locals| locals.operand(self.value)))
    }
}
