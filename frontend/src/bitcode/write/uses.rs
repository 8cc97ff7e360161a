//! What one body needs from the module's tables, in the order of first use. Bodies are scanned in parallel.

use std::hash::Hash;

use attrium_ir::metadata::{Field, Node, NodeKind};
use attrium_ir::{
    AttrListId, Body, ConstId, Constant, ConstantExpr, ConstantKind, Flags, MdOperand, MdRef, Module, Op,
    Pools, Symbol, Type, TypeId, Value,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A set that numbers its items in the order that they were added.
pub struct Ordered<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Ordered<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Ordered<T> {
    fn with_capacity(count: usize) -> Self {
        Self {
            items: Vec::with_capacity(count),
            numbers: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
        }
    }

    /// Returns whether it is new.
    #[inline]
    pub fn add(&mut self, item: T) -> bool {
        let next = self.items.len() as u32;
        let is_new = *self.numbers.entry(item).or_insert(next) == next;
        if is_new {
            self.items.push(item);
        }
        is_new
    }

    #[inline]
    pub fn find(&self, item: T) -> Option<u64> {
        self.numbers.get(&item).map(|&number| number.into())
    }

    #[inline]
    pub fn number(&self, item: T) -> u64 {
        self.numbers[&item].into()
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }
}

/// A constant as its record has it. A splat of a number is that number with the vector's type, and another
/// splat of a scalable vector is a shuffle.
#[inline]
pub fn stored(pools: &Pools, id: ConstId) -> Constant<'_> {
    let constant = pools.constant(id);
    if let ConstantKind::Splat(element) = constant.kind {
        stored_splat(pools, constant, element)
    } else {
        constant
    }
}

fn stored_splat<'a>(pools: &'a Pools, splat: Constant<'a>, element: Value) -> Constant<'a> {
    use ConstantKind::{Float, Int, WideInt};
    let ty = splat.ty;
    if let Some(kind @ (Int(_) | WideInt(_) | Float(_))) = pools.constant_kind(element) {
        return Constant { ty, kind };
    }
    let Type::Vector { len, scalable: true, .. } = *pools.ty(ty) else { return splat };
    let expr = |op, operands: &[Value]| {
        let expr = ConstantExpr { op, flags: Flags::empty(), operands, in_range: None };
        pools.intern_constant(ty, ConstantKind::Expr(expr))
    };
    let poison = pools.intern_constant(ty, ConstantKind::Poison);
    let mask = pools.zero(pools.intern_type(Type::Vector { element: TypeId::I32, len, scalable: true }));
    let first = expr(Op::InsertElement, &[poison, element, pools.zero(TypeId::I64)]);
    expr(Op::ShuffleVector, &[first, poison, mask]).as_const().map_or(splat, |id| pools.constant(id))
}

/// Adds a constant and its parts, and reports the types that their records name.
pub fn add_constant(
    pools: &Pools,
    value: Value,
    constants: &mut Ordered<Value>,
    add_type: &mut impl FnMut(TypeId),
) {
    let Some(id) = value.as_const().filter(|_| constants.add(value)) else { return };
    let constant = stored(pools, id);
    add_type(constant.ty);
    match constant.kind {
        ConstantKind::InlineAsm(asm) => add_type(asm.function_type),
        ConstantKind::Expr(attrium_ir::ConstantExpr { op: Op::Gep(source), .. }) => add_type(source),
        _ => {}
    }
    constant.kind.operands().iter().for_each(|&part| add_constant(pools, part, constants, add_type));
}

/// A location that a record of the body can spell out. Any other is attached as a node.
#[inline]
pub fn inline_location(module: &Module, location: MdRef) -> Option<Node<'_>> {
    module.metadata.node_of_kind(location, NodeKind::Location).filter(|node| !node.is_distinct())
}

/// The operands of type `metadata` in a body, and those of its debug records.
pub fn md_operands(body: &Body) -> impl Iterator<Item = &MdOperand> {
    let passed =
        body.all_operands().iter().filter_map(|operand| Some(body.md_operand(operand.as_metadata()?)));
    let records = body.all_debug_records().iter();
    passed.chain(
        records.flat_map(|record| [&record.value].into_iter().chain(record.assignment.iter().map(|a| &a.1))),
    )
}

pub struct Uses {
    /// Without those that every module has.
    pub types: Vec<TypeId>,
    pub attribute_lists: Vec<AttrListId>,
    pub bundle_tags: Vec<Symbol>,
    pub metadata: Vec<MdRef>,
    pub constants: Vec<Value>,
}

impl Uses {
    pub fn of(module: &Module, body: &Body) -> Self {
        let (mut types, mut lists) = (Ordered::with_capacity(14), Ordered::with_capacity(7));
        let mut constants = Ordered::with_capacity(28);
        let (mut metadata, mut bundle_tags) = (Ordered::default(), Vec::new());
        let mut add_type = |ty| _ = ty > TypeId::DOUBLE && types.add(ty);
        let mut add_metadata = |reference| _ = metadata.add(reference);
        let mut last_location = MdRef::NULL;
        for inst in body.insts() {
            add_type(body[inst].ty);
            if let Op::Gep(ty) | Op::Alloca { allocated: ty, .. } = body[inst].op {
                add_type(ty);
            } else if let Some(call) = body.call(inst) {
                add_type(call.info.function_type);
                lists.add(call.info.attributes);
                bundle_tags.extend(call.bundles().map(|(tag, _)| tag));
            }
            let location = body.location(inst);
            if std::mem::replace(&mut last_location, location) != location {
                match inline_location(module, location) {
                    Some(node) => {
                        [Field::Scope, Field::InlinedAt].iter().for_each(|&f| add_metadata(node.reference(f)))
                    }
                    None => add_metadata(location),
                }
            }
        }
        body.all_attachments().iter().for_each(|(_, attachment)| add_metadata(attachment.node.into()));
        for record in body.all_debug_records() {
            let assignment = record.assignment.iter().flat_map(|assignment| [assignment.0, assignment.2]);
            [record.location, record.variable, record.expression]
                .into_iter()
                .chain(assignment)
                .for_each(&mut add_metadata);
        }
        let mut add_value =
            |&value: &Value| add_constant(&module.pools, value, &mut constants, &mut add_type);
        body.all_operands().iter().for_each(&mut add_value);
        for operand in md_operands(body) {
            match operand {
                MdOperand::Ref(reference) => add_metadata(*reference),
                MdOperand::Value(value) => add_value(value),
                MdOperand::List(values) => values.iter().for_each(&mut add_value),
            }
        }
        Self {
            types: types.items,
            attribute_lists: lists.items,
            bundle_tags,
            metadata: metadata.items,
            constants: constants.items,
        }
    }
}
