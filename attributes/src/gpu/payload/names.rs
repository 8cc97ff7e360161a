//! Which values name payloads, and which of the pointers among them may name the same one.
//!
//! Values that phis, selects, calls and returns connect form a web. A web holds payloads if a payload operation
//! touches it. A web of pointers escapes if anything else does, and then nothing is known of it.

use attrium_ir::{Body, InstId, Module, Op, Through, TypeId, Value};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Address, Operation};
use crate::gpu::functions::Functions;

/// After this many pairs, the search for an alias gives up and says that there may be one.
const MAX_PAIRS: usize = 512;

/// The value that `inst` merely renames.
pub(super) fn renamed(module: &Module, body: &Body, inst: InstId) -> Option<Value> {
    if body[inst].op == Op::Freeze {
        return Some(body.operands(inst)[0]);
    }
    let source = module.pointer_source(Some(body), inst.into(), Through::CASTS | Through::ZERO_OFFSETS);
    source.filter(|_| module.pools.is_pointer(body[inst].ty))
}

/// The payloads of one function.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    /// For each value of a web that is followed: the value that it renames, or itself, and its web.
    pub members: FxHashMap<Value, (Value, u32)>,
    /// The pointers to payloads that escape, in order.
    pub escaped: Vec<Value>,
}

impl Names {
    /// The name that stands for `value`, if it is a payload that is followed.
    pub fn of(&self, value: Value) -> Option<Value> {
        self.members.get(&value).map(|member| member.0)
    }
}

/// Numbers the result, the arguments and the instructions of all functions.
struct Webs<'a> {
    functions: &'a Functions<'a>,
    starts: Vec<u32>,
    sets: UnionFind<u32>,
    seeds: Vec<u32>,
    escapes: Vec<u32>,
}

impl Webs<'_> {
    fn slot(&self, function: usize, value: Value) -> Option<u32> {
        let args = self.functions.nodes[function].body.arg_types().len() as u32;
        let offset = value.as_arg().or_else(|| Some(args + value.as_inst()?.as_u32()))?;
        Some(self.starts[function] + 1 + offset)
    }

    fn connect(&mut self, slot: Option<u32>, function: usize, value: Value) {
        match (slot, self.slot(function, value)) {
            (Some(slot), Some(other)) => _ = self.sets.union(slot, other),
            // An undefined or null pointer names nothing, but the address of a global names memory.
            (Some(slot), None) => {
                let kind = self.functions.module.pools.constant_kind(value);
                self.escapes.extend(kind.is_none_or(|kind| !kind.operands().is_empty()).then_some(slot));
            }
            (None, _) => {}
        }
    }

    fn visit(&mut self, function: usize, inst: InstId) {
        let (module, body) = (self.functions.module, self.functions.nodes[function].body);
        let (this, operands) = (self.slot(function, inst.into()), body.operands(inst));
        if let Some(Ok(operation)) = Operation::of(module, body, inst) {
            let (source, makes) = match operation {
                Operation::Create { .. } => (None, true),
                Operation::Copy(source) => (Some(source), true),
                Operation::Update { payload, .. } => (Some(payload), true),
                Operation::Access(access) => match access.address {
                    Address::Payload(payload, _) => (Some(payload), false),
                    Address::Fields(_) | Address::Vector(..) => (None, false),
                },
            };
            self.seeds.extend(source.and_then(|source| self.slot(function, source)));
            self.seeds.extend(this.filter(|_| makes && body[inst].ty != TypeId::VOID));
        } else if let Some(source) = renamed(module, body, inst) {
            self.connect(this, function, source);
        } else if let Some((call, callee)) =
            body.call(inst).and_then(|call| Some((call, self.functions.callee(&call)?)))
        {
            self.connect(Some(self.starts[callee]), function, inst.into());
            let fixed = self.functions.nodes[callee].body.arg_types().len();
            for (position, &arg) in call.args.iter().enumerate() {
                match position < fixed {
                    true => self.connect(self.slot(callee, Value::arg(position as u32)), function, arg),
                    false => self.escapes.extend(self.slot(function, arg)),
                }
            }
        } else {
            match body[inst].op {
                Op::Phi => body.incoming(inst).for_each(|(value, _)| self.connect(this, function, value)),
                Op::Select => operands[1..].iter().for_each(|&value| self.connect(this, function, value)),
                Op::Ret => operands
                    .iter()
                    .for_each(|&value| self.connect(Some(self.starts[function]), function, value)),
                _ => {
                    let touched: Vec<_> =
                        operands.iter().filter_map(|&value| self.slot(function, value)).collect();
                    self.escapes.extend(touched.into_iter().chain(this));
                }
            }
        }
    }
}

