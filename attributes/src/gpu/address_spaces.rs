//! Where each generic pointer comes from: which address spaces, and which arguments of its function.
//!
//! Leaving the arguments as unknowns lets one pass over a body serve every caller: a call's result is known from its
//! arguments. A pointer is returned through finitely many calls, so starting from "nowhere" is sound around a cycle.

use attrium_engine::Lattice;
use attrium_ir::cfg::Adjacency;
use attrium_ir::{
    Body, CallId, CastOp, ConstantKind, EntityRef, Flags, GlobalId, InstId, Module, Op, SecondaryMap,
    TailKind, Through, TypeId, Value, ValueKind,
};
use attrium_program::parameter_attributes;
use rayon::prelude::*;

use super::target::GLOBAL;
pub use super::target::Target;
use crate::framework::{Analysis, Context, Function, Stage};

/// The places that a pointer may come from. With none, it is poison or never computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// A bit for each address space, [`NULL`] and [`UNKNOWN`].
    spaces: u8,
    /// A bit for each of the first 64 arguments.
    arguments: u64,
}

const NULL: u8 = 1 << 6;
const UNKNOWN: u8 = 1 << 7;

/// For each parameter, the address space that it is narrowed to.
pub type Spaces = Vec<Option<u32>>;

impl Origin {
    const ANY: Self = Self { spaces: UNKNOWN, arguments: 0 };

    fn space(target: Target, space: u32) -> Self {
        if target.is_specific(space) { Self { spaces: 1 << space, arguments: 0 } } else { Self::ANY }
    }

    fn positions(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.arguments), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }

    /// The one address space that it lies in, when the function is called with these.
    pub fn within(self, arguments: &Spaces) -> Option<u32> {
        let passed = self.positions().map(|position| arguments[position].map_or(UNKNOWN, |space| 1 << space));
        match passed.fold(self.spaces, |all, spaces| all | spaces) {
            // Only global memory has the same null as generic pointers do.
            spaces if spaces == NULL | 1 << GLOBAL => Some(GLOBAL),
            spaces => (spaces.is_power_of_two() && spaces < NULL).then(|| spaces.trailing_zeros()),
        }
    }

    /// Whether it may be a part of one comparison or phi with a pointer into `space`.
    pub fn fits(self, arguments: &Spaces, space: u32) -> bool {
        Self { spaces: self.spaces | 1 << space, ..self }.within(arguments) == Some(space)
    }
}

impl Lattice for Origin {
    fn bottom() -> Self {
        Self::default()
    }

    fn join(&mut self, other: &Self) -> bool {
        let joined = Self { spaces: self.spaces | other.spaces, arguments: self.arguments | other.arguments };
        attrium_engine::lattice::replace(self, joined)
    }
}

struct Results(Target);

impl Analysis for Results {
    type State = Origin;

    const NAME: &'static str = "address spaces";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Origin>) -> Origin {
        let module = function.module();
        match module.signature(function.id()).and_then(|it| module.pools.address_space(it.ret)) {
            Some(space) if space == self.0.generic => {
                Origins::new(function, self.0, |node| cx.get(node)).result
            }
            _ => Origin::ANY,
        }
    }
}

/// The origins in each body.
pub(crate) fn solve(stage: &Stage<'_>, target: Target) -> SecondaryMap<GlobalId, Origins> {
    let (results, functions) = (stage.solve(&Results(target)), &stage.program.functions);
    let of_node = |node: usize| {
        (functions[node].id, Origins::new(stage.function(node), target, |callee| results[callee]))
    };
    (0..functions.len()).into_par_iter().map(of_node).collect::<Vec<(GlobalId, _)>>().into_iter().collect()
}

/// The origins of the generic pointers in one body.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// For each instruction, then each argument, then the contents of each instruction that is a stack slot.
    nodes: Vec<Origin>,
    inst_count: usize,
    /// That of what it returns.
    pub result: Origin,
}

