//! Objects and their bytes, and the values of constants and globals.

use std::hash::{Hash, Hasher};

use attrium_ir::{Attribute, ConstantKind, GlobalId, GlobalKind, Linkage, Module, Type, TypeId, Value};
use rustc_hash::FxHasher;

use super::scalar::{Datum, Scalar, State, truncate};
use super::{Flow, Machine, Stop, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Stack,
    Heap,
    Static,
    Constant,
    /// A function of the module, or `None` for one that only the outside knows.
    Code(Option<GlobalId>),
    /// Memory that may be written and then run.
    Executable,
}

impl Storage {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant | Self::Code(_))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Byte {
    pub value: Scalar,
    /// How many calls had begun when it was last written.
    pub written: usize,
    /// Whether that write was neither volatile nor atomic.
    pub is_plain: bool,
}

pub struct Object {
    pub address: u64,
    pub storage: Storage,
    pub bytes: Vec<Byte>,
    pub freed: bool,
    /// Outside its `llvm.lifetime` markers: dereferenceable, but not to be used.
    pub dormant: bool,
}

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    /// The objects at fixed addresses, which any pointer may access.
    pub low: Vec<usize>,
    end: u64,
}

impl Memory {
    /// The object that a pointer may access.
    pub fn object_of(&self, pointer: Scalar) -> Option<usize> {
        pointer
            .object
            .or_else(|| self.low.iter().copied().rfind(|&id| self.objects[id].address <= pointer.bits))
    }

    /// The object and offset of `size` bytes at `pointer`, if they are allocated.
    pub fn locate(&self, pointer: Scalar, size: u64) -> Option<(usize, usize)> {
        let id = self.object_of(pointer).filter(|_| !pointer.is_certainly_undefined())?;
        let object = &self.objects[id];
        let offset = pointer.bits.checked_sub(object.address)?;
        (!object.freed && offset.checked_add(size)? <= object.bytes.len() as u64)
            .then_some((id, offset as usize))
    }

    pub fn storage(&self, pointer: Scalar) -> Option<Storage> {
        Some(self.objects[pointer.object?].storage)
    }

    /// For each n from 0, a hash of `values` and of the first n objects. Later ones matter only if these lead to them.
    pub fn fingerprints(&self, values: impl Iterator<Item = Scalar>) -> impl Iterator<Item = u64> {
        let mut hasher = FxHasher::default();
        values.for_each(|value| value.essence().hash(&mut hasher));
        std::iter::once(hasher.finish()).chain(self.objects.iter().map(move |object| {
            object.freed.hash(&mut hasher);
            object.bytes.iter().for_each(|byte| byte.value.essence().hash(&mut hasher));
            hasher.finish()
        }))
    }
}

pub(super) fn has_string(module: &Module, attribute: &Attribute, key: &str, value: &[u8]) -> bool {
    matches!(*attribute, Attribute::String(k, v) if module.pools.bytes(k) == key.as_bytes() && module.pools.bytes(v) == value)
}

/// If `symbol` is `__start_NAME`: the first definition in the section NAME.
pub fn section_start(module: &Module, symbol: GlobalId) -> Option<GlobalId> {
    let section = module.name(symbol).strip_prefix(b"__start_")?;
    module.globals.keys().find(|&id| {
        // This is what `#pragma clang section` gives a variable.
        let attributes =
            module[id].variable().map_or(&[][..], |v| module.pools.attr_set(v.attributes).as_slice());
        module.pools.bytes(module[id].section) == section
            || attributes.iter().any(|attribute| has_string(module, attribute, "data-section", section))
    })
}

/// The little-endian bytes of a scalar.
pub fn split(value: Scalar, size: u64) -> Vec<Scalar> {
    (0..size).map(|index| value.map(|bits| Some(bits >> (8 * index) & 0xff)).based_on(value)).collect()
}

/// The inverse of [`split`]. Parts of different pointers make one that can access nothing.
pub fn join(bytes: &[Scalar]) -> Scalar {
    let whole = bytes.iter().rfold(Scalar::new(0), |high, &low| high.combine(low, |h, l| Some(h << 8 | l)));
    if bytes.iter().all(|byte| byte.object == bytes[0].object) { whole.based_on(bytes[0]) } else { whole }
}

