//! Finds the structs, attribute groups and metadata nodes that a module uses, in the order that LLVM does.
//!
//! Runs of globals are looked through in parallel, each listing what it mentions. Only following those
//! lists, in order, is serial.

use std::hash::{BuildHasher, Hash};

use attrium_ir::metadata::{MdChunk, MdRefKind, NodeKind};
use attrium_ir::{
    AttrListId, AttrSetId, Body, ConstantKind, EntityRef, Global, GlobalId, GlobalKind, MdId, MdOperand,
    MdRef, Metadata, Module, Op, Symbol, Type, TypeId, Value,
};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// About how many instructions one task looks through.
const RUN_LINES: usize = 16 << 10;
const UNNUMBERED: u32 = u32::MAX;

pub struct Survey {
    /// The identified structs.
    pub structs: Vec<TypeId>,
    /// The numbers of those that have no name.
    pub type_numbers: FxHashMap<TypeId, u32>,
    pub groups: Vec<AttrSetId>,
    pub group_numbers: FxHashMap<AttrSetId, u32>,
    /// The node that has each number.
    pub nodes: Vec<MdId>,
    /// The number of each node. Equal nodes share one; a `DIExpression`, which is printed in place, has none.
    node_numbers: Vec<u32>,
}

/// Items in the order that they were first seen.
struct OrderedSet<T> {
    list: Vec<T>,
    seen: FxHashSet<T>,
}

impl<T> Default for OrderedSet<T> {
    fn default() -> Self {
        Self { list: Vec::new(), seen: FxHashSet::default() }
    }
}

impl<T: Copy + Eq + Hash> OrderedSet<T> {
    #[inline]
    fn add(&mut self, item: T) {
        if self.seen.insert(item) {
            self.list.push(item);
        }
    }
}

/// What a run of globals mentions.
struct Mentions<'m> {
    module: &'m Module,
    types: OrderedSet<TypeId>,
    call_groups: OrderedSet<AttrSetId>,
    nodes: Vec<MdId>,
    seen_constants: FxHashSet<Value>,
    seen_lists: FxHashSet<AttrListId>,
}

impl<'m> Mentions<'m> {
    fn of(module: &'m Module, globals: &[GlobalId]) -> Self {
        let (types, call_groups, nodes, seen_constants, seen_lists) = Default::default();
        let mut mentions = Self { module, types, call_groups, nodes, seen_constants, seen_lists };
        globals.iter().for_each(|&id| mentions.global(&module[id]));
        mentions
    }

    #[inline]
    fn ty(&mut self, ty: TypeId) {
        // The types that every module has come first, and hold no struct.
        if ty > TypeId::DOUBLE {
            self.types.add(ty);
        }
    }

    #[inline]
    fn value(&mut self, value: Value) {
        if let Some(id) = value.as_const()
            && !matches!(self.module.pools.constant(id).kind, ConstantKind::Int(_))
            && self.seen_constants.insert(value)
        {
            let constant = self.module.pools.constant(id);
            self.ty(constant.ty);
            if let ConstantKind::Expr(expression) = constant.kind
                && let Op::Gep(source) = expression.op
            {
                self.ty(source);
            }
            constant.kind.operands().iter().for_each(|&operand| self.value(operand));
        }
    }

    fn attributes(&mut self, id: AttrListId) {
        if self.seen_lists.insert(id) {
            let pools = &self.module.pools;
            let list = pools.attr_list(id);
            for &set in [list.function, list.ret].iter().chain(&list.params) {
                for attribute in pools.attr_set(set).as_slice() {
                    if let Some(ty) = attribute.ty() {
                        self.ty(ty);
                    }
                }
            }
        }
    }

    #[inline]
    fn reference(&mut self, reference: MdRef) {
        match reference.kind() {
            MdRefKind::Node(id) if self.nodes.last() != Some(&id) => self.nodes.push(id),
            MdRefKind::Constant(value) => self.value(value),
            _ => {}
        }
    }

