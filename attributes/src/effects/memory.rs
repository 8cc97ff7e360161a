//! `memory(...)`: which kinds of memory a function may read and write.
//!
//! An access counts for what its pointer may be based on. A callee's argument memory is whatever the
//! arguments of that call are based on, so a recursive call with a loaded pointer is not argument memory.
//! An unknown pointer can be based on an argument only if the function has let that argument out. Any one
//! access lies finitely many calls deep, so assuming the facts around a cycle is sound.

use std::sync::OnceLock;

use attrium_engine::Lattice;
use attrium_engine::lattice::replace;
use attrium_ir::attributes::{Location, MemoryEffects, ModRef};
use attrium_ir::effects::Effects;
use attrium_ir::{AttrKind, InstId, TailKind, TypeId, Value};
use attrium_program::Tables;
use attrium_program::contract::{Traits, Uses};
use attrium_program::parameter_attributes;

use super::captures;
use super::objects::{Objects, Origins, ResultFromArguments};
use super::uses::{MAX_ARGUMENTS, walk};
use crate::framework::{Analysis, Context, Function, LiveCall, Reason, Registered, Scope, Stage, Target};
use crate::options::Deduction;

pub(super) const MEMORY: Registered = Registered::new(Deduction::Memory, deduce);

#[derive(Clone, Copy, PartialEq)]
struct MayAccess(MemoryEffects);

impl Lattice for MayAccess {
    fn bottom() -> Self {
        Self(MemoryEffects::NONE)
    }

    fn join(&mut self, other: &Self) -> bool {
        replace(self, Self(self.0 | other.0))
    }

    fn is_top(&self) -> bool {
        self.0 == MemoryEffects::ALL
    }
}

/// How one call's effects become its caller's.
struct Forward {
    callee: usize,
    is_indirect: bool,
    /// The most that the call's contract allows.
    most: MemoryEffects,
    /// The caller's effects if the callee reads and writes its argument memory.
    through_arguments: MemoryEffects,
}

impl Forward {
    /// The effects of the call, if its callee has these.
    fn effects(&self, callee: MemoryEffects) -> MemoryEffects {
        self.most & if self.is_indirect { through_pointer(callee) } else { callee }
    }
}

/// The effects of an indirect call whose callees have these.
///
/// LLVM 22 marks `malloc`, and so its wrappers, as writing only inaccessible memory, although it sets `errno`. Behind a
/// pointer that mistake does no harm, so it must not be passed on.
pub(crate) fn through_pointer(callees: MemoryEffects) -> MemoryEffects {
    callees | MemoryEffects::only(Location::Errno, callees.at(Location::Inaccessible) & ModRef::WRITE)
}

/// The effects of a body, apart from the calls whose effects are being deduced.
#[derive(Default)]
struct Outline {
    own: MemoryEffects,
    forwards: Vec<Forward>,
    arguments_leak: bool,
}

fn outside(access: ModRef) -> MemoryEffects {
    MemoryEffects::only(Location::Other, access) | MemoryEffects::only(Location::Errno, access)
}

fn is_variadic(scope: Scope<'_>) -> bool {
    scope.stage.program.module.signature(scope.function.id).is_some_and(|signature| signature.variadic)
}

fn holds_pointers(scope: Scope<'_>, ty: TypeId) -> bool {
    let pools = &scope.stage.program.module.pools;
    pools.is_pointer(pools.scalar_type(ty))
}

/// Whether a pointer of unknown origin may be based on an argument.
fn arguments_leak(scope: Scope<'_>) -> bool {
    let is_known = |(uses, &ty): (&Uses, &TypeId)| uses.leaks() && holds_pointers(scope, ty);
    // A copy that ends with the call is no capture, so `captures(none)` does not rule one out.
    let leaks = |(position, &ty): (usize, &TypeId)| {
        if !scope.stage.program.module.pools.is_pointer(ty) || position >= MAX_ARGUMENTS {
            return holds_pointers(scope, ty);
        }
        let (argument, mut leaks) = (Value::arg(position as u32), false);
        let callee_uses = |call: LiveCall<'_>, at| scope.call_uses(call, at);
        walk(scope, argument, callee_uses, |_, _, uses| {
            leaks = uses.leaks();
            !leaks
        });
        leaks
    };
    scope.stage.uses[scope.node].iter().zip(scope.view.body.arg_types()).any(is_known)
        || is_variadic(scope)
        || scope.view.body.arg_types().iter().enumerate().any(leaks)
}

