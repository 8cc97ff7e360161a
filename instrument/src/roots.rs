//! Finds what a pointer is certainly based on, within one function.

use attrium_ir::{Body, EntityRef, InstId, Module, Op, Through, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    /// No definition has reached it yet.
    Pending,
    /// An argument, an `alloca` or a constant.
    One(Value),
    Unknown,
}

/// The root of each instruction's result.
pub struct Roots(Vec<Root>);

/// For each stack slot that is only loaded, but for one store: the value stored.
/// Unoptimised code keeps its arguments in such slots.
fn spilled_values(body: &Body) -> Vec<Root> {
    let is_slot = |inst: InstId| matches!(body[inst].op, Op::Alloca { .. });
    let mut spilled: Vec<Root> =
        body.insts().map(|inst| if is_slot(inst) { Root::Pending } else { Root::Unknown }).collect();
    for inst in body.insts() {
        let operands = body.operands(inst);
        for (index, slot) in
            operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.as_inst()?)))
        {
            let state = &mut spilled[slot.index()];
            *state = match (body[inst].op, index, *state) {
                (Op::Load(_), _, state) => state,
                (Op::Store(_), 1, Root::Pending) => Root::One(operands[0]),
                _ => Root::Unknown,
            };
        }
    }
    spilled
}

impl Roots {
    pub fn new(body: &Body) -> Self {
        let spilled = spilled_values(body);
        let sources = |inst: InstId| -> Option<Vec<Value>> {
            let operands = body.operands(inst);
            Some(match body[inst].op {
                Op::Gep(_) => vec![operands[0]],
                Op::Select => operands[1..].to_vec(),
                Op::Phi => body.incoming(inst).map(|(value, _)| value).collect(),
                Op::Load(_) => match spilled[operands[0].as_inst()?.index()] {
                    Root::One(value) => vec![value],
                    _ => return None,
                },
                _ => return None,
            })
        };
        let mut roots = Self(vec![Root::Pending; body.inst_count()]);
        let mut users = vec![Vec::new(); body.inst_count()];
        for inst in body.insts() {
            sources(inst)
                .iter()
                .flatten()
                .filter_map(|source| source.as_inst())
                .for_each(|source| users[source.index()].push(inst));
        }
        let mut pending: Vec<InstId> = body.insts().rev().collect();
        while let Some(inst) = pending.pop() {
            let root = match sources(inst) {
                Some(sources) => {
                    sources.into_iter().fold(Root::Pending, |root, source| match (root, roots.get(source)) {
                        (Root::Pending, root) | (root, Root::Pending) => root,
                        (root, other) if root == other => root,
                        _ => Root::Unknown,
                    })
                }
                None if matches!(body[inst].op, Op::Alloca { .. }) => Root::One(inst.into()),
                None => Root::Unknown,
            };
            if std::mem::replace(&mut roots.0[inst.index()], root) != root {
                pending.extend(&users[inst.index()]);
            }
        }
        roots
    }

    fn get(&self, value: Value) -> Root {
        value.as_inst().map_or(Root::One(value), |inst| self.0[inst.index()])
    }

    /// The argument, `alloca` or global that `pointer` is based on, on every path.
    pub fn of(&self, module: &Module, pointer: Value) -> Option<Value> {
        let Root::One(root) = self.get(pointer) else { return None };
        Some(module.pointer_base(None, root, Through::OFFSETS)).filter(|root| root.as_const().is_none())
    }
}