    fn metadata_operand(&mut self, operand: &MdOperand) {
        match operand {
            MdOperand::Ref(reference) => self.reference(*reference),
            MdOperand::Value(value) => self.value(*value),
            MdOperand::List(values) => values.iter().for_each(|&value| self.value(value)),
        }
    }

    fn global(&mut self, global: &Global) {
        self.ty(global.value_type);
        let Some(function) = global.function() else {
            return global.operands().for_each(|operand| self.value(operand));
        };
        self.attributes(function.attributes);
        [function.personality, function.prefix, function.prologue]
            .into_iter()
            .flatten()
            .for_each(|v| self.value(v));
        self.nodes.extend(super::metadata::in_order(&global.attachments).map(|attachment| attachment.node));
        if let Some(body) = &function.body {
            self.body(body);
        }
    }

    fn body(&mut self, body: &Body) {
        let mut records = body.all_debug_records().iter().peekable();
        let mut attachments = body.all_attachments().iter().peekable();
        for inst in body.insts() {
            while let Some(record) = records.next_if(|record| record.before == inst) {
                self.metadata_operand(&record.value);
                self.reference(record.variable);
                self.reference(record.expression);
                if let Some((id, address, expression)) = record.assignment.as_deref() {
                    self.reference(*id);
                    self.metadata_operand(address);
                    self.reference(*expression);
                }
                self.reference(record.location);
            }
            self.ty(body[inst].ty);
            for &operand in body.operands(inst) {
                match operand.as_metadata() {
                    Some(id) => self.metadata_operand(body.md_operand(id)),
                    None => self.value(operand),
                }
            }
            if let Op::Gep(ty) | Op::Alloca { allocated: ty, .. } = body[inst].op {
                self.ty(ty);
            } else if let Some(call) = body.call(inst) {
                self.attributes(call.info.attributes);
                self.call_groups.add(self.module.pools.attr_list(call.info.attributes).function);
            }
            self.reference(body.location(inst));
            while let Some((_, attachment)) = attachments.next_if(|entry| entry.0 == inst) {
                self.reference(attachment.node.into());
            }
        }
    }
}

impl Survey {
    pub fn in_parallel(module: &Module, order: &[GlobalId]) -> Self {
        let runs = super::runs(module, order, RUN_LINES).into_par_iter().with_max_len(1);
        let (representatives, mentions) = rayon::join(
            || may_have_equal_nodes(&module.metadata).then(|| module.metadata.representatives()),
            || runs.map(|run| Mentions::of(module, &order[run])).collect::<Vec<_>>(),
        );
        Self::of(module, order, &mentions, representatives.as_deref())
    }

    pub fn on_this_thread(module: &Module, order: &[GlobalId]) -> Self {
        Self::of(module, order, &[Mentions::of(module, order)], Some(&module.metadata.representatives()))
    }

