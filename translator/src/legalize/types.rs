//! Which types SPIR-V lacks, and what stands for each: in registers, in a signature and in memory.
//!
//! The functions here recurse only as deep as the readers let types nest.

use std::cell::RefCell;
use std::rc::Rc;

use attrium_frontend::text::spell_type;
use attrium_ir::{
    AttrKind, AttrListId, AttrSetId, Attribute, EntityRef, FunctionType, Module, Pools, StructBody, Type,
    TypeId,
};
use rustc_hash::FxHashMap;

use super::{Allowed, Lowered};

/// The most parts in one value. Some operations cost the square of this.
const MAX_PARTS: u64 = 4096;

/// The widest integer. A product costs the square of its width.
const MAX_BITS: u32 = 4096;

/// One of the legal values that a value is split into.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub ty: TypeId,
    /// For a limb of an integer, how many low bits count. The others are zero.
    pub bits: Option<u32>,
}

/// A legal type with the size and the offsets of another.
#[derive(Clone)]
pub(super) struct Stored {
    pub ty: TypeId,
    /// Where each field of a struct went, now that padding is spelled out.
    pub fields: Rc<[u32]>,
}

pub(super) struct Types<'m> {
    pub module: &'m Module,
    pub pools: &'m Pools,
    allowed: Allowed,
    /// By type id. Types that are made later are all legal.
    lowered: Vec<Option<bool>>,
    parts: RefCell<FxHashMap<TypeId, Rc<[Part]>>>,
    stored: RefCell<FxHashMap<TypeId, Stored>>,
}

impl<'m> Types<'m> {
    pub fn new(module: &'m Module, allowed: Allowed) -> Self {
        let (pools, count) = (&module.pools, module.pools.type_count());
        let (parts, stored) = Default::default();
        let mut types = Self { module, pools, allowed, lowered: vec![None; count], parts, stored };
        for index in 0..count {
            types.classify(TypeId::new(index));
        }
        types
    }

    fn classify(&mut self, ty: TypeId) -> bool {
        if let Some(known) = self.lowered[ty.index()] {
            return known;
        }
        let pools = self.pools;
        let lowered = match *pools.ty(ty) {
            Type::Int(bits) => !self.has_int(bits),
            Type::Vector { element, len, scalable: false } => {
                element == TypeId::I1
                    || self.classify(element)
                    || !self.has_length(len)
                    || pools.is_pointer(element) && !self.allowed.pointer_vectors
            }
            Type::Array { element, .. } => self.classify(element),
            Type::Function(ref signature) => signature
                .params
                .iter()
                .chain([&signature.ret])
                .any(|&ty| self.classify(ty) && self.is_split(ty)),
            _ => pools.struct_body(ty).is_some_and(|body| body.fields.iter().any(|&ty| self.classify(ty))),
        };
        self.lowered[ty.index()] = Some(lowered);
        lowered
    }

    fn has_int(&self, bits: u32) -> bool {
        matches!(bits, 1 | 8 | 16 | 32 | 64) || self.allowed.any_integers || bits == 4 && self.allowed.int4
    }

    fn has_length(&self, len: u32) -> bool {
        matches!(len, 2 | 3 | 4 | 8 | 16) || self.allowed.any_vectors
    }

    /// Whether a signature has a vector whose length is not known, and which so cannot be taken apart.
    pub fn has_scalable(&self, signature: TypeId) -> bool {
        let mut types = self
            .pools
            .function_type(signature)
            .into_iter()
            .flat_map(|each| each.params.iter().chain([&each.ret]));
        types.any(|&ty| matches!(self.pools.ty(ty), Type::Vector { scalable: true, .. }))
    }

    pub fn all_legal(&self) -> bool {
        !self.lowered.contains(&Some(true))
    }

    /// Whether SPIR-V cannot have the type in memory.
    pub fn is_lowered(&self, ty: TypeId) -> bool {
        self.lowered.get(ty.index()) == Some(&Some(true))
    }

    /// Whether SPIR-V cannot have it in a register either. It has vectors of booleans, but not as bits.
    pub fn is_split(&self, ty: TypeId) -> bool {
        self.is_lowered(ty) && !matches!(self.vector(ty), Some((TypeId::I1, len)) if self.has_length(len))
    }

    pub fn spell(&self, ty: TypeId) -> String {
        spell_type(self.pools, ty)
    }

    /// The element and the length of a fixed vector.
    pub fn vector(&self, ty: TypeId) -> Option<(TypeId, u32)> {
        match *self.pools.ty(ty) {
            Type::Vector { element, len, scalable: false } => Some((element, len)),
            _ => None,
        }
    }

