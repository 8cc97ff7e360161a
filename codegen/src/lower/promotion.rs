//! Which private variables can stay in registers: those whose address goes only into accesses that are plain to see.

use attrium_attributes::uniformity::source_name;
use attrium_ir::{AtomicOrdering, AttrKind, Body, CastOp, GlobalId, InstId, Module, Op, TypeId, Value};
use rustc_hash::FxHashMap;

use super::block::Published;
use super::pointer::MAX_TRACE;
use super::values::{element, layout};

/// How deeply an address is followed into the functions that are lowered in the place of their calls.
pub(super) const MAX_DEPTH: usize = 8;

/// How a variable is accessed.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// A power of two that divides the offset and the size of each scalar.
    pub unit: u64,
    /// Whether some offset is no constant.
    pub is_indexed: bool,
}

impl Usage {
    const NONE: Self = Self { unit: 8, is_indexed: false };

    fn of(sizes: impl IntoIterator<Item = u64>) -> Self {
        Self { unit: 1 << sizes.into_iter().fold(8, |all, size| all | size).trailing_zeros(), ..Self::NONE }
    }

    fn and(self, other: Self) -> Self {
        Self { unit: self.unit.min(other.unit), is_indexed: self.is_indexed || other.is_indexed }
    }
}

/// The alignment that a call promises of an argument.
pub(super) fn alignment_at(module: &Module, body: &Body, call: InstId, position: usize) -> u64 {
    let attributes = body.call(call).map(|call| module.pools.attr_list(call.info.attributes).param(position));
    attributes.and_then(|set| module.pools.attr_set(set).int(AttrKind::Alignment)).unwrap_or(1)
}

/// The size of what a `byval` argument points to, and its alignment.
pub(super) fn copied(module: &Module, function: GlobalId, position: usize) -> Option<(u64, u64)> {
    let attributes = module.pools.param_attrs(module[function].function()?.attributes, position);
    let size = module.layout.alloc_size(&module.pools, attributes.ty(AttrKind::ByVal)?)?;
    Some((size, attributes.int(AttrKind::Alignment).unwrap_or(1)))
}

pub(super) struct Promotion<'a> {
    module: &'a Module,
    is_inlined: &'a dyn Fn(GlobalId) -> bool,
    /// For each function, the users of its pointers.
    users: FxHashMap<GlobalId, FxHashMap<Value, Vec<InstId>>>,
    /// For a function's argument, at some depth.
    arguments: FxHashMap<(GlobalId, usize, usize), Option<Usage>>,
}

impl<'a> Promotion<'a> {
    pub fn new(module: &'a Module, is_inlined: &'a dyn Fn(GlobalId) -> bool) -> Self {
        Self { module, is_inlined, users: FxHashMap::default(), arguments: FxHashMap::default() }
    }

    fn users(&mut self, function: GlobalId, body: &Body, pointer: Value) -> Vec<InstId> {
        let find = || {
            let mut users = FxHashMap::<_, Vec<_>>::default();
            for inst in body.insts() {
                let is_pointer = |value: &&Value| {
                    !value.is_constant() && self.module.pools.is_pointer(self.module.type_of(body, **value))
                };
                body.operands(inst)
                    .iter()
                    .filter(is_pointer)
                    .for_each(|&value| users.entry(value).or_default().push(inst));
            }
            users
        };
        self.users.entry(function).or_insert_with(find).get(&pointer).cloned().unwrap_or_default()
    }