/// What is kept of a body between updates.
#[derive(Default)]
struct Examined {
    arguments_leak: OnceLock<bool>,
    outline: OnceLock<Outline>,
}

impl Examined {
    fn effects(&self, scope: Scope<'_>, of_callee: impl Fn(usize) -> MemoryEffects) -> MemoryEffects {
        let leak = *self.arguments_leak.get_or_init(|| arguments_leak(scope));
        // Most large bodies have a call that may do all that they can, and need no closer look.
        let elsewhere = MemoryEffects::ALL.with(Location::Argument, ModRef::empty());
        let does_all = |call: LiveCall<'_>| {
            call.site.contract.memory & elsewhere == elsewhere
                && call.summary.is_none_or(|callee| of_callee(callee) & elsewhere == elsewhere)
        };
        let has_pointers = || scope.view.body.arg_types().iter().any(|&ty| holds_pointers(scope, ty));
        if scope.may(Effects::ANY_MEMORY) {
            return MemoryEffects::ALL;
        } else if (leak || !has_pointers()) && scope.calls().any(does_all) {
            return if leak { MemoryEffects::ALL } else { elsewhere };
        }
        let outline = self.outline.get_or_init(|| Outline::new(scope, leak));
        outline.forwards.iter().fold(outline.own, |all, call| {
            all | outline.forward(call.effects(of_callee(call.callee)), call.through_arguments)
        })
    }
}

impl Outline {
    fn new(scope: Scope<'_>, arguments_leak: bool) -> Self {
        let (view, module) = (scope.view, scope.stage.program.module);
        let (mut outline, objects) = (Self { arguments_leak, ..Self::default() }, Objects::new(scope));
        for position in 0..view.body.arg_types().len() {
            let set = parameter_attributes(module, scope.function.id, position);
            if set.has(AttrKind::InAlloca) || set.has(AttrKind::Preallocated) {
                outline.own |= MemoryEffects::only(Location::Argument, ModRef::all());
            }
        }
        for inst in scope.reach.blocks(view).flat_map(|block| scope.reach.insts_of(view, block)) {
            outline.add(scope, &objects, inst);
        }
        outline
    }

    #[inline]
    fn add(&mut self, scope: Scope<'_>, objects: &Objects<'_>, inst: InstId) {
        let (view, module) = (scope.view, scope.stage.program.module);
        if let Some(access) = module.memory_access(&view.body, inst) {
            self.own |= self.access(objects.of(access.pointer), access.kind);
            if access.volatile {
                self.own |= MemoryEffects::only(Location::Inaccessible, access.kind);
            }
        }
        let Some(call) = scope.call_at(inst) else { return };
        let mut through_arguments = MemoryEffects::NONE;
        for (position, &value) in view.call(call.site).args.iter().enumerate() {
            let ty = module.type_of(&view.body, value);
            if module.pools.is_pointer(module.pools.scalar_type(ty)) {
                let origins = if module.pools.is_pointer(ty) { objects.of(value) } else { Origins::UNKNOWN };
                let effects = self.access(origins, scope.call_uses(call, position).access);
                // The copy is made whatever the callee does.
                let copied = call.site.contract.parameter(position).copied;
                *(if copied { &mut self.own } else { &mut through_arguments }) |= effects;
            }
        }
        // Such a call passes on the variadic arguments, without naming them.
        if is_variadic(scope) && view.call(call.site).info.tail == TailKind::MustTail {
            through_arguments |= self.access(Origins::UNKNOWN, ModRef::all());
        }
        let most = call.site.contract.memory;
        match call.summary {
            Some(callee) => self.forwards.push(Forward {
                callee,
                is_indirect: call.site.callee.is_none(),
                most,
                through_arguments,
            }),
            None => self.own |= self.forward(most, through_arguments),
        }
    }

    fn access(&self, origins: Origins, access: ModRef) -> MemoryEffects {
        let mut effects = MemoryEffects::NONE;
        if origins.contains(Origins::ARGUMENT) || (self.arguments_leak && origins.contains(Origins::UNKNOWN))
        {
            effects |= MemoryEffects::only(Location::Argument, access);
        }
        if origins.intersects(Origins::OBJECT | Origins::UNKNOWN) {
            effects |= outside(access);
        }
        effects
    }