    /// The same, where a scalar counts as one lane.
    pub fn lanes(&self, ty: TypeId) -> (TypeId, u32) {
        self.vector(ty).unwrap_or((ty, 1))
    }

    /// The number of lanes, elements or fields.
    pub fn element_count(&self, ty: TypeId) -> u64 {
        self.pools.element_count(ty).unwrap_or(0)
    }

    pub fn element(&self, ty: TypeId, index: u64) -> TypeId {
        self.pools.element_type(ty, index).expect("the verifier checks indices")
    }

    /// The type of the limbs of an integer.
    pub fn carrier(&self, bits: u32) -> TypeId {
        self.pools.int_type(if self.has_int(bits) { bits } else { bits.next_power_of_two().clamp(8, 64) })
    }

    /// The width of an integer type, or of a scalar's encoding.
    pub fn width(&self, ty: TypeId) -> u32 {
        self.module.layout.bit_size(self.pools, ty).expect("a scalar or a bounded vector") as u32
    }

    /// The limbs of an integer, the lowest first.
    pub fn limbs(&self, bits: u32) -> impl Iterator<Item = Part> + use<> {
        let ty = self.carrier(bits);
        let width = self.width(ty);
        (0..bits.div_ceil(width)).map(move |index| Part { ty, bits: Some(width.min(bits - index * width)) })
    }

    /// The parts of a value: limbs within lanes within fields. A legal value is one part.
    pub fn parts(&self, ty: TypeId) -> Lowered<Rc<[Part]>> {
        if let Some(parts) = self.parts.borrow().get(&ty) {
            return Ok(parts.clone());
        }
        let mut parts = Vec::new();
        if !self.is_lowered(ty) {
            parts.push(Part { ty, bits: None });
        } else if let Some(bits) = self.pools.int_bits(ty) {
            if bits > MAX_BITS {
                return Err(format!("i{bits} is wider than the {MAX_BITS} bits that can be legalised"));
            }
            parts.extend(self.limbs(bits));
        } else {
            for index in 0..self.element_count(ty) {
                parts.extend_from_slice(&self.parts(self.element(ty, index))?);
                if index >= MAX_PARTS || parts.len() as u64 > MAX_PARTS {
                    return Err(format!(
                        "a value of type {} has more than {MAX_PARTS} parts",
                        self.spell(ty)
                    ));
                }
            }
        }
        Ok(self.parts.borrow_mut().entry(ty).or_insert(parts.into()).clone())
    }

    fn array(&self, element: TypeId, len: u64) -> TypeId {
        self.pools.intern_type(Type::Array { element, len })
    }

    /// The one type in which these parts cross a call.
    pub fn bundle(&self, parts: &[Part]) -> TypeId {
        match parts {
            [only] => only.ty,
            [first, rest @ ..] if rest.iter().all(|part| part.ty == first.ty) => {
                self.array(first.ty, parts.len() as u64)
            }
            _ => {
                let fields = parts.iter().map(|part| part.ty).collect();
                self.pools.intern_type(Type::Struct(StructBody { fields, packed: false }))
            }
        }
    }

    /// The type in which a value is passed or returned.
    pub fn passed(&self, ty: TypeId) -> Lowered<TypeId> {
        if self.is_split(ty) { Ok(self.bundle(&self.parts(ty)?)) } else { Ok(ty) }
    }

    /// Whether a kernel takes an argument `byval`. The host hands over its bytes, so their layout must stay.
    pub fn is_copied_in(&self, ty: TypeId) -> bool {
        self.is_split(ty) && !self.parts(ty).is_ok_and(|parts| parts.len() == 1)
    }

    pub fn signature(&self, ty: TypeId, kernel: bool) -> Lowered<TypeId> {
        let old = self.pools.function_type(ty).expect("a function type");
        let param =
            |&ty: &TypeId| if kernel && self.is_copied_in(ty) { Ok(TypeId::PTR) } else { self.passed(ty) };
        let params = old.params.iter().map(param).collect::<Lowered<_>>()?;
        let signature = FunctionType { ret: self.passed(old.ret)?, params, variadic: old.variadic };
        Ok(self.pools.intern_type(Type::Function(signature)))
    }

    pub fn size(&self, ty: TypeId) -> Lowered<u64> {
        let size = self.module.layout.alloc_size(self.pools, ty);
        size.ok_or_else(|| format!("the type {} has no fixed size", self.spell(ty)))
    }

    /// The offset of a field or an array's element.
    pub fn offset(&self, ty: TypeId, index: u64) -> Lowered<u64> {
        match self.module.layout.struct_layout(self.pools, ty) {
            Some(layout) => Ok(layout.offsets[index as usize]),
            None => self.size(ty).and(self.size(self.element(ty, index))).map(|size| size * index),
        }
    }

