//! What each instruction of a function does to the payloads that are followed.

use attrium_ir::{BlockId, EntityRef, InstId, Op, TypeId, Value};

use super::names::{Names, may_alias, renamed};
use super::{Field, Operation};
use crate::gpu::functions::{Functions, Node};

/// An instruction's effect. A payload is given by its name, or is `None` if it is a constant.
pub(super) enum Step {
    Create {
        fields: [Value; 6],
        shape: u32,
    },
    /// The result is one of these: a copy or a select.
    Choose(Vec<Option<Value>>),
    /// `target` is `source` with one field changed. They are the same name for a pointer.
    Update {
        target: Value,
        source: Option<Value>,
        field: Field,
        value: Value,
        adds: bool,
    },
    Call {
        callee: usize,
        args: Vec<Option<Value>>,
    },
    Return(Option<Value>),
    /// All fields of these are read. A result that is a payload is unknown.
    Read(Vec<Value>),
}

/// One function, as the two analyses see it.
pub(super) struct Flow<'a> {
    functions: &'a Functions<'a>,
    all_names: &'a [Names],
    pub index: usize,
    pub node: &'a Node<'a>,
    pub names: &'a Names,
    steps: Vec<Vec<(InstId, Step)>>,
}

impl<'a> Flow<'a> {
    pub fn new(functions: &'a Functions<'a>, all_names: &'a [Names], index: usize) -> Self {
        let (node, names) = (&functions.nodes[index], &all_names[index]);
        let mut flow = Self { functions, all_names, index, node, names, steps: Vec::new() };
        let steps_in =
            |block| node.body.block_insts(block).filter_map(|inst| Some((inst, flow.step(inst)?))).collect();
        flow.steps = node.body.blocks().map(steps_in).collect();
        flow
    }

    pub fn steps(&self, block: BlockId) -> &[(InstId, Step)] {
        &self.steps[block.index()]
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.functions.module.pools.as_signed(value)
    }

    pub fn is_pointer(&self, name: Value) -> bool {
        let module = self.functions.module;
        module.pools.is_pointer(module.type_of(self.node.body, name))
    }

    /// The arguments that are payloads, with their positions.
    pub fn args(&self) -> impl Iterator<Item = (usize, Value)> {
        (0..self.node.body.arg_types().len())
            .filter_map(|position| Some((position, self.names.of(Value::arg(position as u32))?)))
    }

    /// The phis of `block` that are payloads, each with what it takes from `from`.
    pub fn phis(&self, block: BlockId, from: BlockId) -> impl Iterator<Item = (Value, Option<Value>)> {
        let body = self.node.body;
        body.phis(block).filter_map(move |phi| {
            let name = self.names.of(phi.into())?;
            Some((name, self.names.of(body.incoming(phi).find(|edge| edge.1 == from)?.0)))
        })
    }

    /// Those of `others` through which a change to `name` may be seen.
    pub fn aliases(&self, name: Value, others: impl Iterator<Item = Value>) -> Vec<Value> {
        let is_alias = |&other: &Value| {
            other != name && may_alias(self.functions, self.all_names, self.index, [name, other])
        };
        if self.is_pointer(name) { others.filter(is_alias).collect() } else { Vec::new() }
    }

    fn step(&self, inst: InstId) -> Option<Step> {
        let (module, body, names) = (self.functions.module, self.node.body, self.names);
        if names.members.is_empty() || body[inst].op == Op::Phi {
            return None;
        }
        let (result, operands) = (names.of(inst.into()), body.operands(inst));
        let read: Vec<_> = operands.iter().filter_map(|&operand| names.of(operand)).collect();
        if body[inst].op == Op::Ret {
            return Some(Step::Return(read.first().copied()));
        }
        let is_rename = renamed(module, body, inst).is_some() && !read.is_empty();
        if is_rename || (result.is_none() && read.is_empty()) {
            return None;
        }
        let callee = body.call(inst).and_then(|call| Some((self.functions.callee(&call)?, call.args)));
        Some(match (Operation::of(module, body, inst).and_then(Result::ok), callee) {
            (Some(Operation::Create { fields, shape }), _) if read.is_empty() => {
                Step::Create { fields, shape }
            }
            (Some(Operation::Copy(source)), _) if result.is_some() => Step::Choose(vec![names.of(source)]),
            (Some(Operation::Update { payload, field, value, adds }), _) if names.of(value).is_none() => {
                let source = names.of(payload);
                let is_in_place =
                    body[inst].ty == TypeId::VOID && source.is_some_and(|name| self.is_pointer(name));
                let target = if is_in_place { source } else { result.filter(|&name| !self.is_pointer(name)) };
                target.map_or(Step::Read(read), |target| Step::Update { target, source, field, value, adds })
            }
            (None, Some((callee, args)))
                if args.len() == self.functions.nodes[callee].body.arg_types().len() =>
            {
                Step::Call { callee, args: args.iter().map(|&arg| names.of(arg)).collect() }
            }
            (None, None) if body[inst].op == Op::Select && result.is_some() => {
                Step::Choose(operands[1..].iter().map(|&arm| names.of(arm)).collect())
            }
            _ => Step::Read(read),
        })
    }
}
