//! Questions about single values and instructions of a solved module, for the library's users.
//!
//! What only such questions need is solved when the first of them is asked.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use attrium_ir::attributes::{Location, MemoryEffects, ModRef};
use attrium_ir::effects::Effects;
use attrium_ir::fold::{sign_extend, truncate};
use attrium_ir::{ConstantKind, GlobalId, IntPredicate, Op, Through};
use attrium_pointers::{Aliases, Located, Pointee};
use attrium_relations::{Claim, Effort, Relations};
use rustc_hash::FxHashSet;

use crate::flow::liveness::ConstantPropagation;
use crate::framework::{Call, Function, Instruction, Value, ValueSolution, Variable};
use crate::relations::{CellBounds, Known};
use crate::solve::Solved;

/// The values that an integer may have. Each field holds them all.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Range {
    /// As signed numbers.
    pub signed: RangeInclusive<i64>,
    /// As unsigned numbers.
    pub unsigned: RangeInclusive<u64>,
    /// The bits that are always zero.
    pub zeros: u64,
    /// The bits that are always one.
    pub ones: u64,
}

/// Something that a pointer may point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Object<'f> {
    /// A global variable.
    Variable(Variable<'f>),
    /// A function.
    Function(Function<'f>),
    /// Any of the memory that this `alloca` or allocating call ever yields.
    Allocation(Instruction<'f>),
}

/// A solved module that answers questions.
pub struct Queries<'m> {
    /// The module, with its states.
    pub solved: Solved<'m>,
    constants: OnceLock<ValueSolution<'static, ConstantPropagation>>,
    aliases: OnceLock<Aliases>,
}

/// Runs a solve on threads of its own. A thread of the caller's pool that waited for it would take up other work
/// meanwhile, and that work may be waiting for this very solve.
fn apart<T: Send>(solve: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    let Ok(pool) = pool.stack_size(attrium_frontend::limits::STACK_BYTES).build() else { return solve() };
    let result = std::thread::scope(|scope| scope.spawn(|| pool.install(solve)).join());
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// What stands for a value in its function's view.
fn viewed(value: Value<'_>) -> attrium_ir::Value {
    value.function.scope().map_or(value.value, |scope| scope.view.value_of(value.value))
}

fn located(pointer: Value<'_>, size: Option<u64>) -> Located {
    (pointer.function.id(), viewed(pointer), size)
}

/// The `alloca` or the defined variable that a pointer is an offset from, if it plainly is one.
fn plain_object(pointer: Value<'_>) -> Option<Object<'_>> {
    let (function, module) = (pointer.function, pointer.function.module());
    let base =
        module.pointer_base(module[function.id()].body(), pointer.value, Through::OFFSETS | Through::CASTS);
    let base = Value { value: base, ..pointer };
    let slot = base.as_instruction().filter(|inst| matches!(inst.op(), Op::Alloca { .. }));
    let variable =
        base.as_variable().filter(|it| !module[it.id()].is_declaration() && !module.is_interposable(it.id()));
    slot.map(Object::Allocation).or(variable.map(Object::Variable))
}

/// Whether a pointer is into a stack slot that the view has replaced by its contents. No other pointer is.
fn is_promoted(pointer: Value<'_>) -> bool {
    let (Some(Object::Allocation(slot)), Some(scope)) = (plain_object(pointer), pointer.function.scope())
    else {
        return false;
    };
    viewed(slot.result()).as_inst().and_then(|inst| scope.view.original(inst)) != Some(slot.id())
}

/// What a call may do to memory, by its attributes and the facts.
fn effects_of(call: Call<'_>) -> MemoryEffects {
    let (scope, call) = call.live();
    call.site.contract.memory & call.summary.map_or(MemoryEffects::ALL, |node| scope.stage.memory[node])
}

impl<'m> Queries<'m> {
    /// For [`Self::range`] to know anything, the module must have been solved
    /// [for queries](crate::Options::for_queries).
    pub fn new(solved: Solved<'m>) -> Self {
        Self { solved, constants: OnceLock::new(), aliases: OnceLock::new() }
    }

    fn aliases(&self) -> &Aliases {
        self.aliases.get_or_init(|| apart(|| Aliases::solve(&self.solved.stage.program)))
    }

    /// The handle of a global that is a variable.
    pub fn variable(&self, id: GlobalId) -> Option<Variable<'_>> {
        self.solved.stage.variable(id)
    }

    /// Whether two integers or pointers are proved to compare so whenever `at` is about to run.
    pub fn proves(&self, a: Value<'_>, predicate: IntPredicate, b: Value<'_>, at: Instruction<'_>) -> bool {
        let is_there = |value: Value<'_>| {
            value.value.is_constant()
                || value.function == at.function()
                    && value.as_instruction().is_none_or(|it| it.dominates(at) && !it.op().is_terminator())
        };
        let Some(scope) = at.function().scope().filter(|_| is_there(a) && is_there(b)) else { return false };
        let (view, values) = (scope.view, self.solved.values.as_ref());
        let is_next = |&inst: &attrium_ir::InstId| {
            view.body[inst].op != Op::Phi && view.original(inst) >= Some(at.id())
        };
        let Some(at) = view
            .body
            .block_insts(view.own_body.block_of(at.id()))
            .find(is_next)
            .filter(|_| at.op() != Op::Phi)
        else {
            return false;
        };
        let known = Known { stage: &self.solved.stage, values, cells: &CellBounds::default() };
        let claims = &[Claim { at, predicate, operands: [a, b].map(viewed) }];
        let effort = Effort { claims, ..Effort::for_body(view, Effort::default().steps) };
        Relations::new(&self.solved.stage.program, &known)
            .evaluate(scope.node, effort)
            .is_some_and(|mut it| it.holds(0))
    }

    /// What holds an integer of at most 64 bits whenever `at` is about to run.
    pub fn range(&self, value: Value<'_>, at: Instruction<'_>) -> Option<Range> {
        let pools = &value.function.module().pools;
        let bits = pools.int_bits(value.type_id()).filter(|&bits| bits <= 64)?;
        let mask = truncate(u64::MAX, bits);
        if let Some(number) = pools.as_unsigned(viewed(value)) {
            let signed = sign_extend(number, bits);
            return Some(Range {
                signed: signed..=signed,
                unsigned: number..=number,
                zeros: mask ^ number,
                ones: number,
            });
        }
        let scope = value.function.scope().filter(|_| value.function == at.function());
        let known = scope.zip(self.solved.values.as_ref());
        let most = (mask >> 1) as i64;
        Some(match known.and_then(|(scope, values)| values.range_at(scope, viewed(value), at.id())) {
            Some(set) => Range {
                signed: set.smin..=set.smax,
                unsigned: set.umin..=set.umax,
                zeros: set.zeros,
                ones: set.ones,
            },
            None => Range { signed: !most..=most, unsigned: 0..=mask, zeros: 0, ones: 0 },
        })
    }

    /// The few constants that a scalar may be. Numbers come in rising order, and globals in that of the module.
    pub fn constants<'f>(&self, value: Value<'f>) -> Option<Vec<Value<'f>>> {
        let solution =
            self.constants.get_or_init(|| apart(|| self.solved.solve_values(&ConstantPropagation)));
        let pools = &value.function.module().pools;
        let is_defined =
            |&member: &attrium_ir::Value| pools.constant_kind(member) != Some(ConstantKind::Undef);
        let mut members = solution.of(value).members().filter(|all| all.iter().all(is_defined))?.to_vec();
        members.sort_by_key(|&member| {
            let float =
                if let Some(ConstantKind::Float(bits)) = pools.constant_kind(member) { bits } else { 0 };
            (member.as_global(), pools.as_signed(member), float)
        });
        Some(members.into_iter().map(|member| Value { value: member, ..value }).collect())
    }

    /// All that a pointer may point into.
    pub fn points_to<'f>(&self, pointer: Value<'f>) -> Option<Vec<Object<'f>>> {
        if let Some(object) = plain_object(pointer) {
            return Some(vec![object]);
        }
        let function = pointer.function;
        let object = |pointee| match pointee {
            Pointee::Global(id) => function
                .stage
                .variable(id)
                .map(Object::Variable)
                .or(function.sibling(id).map(Object::Function)),
            Pointee::Allocation(id, inst) => {
                Some(Object::Allocation(function.sibling(id)?.own_instruction(inst)))
            }
        };
        self.aliases().pointees(function.id(), viewed(pointer))?.into_iter().map(object).collect()
    }

    /// False if so many bytes from each of two pointers never overlap. With no size, all of the object is meant.
    pub fn may_overlap(&self, first: (Value<'_>, Option<u64>), second: (Value<'_>, Option<u64>)) -> bool {
        match (plain_object(first.0), plain_object(second.0)) {
            (Some(left), Some(right)) if left != right => false,
            (left, right) if is_promoted(first.0) || is_promoted(second.0) => left == right,
            _ => self.aliases().may_overlap(located(first.0, first.1), located(second.0, second.1)),
        }
    }

    /// False if an instruction, with all that it calls, never does `access` to the object that `pointer` points into.
    pub fn may_access<'f>(&self, inst: Instruction<'f>, pointer: Value<'_>, access: ModRef) -> bool {
        let (mut pending, mut seen) = (vec![inst], FxHashSet::default());
        let touches = |other: Value<'_>| self.may_overlap((other, None), (pointer, None));
        while let Some(inst) = pending.pop() {
            let (module, function) = (inst.function().module(), inst.function());
            let Some(call) = inst.as_call() else {
                let direct =
                    module[function.id()].body().and_then(|body| module.memory_access(body, inst.id()));
                let direct = direct.filter(|direct| direct.kind.intersects(access));
                if inst.inst().effects().contains(Effects::ANY_MEMORY)
                    || inst.op() == Op::VaArg
                    || direct.is_some_and(|direct| touches(Value { function, value: direct.pointer }))
                {
                    return true;
                }
                continue;
            };
            let (scope, live) = call.live();
            let effects = effects_of(call);
            let is_passed = |(position, argument): (usize, Value<'_>)| {
                // The copy of a `byval` argument is made whatever the callee does.
                let copies = access.contains(ModRef::READ) && live.site.contract.parameter(position).copied;
                (copies || effects.at(Location::Argument).intersects(access))
                    && module.pools.is_pointer(module.pools.scalar_type(argument.type_id()))
                    && touches(argument)
            };
            let is_passed = call.arguments().into_iter().enumerate().any(is_passed);
            let is_elsewhere = (effects.at(Location::Other) | effects.at(Location::Errno)).intersects(access);
            if !is_passed && !is_elsewhere {
                continue;
            }
            let copies =
                (0..scope.view.call(live.site).args.len()).any(|at| live.site.contract.parameter(at).copied);
            match call
                .callees()
                .filter(|all| live.site.plain && !copies && all.iter().all(|it| it.is_exact()))
            {
                Some(callees) => {
                    let new = callees.into_iter().filter(|&callee| seen.insert(callee));
                    pending.extend(new.flat_map(Function::live_instructions));
                }
                None if is_promoted(pointer) => {}
                None => return true,
            }
        }
        false
    }
}