    /// How the memory at `root` is accessed; `None` if it needs a true address.
    pub fn usage(&mut self, function: GlobalId, root: Value, depth: usize) -> Option<Usage> {
        let (module, body) = (self.module, self.module[function].body()?);
        let (mut usage, mut pending) = (Usage::NONE, vec![(root, 1)]);
        while let Some((pointer, steps)) = pending.pop() {
            for user in self.users(function, body, pointer) {
                let (this, operands) = (body[user], body.operands(user));
                // Nothing else can see this memory, so `volatile` makes no difference.
                let is_plain = |access: attrium_ir::Access| access.ordering == AtomicOrdering::NotAtomic;
                usage = usage.and(match this.op {
                    Op::Load(access) if is_plain(access) => self.of_type(this.ty, access.align.bytes())?,
                    Op::Store(access) if is_plain(access) && operands[0] != pointer => {
                        self.of_type(module.type_of(body, operands[0]), access.align.bytes())?
                    }
                    Op::Gep(_) | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast)
                        if steps < MAX_TRACE
                            && matches!(module.pools.address_space(this.ty), Some(0 | 4)) =>
                    {
                        pending.push((user.into(), steps + 1));
                        let is_indexed =
                            operands[1..].iter().any(|&index| module.pools.as_signed(index).is_none());
                        Usage { is_indexed, ..Usage::NONE }
                    }
                    Op::Call(_) => {
                        let call = body.call(user).filter(|call| call.bundle_operands.is_empty())?;
                        let callee = call.callee.as_global()?;
                        let mut positions =
                            (0..call.args.len()).filter(|&position| call.args[position] == pointer);
                        positions.try_fold(Usage::NONE, |all, position| {
                            Some(all.and(match module[callee].body() {
                                Some(_) => self.in_callee(callee, position, depth)?,
                                None => {
                                    self.in_builtin(body, user, source_name(module.name(callee)).0, position)?
                                }
                            }))
                        })?
                    }
                    _ => return None,
                });
            }
        }
        Some(usage)
    }

    fn of_type(&self, ty: TypeId, align: u64) -> Option<Usage> {
        let scalars = layout(self.module, ty).ok()?.into_iter();
        Some(Usage::of(
            scalars.map(|(offset, scalar)| offset | u64::from(scalar.bits.div_ceil(8))).chain([align]),
        ))
    }

    fn in_callee(&mut self, callee: GlobalId, position: usize, depth: usize) -> Option<Usage> {
        let count = self.module[callee].body()?.arg_types().len();
        ((self.is_inlined)(callee) && depth < MAX_DEPTH && position < count).then_some(())?;
        if let Some((size, align)) = copied(self.module, callee, position) {
            return Some(Usage::of([size, align, 4]));
        }
        if let Some(&known) = self.arguments.get(&(callee, position, depth)) {
            return known;
        }
        let usage = self.usage(callee, Value::arg(position as u32), depth + 1);
        self.arguments.insert((callee, position, depth), usage);
        usage
    }

    fn in_builtin(&self, body: &Body, inst: InstId, name: &str, position: usize) -> Option<Usage> {
        let (module, args) = (self.module, body.call(inst)?.args);
        let number = |at: usize| module.pools.as_unsigned(*args.get(at)?);
        let bytes_of = |ty| Some(u64::from(element(module, ty).ok()?.ty.bytes()));
        let vector = |ty| {
            let is_indexed = number(position.checked_sub(1)?).is_none();
            Some(Usage { is_indexed, ..Usage::of([if name.contains("_half") { 2 } else { bytes_of(ty)? }]) })
        };
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match position {
            _ if starts(&["llvm.lifetime.", "wait_group_events"]) => Some(Usage::NONE),
            0 | 1 if starts(&["llvm.memcpy.", "llvm.memmove.", "llvm.memset."]) => Some(Usage::of([
                number(2).filter(|&length| length <= 1024)?,
                alignment_at(module, body, inst, position),
                4,
            ])),
            1 if starts(&["vload"]) => vector(body[inst].ty),
            2 if starts(&["vstore"]) => vector(module.type_of(body, args[0])),
            1 if starts(&["atomic_compare_exchange_"]) => {
                Some(Usage::of([bytes_of(module.type_of(body, *args.get(2)?))?]))
            }
            _ => {
                let access = Published::of(module, name, args)?.ok()?;
                (access.private? == position).then(|| Usage::of([access.format.element_bits as u64 / 8]))
            }
        }
    }
}