/// The names in each function.
pub(super) fn find(functions: &Functions<'_>) -> Vec<Names> {
    let mut starts = vec![0];
    for node in &functions.nodes {
        starts.push(
            starts[starts.len() - 1] + (1 + node.body.arg_types().len() + node.body.inst_count()) as u32,
        );
    }
    let sets = UnionFind::new(starts[functions.nodes.len()] as usize);
    let mut webs = Webs { functions, starts, sets, seeds: Vec::new(), escapes: Vec::new() };
    let reached = |function: usize| {
        let node = &functions.nodes[function];
        node.loops.order().iter().flat_map(|&block| node.body.block_insts(block))
    };
    for (function, node) in functions.nodes.iter().enumerate() {
        reached(function).for_each(|inst| webs.visit(function, inst));
        if node.is_exposed {
            let start = webs.starts[function];
            webs.escapes.extend(start..=start + node.body.arg_types().len() as u32);
        }
    }

    let roots = |slots: &[u32]| slots.iter().map(|&slot| webs.sets.find(slot)).collect::<FxHashSet<_>>();
    let (payloads, escaped) = (roots(&webs.seeds), roots(&webs.escapes));
    let names_in = |function: usize| {
        let (module, body) = (functions.module, functions.nodes[function].body);
        let mut names = Names::default();
        for value in
            (0..body.arg_types().len() as u32).map(Value::arg).chain(reached(function).map(Value::from))
        {
            let web = webs.slot(function, value).map(|slot| webs.sets.find(slot));
            let Some(web) = web.filter(|web| payloads.contains(web)) else { continue };
            if escaped.contains(&web) && module.pools.is_pointer(module.type_of(body, value)) {
                names.escaped.push(value);
            } else {
                let source = value.as_inst().and_then(|inst| names.of(renamed(module, body, inst)?));
                names.members.insert(value, (source.unwrap_or(value), web));
            }
        }
        names
    };
    (0..functions.nodes.len()).map(names_in).collect()
}

/// Whether two names that are both defined at some point of `function` may point to the same payload there.
///
/// The later of the two is traced to what it was made from, until it meets the other or is new.
pub(super) fn may_alias(
    functions: &Functions<'_>,
    names: &[Names],
    function: usize,
    pair: [Value; 2],
) -> bool {
    let (mut pending, mut seen) = (vec![(function, pair)], FxHashSet::default());
    while let Some((function, pair)) = pending.pop() {
        let [Some(&(a, web)), Some(&(b, other_web))] = pair.map(|value| names[function].members.get(&value))
        else {
            continue;
        };
        if a == b || seen.len() == MAX_PAIRS {
            return true;
        }
        if web != other_web || !seen.insert((function, a, b)) {
            continue;
        }
        let node = &functions.nodes[function];
        let body = node.body;
        let time =
            |value: Value| value.as_inst().map(|inst| (node.loops.position(body.block_of(inst)), inst));
        let (early, late) = if time(a) < time(b) { (a, b) } else { (b, a) };
        let Some(inst) = late.as_inst() else {
            for &(caller, call) in &node.callers {
                let passed = functions.nodes[caller].body.operands(call);
                pending.push((caller, [a, b].map(|arg| passed[1 + arg.as_arg().unwrap_or(0) as usize])));
            }
            continue;
        };
        if body[inst].op == Op::Phi {
            let beside = early.as_inst().filter(|&other| body.block_of(other) == body.block_of(inst));
            for (value, from) in body.incoming(inst) {
                let other = beside.and_then(|phi| body.incoming(phi).find(|edge| edge.1 == from));
                pending.push((function, [value, other.map_or(early, |edge| edge.0)]));
            }
        } else if !matches!(
            Operation::of(functions.module, body, inst),
            Some(Ok(Operation::Create { .. } | Operation::Copy(_)))
        ) {
            pending.extend(body.operands(inst).iter().map(|&operand| (function, [operand, early])));
        }
    }
    false
}