impl Machine<'_> {
    /// A new object full of `undef`, often right behind the last and aligned no better than it must be.
    pub(super) fn allocate(&mut self, storage: Storage, size: u64, align: u64) -> Flow<Scalar> {
        require(size <= 1024, "an object too large")?;
        if self.memory.objects.is_empty() || self.rng.u8(..4) == 0 {
            self.memory.end = self.rng.u64(0x10000..1 << 56);
        }
        let address = (self.memory.end + 1).next_multiple_of(2 * align) + align * self.rng.u64(..2);
        self.memory.end = address + size;
        let bytes = (0..size).map(|_| Byte { value: self.undef(8), ..Byte::default() }).collect();
        self.memory.objects.push(Object { address, storage, bytes, freed: false, dormant: false });
        Ok(Scalar { object: Some(self.memory.objects.len() - 1), ..Scalar::new(address) })
    }

    pub(super) fn undef(&mut self, width: u32) -> Scalar {
        let bits = if self.rng.bool() { 0 } else { truncate(self.rng.u64(..), width) };
        Scalar { alternative: truncate(!bits, width), state: State::Tainted, ..Scalar::new(bits) }
    }

    /// Writes bytes as the loader does, unseen by any attribute.
    pub(super) fn preset(&mut self, pointer: Scalar, bytes: &[Scalar]) {
        if let Some((object, offset)) = self.memory.locate(pointer, bytes.len() as u64) {
            let targets = &mut self.memory.objects[object].bytes[offset..];
            targets.iter_mut().zip(bytes).for_each(|(byte, &value)| byte.value = value);
        }
    }

    pub(super) fn width(&self, ty: TypeId) -> Flow<u32> {
        match *self.module.pools.ty(ty) {
            Type::Int(bits @ ..=64) => Ok(bits),
            Type::Ptr(0) => Ok(64),
            _ if ty == TypeId::DOUBLE => Ok(64),
            _ if ty == TypeId::FLOAT => Ok(32),
            _ => Err(Stop::Inconclusive("an unsupported type")),
        }
    }

    pub(super) fn size(&self, ty: TypeId) -> Flow<u64> {
        self.module.layout.alloc_size(&self.module.pools, ty).ok_or(Stop::Inconclusive("an unsized type"))
    }

    /// The offset and type of an element of a struct or array.
    pub(super) fn element(&self, ty: TypeId, index: u64) -> Flow<(u64, TypeId)> {
        let pools = &self.module.pools;
        let element = pools.element_type(ty, index).ok_or(Stop::Inconclusive("no such element"))?;
        Ok(match self.module.layout.struct_layout(pools, ty) {
            Some(layout) => (layout.offsets[index as usize], element),
            None => (index.wrapping_mul(self.size(element)?), element),
        })
    }

    /// The offset and type of each part of a [`Datum`].
    pub(super) fn parts(&self, ty: TypeId) -> Flow<Vec<(u64, TypeId)>> {
        match self.module.pools.struct_body(ty) {
            Some(body) if body.fields.len() == 2 => (0..2).map(|index| self.element(ty, index)).collect(),
            _ if ty == TypeId::VOID => Ok(Vec::new()),
            _ => Ok(vec![(0, ty)]),
        }
    }

    pub(super) fn constant(&mut self, value: Value) -> Flow<Datum> {
        if let Some(global) = value.as_global() {
            return Ok(self
                .addresses
                .get(&global)
                .ok_or(Stop::Inconclusive("an unsupported global"))?
                .alone());
        }
        let id = value.as_const().ok_or(Stop::Inconclusive("an unsupported operand"))?;
        let constant = self.module.pools.constant(id);
        Ok(match constant.kind {
            ConstantKind::Int(bits) => Scalar::new(bits).alone(),
            ConstantKind::Float(bits) => Scalar::new(bits as u64).alone(),
            ConstantKind::Zero => Datum::default(),
            ConstantKind::Poison => [Scalar::POISON; 2],
            ConstantKind::Undef => {
                let mut datum = Datum::default();
                for (part, (_, ty)) in datum.iter_mut().zip(self.parts(constant.ty)?) {
                    *part = self.undef(self.width(ty)?);
                }
                datum
            }
            ConstantKind::Aggregate(&[first, second]) => {
                [self.constant(first)?[0], self.constant(second)?[0]]
            }
            ConstantKind::Expr(expr) => {
                let mut operands = Vec::new();
                for &operand in expr.operands {
                    let ty = self.module.constant_type(operand).unwrap_or(TypeId::VOID);
                    operands.push((ty, self.constant(operand)?[0]));
                }
                self.compute(expr.op, expr.flags, constant.ty, &operands)?.alone()
            }
            _ => return Err(Stop::Inconclusive("an unsupported constant")),
        })
    }

    fn initialize(&mut self, pointer: Scalar, ty: TypeId, value: Value) -> Flow {
        let size = self.size(ty)?;
        let bytes = match self.module.pools.constant_kind(value) {
            Some(ConstantKind::Aggregate(elements)) => {
                for (index, &element) in (0..).zip(elements) {
                    let (offset, ty) = self.element(ty, index)?;
                    self.initialize(pointer.offset(offset), ty, element)?;
                }
                return Ok(());
            }
            Some(ConstantKind::Undef) => return Ok(()),
            Some(ConstantKind::Data(bytes)) => bytes.iter().map(|&byte| Scalar::new(byte.into())).collect(),
            Some(ConstantKind::Zero) => vec![Scalar::new(0); size as usize],
            Some(ConstantKind::Poison) => vec![Scalar::POISON; size as usize],
            _ => split(self.constant(value)?[0], size.min(8)),
        };
        self.preset(pointer, &bytes);
        Ok(())
    }

    /// Does the work of the linker and loader, replacing some of what may be replaced.
    pub(super) fn load_program(&mut self) -> Flow {
        let module = self.module;
        for (id, global) in module.globals.iter().filter(|entry| section_start(module, entry.0).is_none()) {
            let replaceable = matches!(global.linkage, Linkage::WeakAny | Linkage::LinkOnceAny);
            if global.is_declaration() || replaceable && self.world_decides(module.name(id)) {
                self.replaced.insert(id);
            }
            let align = global.align.map(|align| align.bytes());
            let address = match &global.kind {
                _ if global.linkage == Linkage::ExternWeak && self.world_decides(module.name(id)) => {
                    Scalar::new(0)
                }
                GlobalKind::Function(_) => self.allocate_code(Some(id), align.unwrap_or(1))?,
                GlobalKind::Variable(variable) => {
                    let storage = if variable.constant { Storage::Constant } else { Storage::Static };
                    self.allocate(storage, self.size(global.value_type)?, align.unwrap_or(16))?
                }
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => continue,
            };
            self.addresses.insert(id, address);
        }
        self.create_outside()?;
        self.create_low_memory();
        for (id, global) in &module.globals {
            if let GlobalKind::Alias(target) = global.kind {
                let replaced = self.replaced.contains(&id) && module.signature(id).is_some();
                let address = if replaced { self.outside.function } else { self.constant(target)?[0] };
                self.addresses.insert(id, address);
            }
            if let Some(&address) = section_start(module, id).and_then(|first| self.addresses.get(&first)) {
                self.addresses.insert(id, address);
            }
        }
        for (id, global) in &module.globals {
            let Some(&address) = self.addresses.get(&id) else { continue };
            match global.variable().map(|variable| variable.initializer) {
                _ if section_start(module, id).is_some() => continue,
                Some(Some(value)) if !self.replaced.contains(&id) => {
                    self.initialize(address, global.value_type, value)?;
                }
                Some(_) => self.invent_contents(address, global.value_type, module.name(id))?,
                None => {}
            }
            if !global.linkage.is_local() && global.variable().is_some() | !global.is_declaration() {
                self.export(address);
            }
        }
        Ok(())
    }
}