/// Whether `pointer` is a variable that does not end up in the address space of its type: one of SPIR-V's built-ins,
/// or a global in private memory.
fn is_displaced(module: &Module, target: Target, pointer: Value) -> bool {
    pointer.as_global().is_some_and(|id| {
        module.name(id).starts_with(b"__spirv_BuiltIn")
            || module.pools.address_space(module[id].ty) == Some(target.private)
    })
}

fn of_constant(module: &Module, target: Target, value: Value) -> Origin {
    match module.pools.constant_kind(module.pointer_base(None, value, Through::OFFSETS)) {
        Some(ConstantKind::Undef | ConstantKind::Poison) => Origin::default(),
        Some(ConstantKind::Zero) => Origin { spaces: NULL, arguments: 0 },
        Some(ConstantKind::Expr(expr)) if is_displaced(module, target, expr.operands[0]) => Origin::ANY,
        Some(ConstantKind::Expr(expr)) if expr.op == Op::Cast(CastOp::AddrSpaceCast) => {
            let space = module.constant_type(expr.operands[0]).and_then(|ty| module.pools.address_space(ty));
            space.map_or(Origin::ANY, |space| Origin::space(target, space))
        }
        _ => Origin::ANY,
    }
}

/// The stack slot that `pointer` is, perhaps through a cast.
fn slot_at(body: &Body, pointer: Value) -> Option<InstId> {
    let mut inst = pointer.as_inst()?;
    if body[inst].op == Op::Cast(CastOp::AddrSpaceCast) {
        inst = body.operands(inst)[0].as_inst()?;
    }
    matches!(body[inst].op, Op::Alloca { .. }).then_some(inst)
}

/// Which instructions are stack slots with another use than to load and store one generic pointer.
fn open_slots(module: &Module, body: &Body, generic: TypeId) -> Vec<bool> {
    let mut is_open = vec![false; body.inst_count()];
    for inst in body.insts() {
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            let Some(slot) = slot_at(body, operand) else { continue };
            let is_plain = !body[inst].flags.contains(Flags::VOLATILE);
            let is_understood = match body[inst].op {
                Op::Load(_) => body[inst].ty == generic && is_plain,
                Op::Store(_) => index == 1 && module.type_of(body, body.operands(inst)[0]) == generic,
                Op::Cast(CastOp::AddrSpaceCast) => operand == slot.into(),
                Op::Call(_) => body.operands(inst)[0]
                    .as_global()
                    .is_some_and(|id| module.name(id).starts_with(b"llvm.lifetime.")),
                _ => false,
            };
            is_open[slot.index()] |= !is_understood;
        }
    }
    is_open
}

/// Whether an instruction's result is one of its pointer operands, perhaps moved.
pub fn derives(op: Op) -> bool {
    matches!(op, Op::Gep(_) | Op::Phi | Op::Select | Op::Cast(CastOp::BitCast))
}