    /// Whether a vector lies in memory as an array of its elements does.
    pub fn is_like_array(&self, ty: TypeId) -> bool {
        let (layout, pools) = (&self.module.layout, self.pools);
        self.vector(ty).is_some_and(|(element, _)| {
            !self.is_lowered(element)
                && self.width(element).is_power_of_two()
                && self.size(element).is_ok_and(|size| size * 8 == u64::from(self.width(element)))
                && layout.abi_align(pools, element) <= layout.abi_align(pools, ty)
        })
    }

    /// What stands for a type in memory. It has the same size, and no greater alignment.
    pub fn stored(&self, ty: TypeId) -> Lowered<Stored> {
        let plain = |ty| Stored { ty, fields: Rc::default() };
        if !self.is_lowered(ty) {
            return Ok(plain(ty));
        }
        if let Some(stored) = self.stored.borrow().get(&ty) {
            return Ok(stored.clone());
        }
        let size = self.size(ty)?;
        let stored = match (self.pools.ty(ty), self.pools.struct_body(ty)) {
            (_, Some(body)) => self.stored_struct(ty, body, size)?,
            (&Type::Array { element, len }, _) => plain(self.array(self.stored(element)?.ty, len)),
            (&Type::Vector { element, .. }, _) if self.is_like_array(ty) => {
                plain(self.array(element, size / self.size(element)?))
            }
            _ => {
                let bytes = self.module.layout.abi_align(self.pools, ty).bytes().min(8);
                let unit = self.pools.int_type(bytes as u32 * 8);
                plain(if size == bytes { unit } else { self.array(unit, size / bytes) })
            }
        };
        self.stored.borrow_mut().insert(ty, stored.clone());
        Ok(stored)
    }

    fn stored_struct(&self, ty: TypeId, body: &StructBody, size: u64) -> Lowered<Stored> {
        let (mut fields, mut positions, mut end) = (Vec::new(), Vec::new(), 0);
        for (index, &field) in body.fields.iter().enumerate() {
            let offset = self.offset(ty, index as u64)?;
            if offset > end {
                fields.push(self.array(TypeId::I8, offset - end));
            }
            positions.push(fields.len() as u32);
            fields.push(self.stored(field)?.ty);
            end = offset + self.size(field)?;
        }
        if size > end {
            fields.push(self.array(TypeId::I8, size - end));
        }
        let body = StructBody { fields: fields.into(), packed: body.packed };
        let ty = match *self.pools.ty(ty) {
            Type::Named(name) => {
                let named = self.pools.new_named_struct(name);
                self.pools.set_struct_body(named, body);
                named
            }
            _ => self.pools.intern_type(Type::Struct(body)),
        };
        Ok(Stored { ty, fields: positions.into() })
    }

    /// Whether one of the attributes, such as `byval`, names a type that SPIR-V lacks.
    pub fn in_attributes(&self, list: AttrListId) -> bool {
        let sets = self.pools.attr_list(list).params.iter();
        sets.flat_map(|&set| self.pools.attr_set(set).as_slice())
            .any(|attribute| matches!(*attribute, Attribute::Type(_, ty) if self.is_lowered(ty)))
    }

    /// The attributes for the new signature. Those of a split value spoke of its old type, and are dropped.
    pub fn attributes(
        &self,
        list: AttrListId,
        ret: TypeId,
        args: &[TypeId],
        kernel: bool,
    ) -> Lowered<AttrListId> {
        let pools = self.pools;
        let mut list = pools.attr_list(list).clone();
        if self.is_split(ret) {
            list.ret = AttrSetId::EMPTY;
        }
        for (position, &ty) in args.iter().enumerate() {
            let old = match self.is_split(ty) {
                true if kernel && self.is_copied_in(ty) => &[Attribute::Type(AttrKind::ByVal, ty)],
                true => &[][..],
                false => pools.attr_set(list.param(position)).as_slice(),
            };
            let mut new = Vec::new();
            for attribute in old {
                match *attribute {
                    Attribute::Type(kind, ty) if self.is_lowered(ty) => {
                        // The old type implied an alignment. One that is stated comes later, and wins.
                        if kind == AttrKind::ByVal {
                            let align = self.module.layout.abi_align(pools, ty).bytes();
                            new.push(Attribute::Int(AttrKind::Alignment, align));
                        }
                        new.push(Attribute::Type(kind, self.stored(ty)?.ty));
                    }
                    _ => new.push(attribute.clone()),
                }
            }
            list.set_param(position, pools.intern_attr_set(new));
        }
        Ok(pools.intern_attr_list(list))
    }
}
