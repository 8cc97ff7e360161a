//! Which fields may still be read: a backward flow in each function, and summaries between functions.
//!
//! A name's fields are live if they may be read through it, or through a name that is later made from it. So a
//! write through a pointer kills a field for that name alone, and matters if the field is live in any alias.

use std::collections::BTreeMap;

use attrium_engine::Lattice;
use attrium_ir::{BlockId, EntityRef, InstId, Value};

use super::Fields;
use super::steps::{Flow, Step};
use crate::framework::{Analysis, Context, Function};
use crate::gpu::functions::Functions;

/// The names with live fields.
pub(super) type Live = BTreeMap<Value, Fields>;

fn at(summary: &[Fields], position: usize) -> Fields {
    summary.get(position).copied().unwrap_or_default()
}

fn add(live: &mut Live, name: Option<Value>, fields: Fields) {
    if let Some(name) = name.filter(|_| !fields.is_empty()) {
        live.entry(name).or_default().join(&fields);
    }
}

/// What may be read of the payload that `name` stands for, through any name.
pub(super) fn readable(flow: &Flow<'_>, live: &Live, name: Value) -> Fields {
    let names = flow.aliases(name, live.keys().copied()).into_iter().chain([name]);
    names.filter_map(|name| live.get(&name)).fold(Fields::NONE, |all, &fields| all | fields)
}

/// The backward flow through one function.
pub(super) struct Backward<'a, F> {
    pub flow: &'a Flow<'a>,
    pub exit: &'a [Fields],
    /// What is live as a callee starts.
    pub entry_of: F,
}

impl<F: Fn(usize) -> Vec<Fields>> Backward<'_, F> {
    fn step(&self, live: &mut Live, inst: InstId, step: &Step) {
        let flow = self.flow;
        let result = live.remove(&inst.into()).unwrap_or_default();
        match *step {
            Step::Create { .. } => {}
            Step::Choose(ref sources) => sources.iter().for_each(|&source| add(live, source, result)),
            Step::Update { target, source, field, adds, .. } => {
                let after = live.remove(&target).unwrap_or(result);
                add(live, source, if adds { after } else { after.without(field) });
            }
            Step::Call { callee, ref args } => {
                // The callee's entry state includes the fields that are read after the call, less those that the callee
                // overwrites. So it replaces what is live here.
                for name in args.iter().flatten().filter(|&&name| flow.is_pointer(name)) {
                    live.remove(name);
                }
                let entry = (self.entry_of)(callee);
                args.iter().enumerate().for_each(|(position, &arg)| add(live, arg, at(&entry, position)));
            }
            Step::Return(name) => {
                let everything = if flow.node.is_exposed { Fields::ALL } else { Fields::NONE };
                add(live, name, at(self.exit, flow.node.body.arg_types().len()) | everything);
                flow.args().for_each(|(position, arg)| add(live, Some(arg), at(self.exit, position)));
            }
            Step::Read(ref names) => names.iter().for_each(|&name| add(live, Some(name), Fields::ALL)),
        }
    }

    /// Goes back through `block`, shows `visit` what is live after each step, and returns what is live at its start.
    pub fn block(
        &self,
        starts: &[Live],
        block: BlockId,
        mut visit: impl FnMut(InstId, &Step, &Live),
    ) -> Live {
        let mut live = Live::new();
        for &next in self.flow.node.loops.cfg().successors(block) {
            let mut wanted = starts[next.index()].clone();
            let phis: Vec<_> =
                self.flow.phis(next, block).map(|(phi, source)| (source, wanted.remove(&phi))).collect();
            phis.into_iter().for_each(|(source, fields)| add(&mut live, source, fields.unwrap_or_default()));
            wanted.into_iter().for_each(|(name, fields)| add(&mut live, Some(name), fields));
        }
        for (inst, step) in self.flow.steps(block).iter().rev() {
            visit(*inst, step, &live);
            self.step(&mut live, *inst, step);
        }
        live
    }

    /// What is live at the start of each block, after its phis.
    pub fn starts(&self) -> Vec<Live> {
        let mut starts = vec![Live::new(); self.flow.node.body.block_count()];
        let mut changed = !self.flow.names.members.is_empty();
        while std::mem::take(&mut changed) {
            for &block in self.flow.node.loops.order().iter().rev() {
                let live = self.block(&starts, block, |_, _, _| {});
                changed |= attrium_engine::lattice::replace(&mut starts[block.index()], live);
            }
        }
        starts
    }
}

pub(super) struct LiveFields<'a>(pub &'a Functions<'a>, pub &'a [Flow<'a>]);

impl Analysis for LiveFields<'_> {
    /// What is live as a function starts, and as it returns: in each argument, and then in its result.
    type State = (Vec<Fields>, Vec<Fields>);

    const NAME: &'static str = "payload liveness";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Self::State>) -> Self::State {
        let (Self(functions, flows), (_, exit)) = (self, cx.of(function));
        let flow = &flows[functions.index(function)];
        let backward = Backward { flow, exit: &exit, entry_of: |callee| cx.get(functions.node(callee)).0 };
        let starts = backward.starts();
        for &block in flow.node.loops.order() {
            backward.block(&starts, block, |inst, step, live| {
                let Step::Call { callee, args } = step else { return };
                // The result does not exist yet: the callee sees to it that it is up to date.
                let mut before = live.clone();
                let result = before.remove(&inst.into()).unwrap_or_default();
                let kept = |name: &Option<Value>| match *name {
                    Some(name) if flow.is_pointer(name) => readable(flow, &before, name),
                    _ => Fields::NONE,
                };
                cx.raise(
                    functions.node(*callee),
                    &(Vec::new(), args.iter().map(kept).chain([result]).collect()),
                );
            });
        }
        let args = (0..flow.node.body.arg_types().len() as u32).map(Value::arg);
        (args.map(|arg| starts[0].get(&arg).copied().unwrap_or_default()).collect(), exit)
    }
}