impl Origins {
    /// `result_of` gives the origin of what a node of the call graph returns.
    fn new(handle: Function<'_>, target: Target, result_of: impl Fn(usize) -> Origin) -> Self {
        let (module, id) = (handle.module(), handle.id());
        let named = |call: CallId| {
            let call = handle.call(call).live().1;
            call.summary.filter(|_| call.site.fits)
        };
        let Some((function, body)) = module[id].function().zip(module[id].body()) else {
            return Self { result: Origin::ANY, ..Self::default() };
        };
        let generic = module.pools.ptr_type(target.generic);
        let (inst_count, first_slot) = (body.inst_count(), body.inst_count() + body.arg_types().len());
        let result = first_slot + inst_count;
        let mut origins =
            Self { nodes: vec![Origin::default(); result + 1], inst_count, result: Origin::ANY };
        for position in (0..body.arg_types().len()).filter(|&position| body.arg_types()[position] == generic)
        {
            origins.nodes[inst_count + position] = match function.calling_conv.is_entry_point() {
                _ if parameter_attributes(module, id, position).is_special() => Origin::ANY,
                true if target.has_global_arguments => Origin::space(target, GLOBAL),
                false if position < 64 => Origin { spaces: 0, arguments: 1 << position },
                _ => Origin::ANY,
            };
        }

        let is_open = open_slots(module, body, generic);
        let contents = |pointer| {
            slot_at(body, pointer).filter(|slot| !is_open[slot.index()]).map(|slot| first_slot + slot.index())
        };
        let mut edges: Vec<(u32, usize)> = Vec::new();
        for inst in body.insts() {
            let operands = body.operands(inst);
            let (mut to, mut own, mut sources) = (inst.index(), Origin::default(), Vec::new());
            match (body[inst].op, body.call(inst)) {
                (Op::Store(_), _) => {
                    let Some(slot) = contents(operands[1]) else { continue };
                    (to, sources) = (slot, vec![operands[0]]);
                }
                (Op::Ret, _) => (to, sources) = (result, operands.to_vec()),
                _ if body[inst].ty != generic => continue,
                (Op::Cast(_), _) if is_displaced(module, target, operands[0]) => own = Origin::ANY,
                // No cast could be put after it.
                (Op::Phi, _)
                    if matches!(body[body.terminator(body.block_of(inst))].op, Op::CatchSwitch { .. }) =>
                {
                    own = Origin::ANY
                }
                (op, _)
                    if derives(op)
                        && (op != Op::Cast(CastOp::BitCast)
                            || module.type_of(body, operands[0]) == generic) =>
                {
                    sources = operands.to_vec()
                }
                (Op::Cast(CastOp::AddrSpaceCast), _) => {
                    let space = module.pools.address_space(module.type_of(body, operands[0]));
                    own = space.map_or(Origin::ANY, |space| Origin::space(target, space));
                }
                (Op::Alloca { .. }, _) if body[inst].flags.is_empty() => {
                    own = Origin::space(target, target.private)
                }
                (Op::Load(_), _) => match contents(operands[0]) {
                    Some(slot) => edges.push((slot as u32, to)),
                    None => own = Origin::ANY,
                },
                (Op::Call(_), Some(call)) => {
                    // No cast could be put after a `musttail` call.
                    let callee = named(call.id).filter(|_| call.info.tail != TailKind::MustTail);
                    let returned = callee.map_or(Origin::ANY, &result_of);
                    own.spaces = returned.spaces;
                    sources.extend(returned.positions().map(|position| call.args[position]));
                }
                _ => own = Origin::ANY,
            }
            for source in sources.into_iter().filter(|&source| module.type_of(body, source) == generic) {
                match origins.node(source) {
                    Some(node) => edges.push((node as u32, to)),
                    None => _ = own.join(&of_constant(module, target, source)),
                }
            }
            origins.nodes[to].join(&own);
        }
        origins.spread(&Adjacency::new(result + 1, &edges));
        if handle.is_exact() {
            origins.result = origins.nodes[result];
        }
        origins.nodes.truncate(first_slot);
        origins
    }

    fn spread(&mut self, users: &Adjacency<usize>) {
        let mut pending: Vec<usize> = (0..self.nodes.len()).rev().collect();
        while let Some(node) = pending.pop() {
            for &user in users.get(node) {
                let origin = self.nodes[node];
                pending.extend(self.nodes[user].join(&origin).then_some(user));
            }
        }
    }

    fn node(&self, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(inst.index()),
            ValueKind::Arg(position) => Some(self.inst_count + position as usize),
            _ => None,
        }
    }

    /// The origin of an operand that is a generic pointer.
    pub fn of(&self, module: &Module, target: Target, value: Value) -> Origin {
        self.node(value).map_or_else(|| of_constant(module, target, value), |node| self.nodes[node])
    }
}