    fn of(
        module: &Module,
        order: &[GlobalId],
        mentions: &[Mentions<'_>],
        representatives: Option<&[MdId]>,
    ) -> Self {
        let mut groups = OrderedSet::default();
        groups.seen.insert(AttrSetId::EMPTY);
        for &id in order {
            match &module[id].kind {
                GlobalKind::Variable(variable) => groups.add(variable.attributes),
                GlobalKind::Function(function) => {
                    groups.add(module.pools.attr_list(function.attributes).function)
                }
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
            }
        }
        mentions.iter().flat_map(|run| &run.call_groups.list).for_each(|&set| groups.add(set));

        let data = order.iter().map(|&id| &module[id]).take_while(|global| global.function().is_none());
        let roots = data
            .flat_map(|global| super::metadata::in_order(&global.attachments))
            .map(|attached| attached.node);
        let roots = roots.chain(module.metadata.named.iter().flat_map(|named| &named.nodes).copied());
        let roots = roots.chain(mentions.iter().flat_map(|run| &run.nodes).copied());
        let mut in_metadata = Mentions::of(module, &[]);
        let (nodes, node_numbers) = number_nodes(roots, representatives, &mut in_metadata);

        let types = mentions.iter().chain([&in_metadata]).flat_map(|run| &run.types.list);
        let structs = find_structs(module, types.copied());
        let unnamed =
            structs.iter().copied().filter(|&ty| *module.pools.ty(ty) == Type::Named(Symbol::EMPTY));
        Self {
            type_numbers: unnamed.zip(0..).collect(),
            structs,
            group_numbers: groups.list.iter().copied().zip(0..).collect(),
            groups: groups.list,
            nodes,
            node_numbers,
        }
    }

    #[inline]
    pub fn node_number(&self, id: MdId) -> Option<u32> {
        Some(self.node_numbers[id.index()]).filter(|&number| number != UNNUMBERED)
    }
}

/// Whether any nodes need merging. Finding which is serial; that none do, as in all that LLVM wrote, is not.
fn may_have_equal_nodes(metadata: &Metadata) -> bool {
    let nodes = || {
        (0..metadata.node_count())
            .into_par_iter()
            .with_min_len(RUN_LINES)
            .map(|index| metadata.node(MdId::new(index)))
    };
    // Expressions are written in place, so equal ones abound. Here they all count as one.
    let is_expression: Vec<bool> = nodes().map(|node| node.kind() == NodeKind::Expression).collect();
    let blurred = |reference: MdRef| {
        if reference.as_node().is_some_and(|id| is_expression[id.index()]) {
            Symbol::EMPTY.into()
        } else {
            reference
        }
    };
    let hash = |scratch: &mut MdChunk, node| {
        scratch.pop();
        let position = scratch.push_copy(node, blurred);
        FxBuildHasher.hash_one(scratch.node(position))
    };
    let uniqued = nodes().filter(|node| !node.is_distinct() && node.kind() != NodeKind::Expression);
    let mut hashes: Vec<u64> = uniqued.map_init(MdChunk::default, hash).collect();
    hashes.par_sort_unstable();
    hashes.windows(2).any(|pair| pair[0] == pair[1])
}

/// Numbers the nodes depth first, and tells `constants` of each constant among their operands.
fn number_nodes(
    roots: impl Iterator<Item = MdId>,
    representatives: Option<&[MdId]>,
    constants: &mut Mentions<'_>,
) -> (Vec<MdId>, Vec<u32>) {
    let metadata = &constants.module.metadata;
    let (mut nodes, mut numbers) = (Vec::new(), vec![UNNUMBERED; metadata.node_count()]);
    let mut stack = Vec::new();
    for root in roots {
        stack.push(root);
        while let Some(id) = stack.pop() {
            if numbers[id.index()] != UNNUMBERED {
                continue;
            }
            let (representative, node) =
                (representatives.map_or(id, |all| all[id.index()]).index(), metadata.node(id));
            if numbers[representative] == UNNUMBERED && node.kind() != NodeKind::Expression {
                numbers[representative] = nodes.len() as u32;
                nodes.push(id);
                for reference in node.references().iter().rev() {
                    match reference.kind() {
                        MdRefKind::Node(child) => stack.push(child),
                        MdRefKind::Constant(value) => constants.value(value),
                        _ => {}
                    }
                }
            }
            numbers[id.index()] = numbers[representative];
        }
    }
    (nodes, numbers)
}

fn find_structs(module: &Module, roots: impl Iterator<Item = TypeId>) -> Vec<TypeId> {
    let mut seen = vec![false; module.pools.type_count()];
    let mut is_new = |ty: &TypeId| !std::mem::replace(&mut seen[ty.index()], true);
    let (mut structs, mut stack) = (Vec::new(), Vec::new());
    for root in roots {
        stack.extend(Some(root).filter(&mut is_new));
        while let Some(ty) = stack.pop() {
            if let Type::Named(_) = module.pools.ty(ty) {
                structs.push(ty);
            }
            stack.extend(module.pools.type_parts(ty).rev().filter(&mut is_new));
        }
    }
    structs
}