    fn forward(&self, callee: MemoryEffects, through_arguments: MemoryEffects) -> MemoryEffects {
        callee.with(Location::Argument, ModRef::empty())
            | self.access(Origins::UNKNOWN, callee.at(Location::Other)).with(Location::Errno, ModRef::empty())
            | (through_arguments & MemoryEffects::everywhere(callee.at(Location::Argument)))
    }
}

/// The analysis, with what it keeps of each body between updates.
struct Memory(Vec<Examined>);

impl Analysis for Memory {
    type State = MayAccess;

    const NAME: &str = "memory";
    const READS: Tables = Tables::CODE.union(Tables::USERS).union(Tables::BLOCKS);

    fn update(&self, function: Function<'_>, cx: &Context<'_, MayAccess>) -> MayAccess {
        let known = function.stage.memory[function.node];
        MayAccess(match function.exact_scope().filter(|_| known != MemoryEffects::NONE) {
            Some(scope) => known & self.0[function.node].effects(scope, |callee| cx.get(callee).0),
            None => known,
        })
    }

    fn at_target(&self, target: Target<'_>, MayAccess(effects): MayAccess) -> MayAccess {
        MayAccess(if target.fits { effects } else { effects | outside(effects.at(Location::Argument)) })
    }
}

fn deduce(stage: &mut Stage<'_>) {
    stage.deduce(&ResultFromArguments, Traits::RESULT_FROM_ARGUMENTS);
    let analysis = Memory(stage.program.functions.iter().map(|_| Examined::default()).collect());
    stage.memory = stage.solve(&analysis).into_iter().map(|effects| effects.0).collect();
    captures::narrow(stage);
}

/// Why a function may do more than `bound` allows: the rule again, one instruction at a time. A callee comes with the
/// most that it could do without being to blame.
pub(crate) fn reasons(scope: Scope<'_>, bound: MemoryEffects) -> Vec<Reason<(usize, MemoryEffects)>> {
    let (stage, objects, mut reasons) = (scope.stage, Objects::new(scope), Vec::new());
    let beyond = |effects: MemoryEffects| {
        MemoryEffects::from_int((effects & stage.memory[scope.node]).to_int() & !bound.to_int())
    };
    let mut outline = Outline { arguments_leak: arguments_leak(scope), ..Outline::default() };
    for inst in scope.reach.blocks(scope.view).flat_map(|block| scope.reach.insts_of(scope.view, block)) {
        let orders_all = scope.view.body[inst].effects().contains(Effects::ANY_MEMORY);
        outline.own = if orders_all { MemoryEffects::ALL } else { MemoryEffects::NONE };
        outline.add(scope, &objects, inst);
        let (excess, call) = (beyond(outline.own), scope.call_at(inst));
        let is_through_argument = excess.with(Location::Argument, ModRef::empty()) == MemoryEffects::NONE;
        let text = match (excess.anywhere().contains(ModRef::WRITE), is_through_argument) {
            _ if orders_all => "orders all memory accesses",
            (true, true) => "writes through an argument",
            (false, true) => "reads through an argument",
            (true, false) => "writes memory that is not its own",
            (false, false) => "reads memory that is not its own",
        };
        if excess != MemoryEffects::NONE {
            let blind = call.filter(|call| call.summary.is_none() && call.site.intrinsic.is_none());
            let step = blind.map(|call| stage.blind_call(scope, call));
            reasons.push(Reason::cause(step.unwrap_or_else(|| stage.step(scope.node, Some(inst), text))));
        }
        let Some((call, forward)) = call.zip(outline.forwards.pop()) else { continue };
        let added = |atom| outline.forward(forward.effects(atom), forward.through_arguments);
        let atoms =
            (0..MemoryEffects::ALL.to_int().count_ones()).map(|bit| MemoryEffects::from_int(1 << bit));
        let harmless = atoms.filter(|&atom| beyond(added(atom)) == MemoryEffects::NONE);
        let next = (forward.callee, harmless.fold(MemoryEffects::NONE, |all, atom| all | atom));
        reasons.push(Reason::link(stage.call_step(scope, call, forward.callee), next));
    }
    reasons
}
