//! The SPIR-V type of each type of the IR, and what can be asked of one.

use attrium_frontend::text::spell_type;
use attrium_ir::{AttrKind, FloatKind, GlobalId, Type, TypeId, Value};
use rspirv::spirv::{Capability, Dim, Op, StorageClass};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val};
use super::items::{Item, Shape};
use super::needs::Needs;
use super::pointees::{Class, Pointee};
use crate::opencl::{self, opaque};

/// The limits of the specification.
const MAX_MEMBERS: usize = 16383;
const MAX_NESTING: u32 = 255;
const MAX_PARAMETERS: usize = 255;

/// How many levels of pointers to pointers get a pointee. This also ends a cycle.
const MAX_POINTER_DEPTH: u32 = 4;

impl<'a> Builder<'a> {
    pub fn shape(&self, ty: Ty) -> &'a Shape {
        self.cx.items.shape(ty)
    }

    pub fn shaped(&mut self, shape: Shape) -> Ty {
        Ty(self.intern(Item::Type(shape)))
    }

    pub fn int_type(&mut self, bits: u32) -> Ty {
        self.shaped(if bits == 1 { Shape::Bool } else { Shape::Int(bits) })
    }

    pub fn size_type(&mut self) -> Ty {
        self.int_type(self.cx.address_bits)
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Ty) -> Ty {
        self.shaped(Shape::Pointer(class, pointee))
    }

    /// An array of at least one element.
    pub fn array_type(&mut self, element: Ty, len: u64) -> Ty {
        let len_type = self.int_type(if len > u64::from(u32::MAX) { 64 } else { self.cx.address_bits });
        let len = self.int(len_type, len);
        self.shaped(Shape::Array(element, len.id))
    }

    /// `lanes` of `scalar`, which for one lane is no vector.
    pub fn vector_type(&mut self, scalar: Ty, lanes: u32) -> Ty {
        if lanes == 1 { scalar } else { self.shaped(Shape::Vector(scalar, lanes)) }
    }

    /// Integers of `bits` bits, as many as `like` has lanes.
    pub fn ints_like(&mut self, like: Ty, bits: u32) -> Ty {
        let scalar = self.int_type(bits);
        self.vector_type(scalar, self.lanes(like))
    }

    pub fn lanes(&self, ty: Ty) -> u32 {
        if let Shape::Vector(_, lanes) = self.shape(ty) { *lanes } else { 1 }
    }

    pub fn scalar(&self, ty: Ty) -> Ty {
        if let Shape::Vector(scalar, _) = self.shape(ty) { *scalar } else { ty }
    }

    /// The shape of a scalar, or of a vector's lanes.
    pub fn lane_shape(&self, ty: Ty) -> &'a Shape {
        self.shape(self.scalar(ty))
    }

    pub fn is_bool(&self, ty: Ty) -> bool {
        *self.lane_shape(ty) == Shape::Bool
    }

    pub fn is_int(&self, ty: Ty) -> bool {
        matches!(self.lane_shape(ty), Shape::Int(_))
    }

    pub fn is_float(&self, ty: Ty) -> bool {
        matches!(self.lane_shape(ty), Shape::Float(_))
    }

    pub fn is_bfloat(&self, ty: Ty) -> bool {
        *self.lane_shape(ty) == Shape::Float(FloatKind::BFloat)
    }

    /// The width of a number or of a vector's lanes; 0 for any other type.
    pub fn bits(&self, ty: Ty) -> u32 {
        match self.lane_shape(ty) {
            Shape::Bool => 1,
            Shape::Int(bits) => *bits,
            Shape::Float(kind) => kind.bits(),
            _ => 0,
        }
    }

    /// The storage class and the pointee of a value that must be a pointer.
    pub fn pointer_parts(&self, value: Val) -> Result<(StorageClass, Ty)> {
        match self.shape(value.ty) {
            Shape::Pointer(class, pointee) => Ok((*class, *pointee)),
            _ => refuse!("{} is used as a pointer", self.describe(value.ty)),
        }
    }

    /// A type in words, for a message.
    pub fn describe(&self, ty: Ty) -> String {
        match self.shape(ty) {
            Shape::Void => "void".into(),
            Shape::Bool => "i1".into(),
            Shape::Int(bits) => format!("i{bits}"),
            Shape::Float(kind) => kind.keyword().into(),
            Shape::Vector(scalar, lanes) => format!("<{lanes} x {}>", self.describe(*scalar)),
            Shape::Array(..) => "an array".into(),
            Shape::Struct(..) | Shape::Incomplete(_) => "a struct".into(),
            Shape::Pointer(class, _) => format!("a pointer into {class:?}"),
            Shape::Function(..) => "a function".into(),
            Shape::Image(_, operands) => match opaque::Image::from_operands(operands) {
                Some(image) => format!("an {}", &image.mangled_name()["ocl_".len()..]),
                None => "an image".into(),
            },
            Shape::SampledImage(_) => "a sampled image".into(),
            Shape::Matrix(element, _) => format!("a cooperative matrix of {}", self.describe(*element)),
            Shape::Pipe(_) => "a pipe".into(),
            Shape::Handle(op) => format!("an Op{op:?}"),
        }
    }

    pub fn storage_class(&self, space: u32) -> Result<StorageClass> {
        use StorageClass::*;
        Ok(match opencl::storage_class(space) {
            // These are parts of global memory, and telling them apart is only a hint.
            Some(DeviceOnlyALTERA | HostOnlyALTERA) => CrossWorkgroup,
            Some(CodeSectionINTEL) => Function,
            Some(class @ (Function | CrossWorkgroup | UniformConstant | Workgroup | Generic | Input)) => {
                class
            }
            _ => refuse!("address space {space} has no storage class in a kernel"),
        })
    }

    /// The type for `ty`, in which every pointer points to bytes.
    pub fn ty(&mut self, ty: TypeId) -> Result<Ty> {
        if let Some(&known) = self.cache.types.get(&ty) {
            return Ok(known);
        }
        let translated = self.new_type(ty)?;
        self.cache.types.insert(ty, translated);
        Ok(translated)
    }

    fn new_type(&mut self, ty: TypeId) -> Result<Ty> {
        let pools = self.pools;
        let is_number = |ty| matches!(pools.ty(ty), Type::Int(_) | Type::Float(_));
        let shape = match *pools.ty(ty) {
            Type::Void => Shape::Void,
            Type::Int(1) => Shape::Bool,
            Type::Int(bits @ (8 | 16 | 32 | 64)) => Shape::Int(bits),
            Type::Float(kind @ (FloatKind::Half | FloatKind::Float | FloatKind::Double)) => {
                Shape::Float(kind)
            }
            Type::Float(FloatKind::BFloat) => {
                // Only a check: what a type needs is declared when the type is written.
                Needs::default().capability(self.cx.options, Capability::BFloat16TypeKHR, "`bfloat`")?;
                Shape::Float(FloatKind::BFloat)
            }
            Type::Ptr(space) => Shape::Pointer(self.storage_class(space)?, self.int_type(8)),
            Type::Vector { element, len: len @ (2 | 3 | 4 | 8 | 16), scalable: false }
                if is_number(element) =>
            {
                Shape::Vector(self.ty(element)?, len)
            }
            Type::Array { len: 0, .. } => Shape::Struct([].into(), None),
            Type::Array { element, len } => {
                let element = self.ty(element)?;
                return Ok(self.array_type(element, len));
            }
            Type::Named(name) if pools.struct_body(ty).is_none() => Shape::Incomplete(name),
            Type::Struct(_) | Type::Named(_) => self.struct_shape(ty)?,
            Type::Target { .. } if let Some(shape) = self.opaque_shape(ty)? => shape,
            _ => refuse!("SPIR-V has no type `{:.100}`", spell_type(pools, ty)),
        };
        Ok(self.shaped(shape))
    }

    fn struct_shape(&mut self, ty: TypeId) -> Result<Shape> {
        let fields = self.pools.struct_body(ty).map_or(&[][..], |body| &body.fields);
        if fields.len() > MAX_MEMBERS {
            refuse!("a struct may have at most {MAX_MEMBERS} members");
        }
        let mut members = Vec::with_capacity(fields.len());
        for (index, &field) in fields.iter().enumerate() {
            members.push(match self.padding_for(ty, fields, index) {
                0 => self.ty(field)?,
                bytes => {
                    let byte = self.int_type(8);
                    self.array_type(byte, bytes)
                }
            });
        }
        let shape = Shape::Struct(members.into(), Some(ty));
        if self.cx.items.nesting(&Item::Type(shape.clone())) > MAX_NESTING {
            refuse!("structs may nest at most {MAX_NESTING} deep");
        }
        Ok(shape)
    }

    /// If a field is an array of no elements, which SPIR-V lacks: the padding that its alignment causes.
    pub fn padding_for(&self, ty: TypeId, fields: &[TypeId], index: usize) -> u64 {
        let layout = &self.module.layout;
        let padding = || {
            let placed = layout.struct_layout(self.pools, ty)?;
            let before = index.checked_sub(1)?;
            let start = placed.offsets[before] + layout.alloc_size(self.pools, fields[before])?;
            Some(placed.offsets[index] - start)
        };
        if self.is_empty_array(fields[index]) { padding().unwrap_or(0) } else { 0 }
    }

    pub fn is_empty_array(&self, ty: TypeId) -> bool {
        matches!(self.pools.ty(ty), Type::Array { len: 0, .. })
    }

    fn opaque_shape(&mut self, ty: TypeId) -> Result<Option<Shape>> {
        let Some((name, types, ints)) = opaque::target_parts(self.pools, ty) else { return Ok(None) };
        Ok(Some(match (name, types, ints) {
            ("Image" | "SignedImage", &[sampled], _) => self.image_shape(sampled, ints)?,
            ("SampledImage", &[sampled], _) => {
                let image = self.image_shape(sampled, ints)?;
                let image = self.shaped(image);
                return self.sampled_image_shape(image).map(Some);
            }
            ("CooperativeMatrixKHR", &[element], &[scope, rows, columns, role]) => {
                self.matrix_shape(element, [scope, rows, columns, role])?
            }
            ("Pipe", [], &[access @ 0..=2]) => Shape::Pipe(access),
            ("NamedBarrier", [], []) => {
                Needs::default().capability(self.cx.options, Capability::NamedBarrier, "a named barrier")?;
                Shape::Handle(Op::TypeNamedBarrier)
            }
            ("PipeStorage", [], []) => {
                Needs::default().capability(self.cx.options, Capability::PipeStorage, "pipe storage")?;
                Shape::Handle(Op::TypePipeStorage)
            }
            (_, [], []) if let Some(entry) = opaque::SIMPLE.iter().find(|entry| entry.0 == name) => {
                Shape::Handle(entry.2)
            }
            _ => return Ok(None),
        }))
    }

    fn image_shape(&mut self, sampled: TypeId, ints: &[u32]) -> Result<Shape> {
        let sampled = self.ty(sampled)?;
        let is_texel = match *self.shape(sampled) {
            Shape::Int(bits) => bits < 64,
            Shape::Void | Shape::Float(_) => true,
            _ => false,
        };
        match *ints {
            [
                dim @ (0..=2 | 5),
                depth @ 0..=2,
                arrayed @ 0..=1,
                multisampled @ 0..=1,
                0..=2,
                0,
                ref access @ ..,
            ] if is_texel && matches!(access, [] | [0..=2]) => {
                let access = access.first().copied().unwrap_or(0);
                // Whether a kernel's image is sampled is known only at run time.
                Ok(Shape::Image(sampled, [dim, depth, arrayed, multisampled, 0, 0, access]))
            }
            _ => refuse!("a kernel has no image of {} with the operands {ints:?}", self.describe(sampled)),
        }
    }

    pub fn sampled_image_shape(&self, image: Ty) -> Result<Shape> {
        match self.shape(image) {
            Shape::Image(_, operands) if operands[0] != Dim::DimBuffer as u32 => {
                Ok(Shape::SampledImage(image))
            }
            _ => refuse!("{} cannot be sampled", self.describe(image)),
        }
    }

    /// The type of something of type `ty` in `class`, with what was inferred of it.
    pub fn inferred_type(&mut self, class: Option<Class<'a>>, ty: TypeId) -> Result<Ty> {
        self.inferred_at(class, ty, 0)
    }

    fn inferred_at(&mut self, class: Option<Class<'a>>, ty: TypeId, depth: u32) -> Result<Ty> {
        match (class.and_then(Class::meaning), self.pools.address_space(ty)) {
            (Some(Pointee::Handle(handle)), _) => self.ty(handle),
            (Some(Pointee::PointsTo(pointee)), Some(space)) if depth < MAX_POINTER_DEPTH => {
                // A pointee that SPIR-V lacks is no error, as long as nothing has that type.
                match self.inferred_at(class.and_then(Class::content), pointee, depth + 1) {
                    Ok(pointee) => Ok(self.pointer_type(self.storage_class(space)?, pointee)),
                    Err(_) => self.ty(ty),
                }
            }
            _ => self.ty(ty),
        }
    }

    /// The type of the result of the instruction that is being translated, or of a constant expression.
    pub fn result_type(&mut self, ty: TypeId) -> Result<Ty> {
        let class = self.inst.filter(|&inst| self.pools.is_pointer(ty) && self.body[inst].ty == ty);
        self.inferred_type(class.and_then(|inst| self.cx.pointees.of_value(self.global, inst.into())), ty)
    }

    /// The type of a function.
    pub fn signature(&mut self, function: GlobalId) -> Result<Ty> {
        if let Some(&known) = self.cache.signatures.get(&function) {
            return Ok(known);
        }
        let (Some(signature), Some(details)) =
            (self.module.signature(function), self.module[function].function())
        else {
            refuse!("`@{}` is not a function", self.module.display_name(function));
        };
        if signature.variadic {
            refuse!("SPIR-V has no variadic functions, such as `@{}`", self.module.display_name(function));
        }
        if signature.params.len() > MAX_PARAMETERS {
            refuse!("a function may have at most {MAX_PARAMETERS} parameters");
        }
        let attributes = self.pools.attr_list(details.attributes);
        let mut params = Vec::with_capacity(signature.params.len());
        for (position, &param) in signature.params.iter().enumerate() {
            let by_value = self.pools.attr_set(attributes.param(position)).ty(AttrKind::ByVal);
            params.push(match (by_value, self.pools.address_space(param)) {
                // The pointee says how much is copied, so it is not left to inference.
                (Some(copied), Some(space)) => {
                    let copied = self.ty(copied)?;
                    self.pointer_type(self.storage_class(space)?, copied)
                }
                _ => self
                    .inferred_type(self.cx.pointees.of_value(function, Value::arg(position as u32)), param)?,
            });
        }
        let result = self.inferred_type(self.cx.pointees.of_result(function), signature.ret)?;
        let ty = self.shaped(Shape::Function(result, params.into()));
        self.cache.signatures.insert(function, ty);
        Ok(ty)
    }

    /// The result and the parameters of a function.
    pub fn signature_parts(&mut self, function: GlobalId) -> Result<(Ty, &'a [Ty])> {
        let signature = self.signature(function)?;
        let Shape::Function(result, params) = self.shape(signature) else {
            unreachable!("it was made as one")
        };
        Ok((*result, params))
    }

    /// The type of a composite's member.
    pub fn member_type(&self, composite: Ty, index: u32) -> Result<Ty> {
        match self.shape(composite) {
            Shape::Vector(element, _) | Shape::Array(element, _) => Ok(*element),
            Shape::Struct(members, _) if let Some(&member) = members.get(index as usize) => Ok(member),
            _ => refuse!("{} has no member {index}", self.describe(composite)),
        }
    }
}
