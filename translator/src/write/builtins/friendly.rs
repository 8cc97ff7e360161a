//! Calls of `__spirv_NAME`, which stand for the instruction of that name with the arguments as operands.
//!
//! Suffixes after `_R` tell overloads apart, and may ask for saturation or a rounding mode.

use attrium_ir::{Align, CastOp, Through, TypeId};
use rspirv::spirv::{ImageOperands, MemoryAccess, Op, OpenclStd100Op};

use super::Site;
use super::dot::is_integer_dot;
use super::numbers::Conversion;
use crate::grammar;
use crate::opencl::mangling::{self, CType};
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::casts::is_within_generic;
use crate::write::code::{Ty, Val, Word};
use crate::write::items::{Constant, Item, Shape};
use crate::write::memory::memory_operands;
use crate::write::recognize::{builtin_variable, number_type, split_type_name};

/// The instruction that does what one that later versions have removed did.
fn successor(op: Op) -> Op {
    match op {
        Op::LessOrGreater => Op::FOrdNotEqual,
        Op::AtomicCompareExchangeWeak => Op::AtomicCompareExchange,
        _ => op,
    }
}

impl Builder<'_> {
    /// `None` if `name` is that of no instruction or variable.
    pub(super) fn friendly(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        if let Some(name) = name.strip_prefix("ocl_") {
            let name = name.split("_R").next().unwrap_or(name).trim_end_matches('_');
            let Some(op) = grammar::extended_named(name) else { return Ok(None) };
            site.args = self.values(site.sources)?;
            if op == OpenclStd100Op::prefetch {
                self.use_declared_pointees(site)?;
            }
            return self.checked_extended(op, site.ty, &site.args).map(Some);
        }
        if let Some(builtin) = builtin_variable(name) {
            site.args = self.values(site.sources)?;
            return self.work_item(builtin, &site.args, site.ty).map(Some);
        }
        let (stem, suffixes) = name.split_at(name.find('_').unwrap_or(name.len()));
        // An instruction loses its suffix when its extension joins the core.
        let op = grammar::instruction_named(stem)
            .or_else(|| grammar::instruction_named(stem.strip_suffix("KHR")?));
        let Some(op) = op.map(successor) else { return Ok(None) };
        if op == Op::EnqueueKernel
            || stem.starts_with("GetKernel") && !stem.contains("Subgroups") && !stem.contains("LocalSize")
        {
            return self.block_call(op, name, site).map(Some);
        }
        for &source in site.sources {
            let mut arg = self.value_or_sampled_image(source)?;
            if let Some(&[image, sampler]) = self.sampled_images.get(&arg.id) {
                arg = if stem.starts_with("Image") {
                    self.sampled_image(image, sampler)?
                } else {
                    self.value(source)?
                };
            }
            site.args.push(arg);
        }
        let returned = suffixes.trim_start_matches('_').strip_prefix('R').and_then(split_type_name);
        let extension = match &returned {
            Some((ty, _)) if ty.is_unsigned() => ImageOperands::ZERO_EXTEND,
            _ => ImageOperands::NONE,
        };
        if let Some(result) = self.image_instruction(op, site, extension)? {
            return Ok(Some(result));
        }
        if let Some(result) = self.on_matrices(op, site.ty, &site.args)? {
            return Ok(Some(result));
        }
        let conversion =
            Conversion::parse(returned.map_or(suffixes, |returned| returned.1)).unwrap_or_default();
        self.friendly_instruction(op, name, site, conversion).map(Some)
    }

    fn friendly_instruction(
        &mut self,
        op: Op,
        name: &str,
        site: &mut Site<'_>,
        conversion: Conversion,
    ) -> Result<Val> {
        use Op::*;
        let ty = site.ty;
        let is_pointer = |ty| matches!(self.shape(ty), Shape::Pointer(..));
        match (op, &site.args[..]) {
            (
                ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert,
                &[value],
            ) => self.conversion(op, value, ty, conversion),
            (CopyObject, &[value]) => Ok(value),
            (Bitcast, &[value]) if is_pointer(value.ty) && is_pointer(ty) => self.coerce(value, ty),
            (Bitcast, &[value])
                if self.bits(ty).min(self.bits(value.ty)) >= 8
                    && self.total_bits(ty) == self.total_bits(value.ty) =>
            {
                Ok(self.bitcast(value, ty))
            }
            (ConvertPtrToU | Bitcast, &[value]) if matches!(self.shape(ty), Shape::Int(_)) => {
                self.cast(CastOp::PtrToInt, value, ty)
            }
            (ConvertUToPtr | Bitcast, &[value]) if matches!(self.shape(value.ty), Shape::Int(_)) => {
                self.cast(CastOp::IntToPtr, value, ty)
            }
            (GenericCastToPtr | PtrCastToGeneric, &[pointer, ..]) => {
                self.cast(CastOp::AddrSpaceCast, pointer, ty)
            }
            (GenericCastToPtrExplicit, &[pointer, ..]) => match *self.shape(ty) {
                Shape::Pointer(class, _) if is_within_generic(class) => self.cast_explicitly(pointer, class),
                _ => refuse!("a generic pointer cannot be cast to {}", self.describe(ty)),
            },
            (Load, &[pointer, ref rest @ ..]) if *self.shape(ty) != Shape::Void => {
                self.load(pointer, ty, &self.memory_literals(rest)?)
            }
            (Store, &[pointer, value, ref rest @ ..]) => {
                self.store(pointer, value, &self.memory_literals(rest)?).map(|()| self.nothing())
            }
            (SpecConstant, &[number, default]) => self.spec_constant(number, default, ty),
            (SpecConstantComposite | CompositeConstruct, parts)
                if self.member_count(ty) == Some(parts.len() as u64) =>
            {
                self.composite(ty, parts)
            }
            (AccessChain | InBoundsAccessChain | UntypedAccessChainKHR, &[pointer, index]) => {
                let matrix = self.pointed_matrix(site, pointer)?;
                self.element_address(pointer, matrix, index)
            }
            (CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR, &[pointer, second, ..]) => {
                // The stride counts what the pointer points to, so that is not left to inference.
                let matrix = self.matrix_parts(if op == CooperativeMatrixLoadKHR { ty } else { second.ty });
                let unit = self
                    .mangled_pointee(site)
                    .and_then(|unit| self.ty(unit).ok())
                    .filter(|&unit| self.bits(unit) >= 8);
                if let Some(unit) = unit.or(matrix.map(|parts| parts.0)) {
                    site.args[0] = self.pointer_to(pointer, unit)?;
                }
                self.checked(op, ty, &site.args)
            }
            (BuildNDRange, _) => self.ndrange(name, site),
            (ConstantSampler, &[addressing, normalised, filter]) => {
                let [addressing, normalised, filter] =
                    [self.literal(addressing)?, self.literal(normalised)?, self.literal(filter)?];
                let bits = self.uint(addressing.min(7) << 1 | normalised.min(1) | 0x10 << filter.min(1));
                self.sampler(bits)
            }
            (Select, &[condition, then, otherwise])
                if is_pointer(ty) && *self.shape(condition.ty) == Shape::Bool =>
            {
                let (then, otherwise) = (self.coerce(then, ty)?, self.coerce(otherwise, ty)?);
                Ok(self.select(condition, then, otherwise))
            }
            (GroupAsyncCopy | PtrDiff | SizeOf, _) => {
                self.use_declared_pointees(site)?;
                if let (GroupAsyncCopy, &mut [_, to, ref mut from, ..]) = (op, &mut site.args[..]) {
                    *from = self.pointer_to(*from, self.pointer_parts(to)?.1)?;
                }
                self.checked(op, ty, &site.args)
            }
            (_, args) if is_integer_dot(op) => self.integer_dot(op, ty, args),
            (_, args) => self.checked(op, ty, args),
        }
    }

    /// What the symbol of the callee says that its first parameter points to, if that is a number or a vector.
    fn mangled_pointee(&self, site: &Site<'_>) -> Option<TypeId> {
        let (_, params) = mangling::demangle(std::str::from_utf8(self.module.name(site.callee)).ok()?)?;
        let CType::Pointer(pointee) = params.first()?.unqualified() else { return None };
        number_type(self.pools, pointee)
    }

    /// The matrix that starts where the first argument points, which may be within a struct or an array.
    fn pointed_matrix(&mut self, site: &Site<'_>, pointer: Val) -> Result<Ty> {
        let base = self.module.pointer_base(Some(self.body), site.sources[0], Through::CASTS);
        let base = self.value(base)?;
        let first_member = |&ty: &Ty| self.member_type(ty, 0).ok();
        let nested = |pointer| {
            std::iter::successors(self.pointer_parts(pointer).ok().map(|parts| parts.1), first_member)
        };
        let own = nested(pointer).chain(nested(base)).find(|&ty| self.matrix_parts(ty).is_some());
        match own {
            Some(matrix) => Ok(matrix),
            None => refuse!("the access chain does not show which type of cooperative matrix it leads into"),
        }
    }

    fn total_bits(&self, ty: Ty) -> u32 {
        self.bits(ty) * self.lanes(ty)
    }

    fn member_count(&self, ty: Ty) -> Option<u64> {
        match *self.shape(ty) {
            Shape::Vector(_, lanes) => Some(lanes.into()),
            Shape::Array(_, id) => self.known_bits(Val { id, ty }),
            Shape::Struct(ref members, _) => Some(members.len() as u64),
            _ => None,
        }
    }

    /// The memory operands that a mask and an alignment give.
    fn memory_literals(&self, args: &[Val]) -> Result<[Word; 2]> {
        let mask = MemoryAccess::from_bits_retain(args.first().map_or(Ok(0), |&mask| self.literal(mask))?);
        let align = args.get(1).map_or(Ok(1), |&align| self.literal(align))?;
        let Some(align) = Align::from_bytes(align.into()) else { refuse!("{align} is no alignment") };
        Ok(memory_operands(
            align,
            mask.contains(MemoryAccess::VOLATILE),
            mask.contains(MemoryAccess::NONTEMPORAL),
        ))
    }

    fn spec_constant(&mut self, number: Val, mut default: Val, ty: Ty) -> Result<Val> {
        let spec_id = Some(self.literal(number)?);
        if let (Some(bits), Shape::Bool) = (self.known_bits(default), self.shape(ty)) {
            default = self.int(ty, (bits != 0).into());
        }
        let constant = self.cx.items.constant(default.id);
        let (op, operands) = match constant.map(|constant| (constant.op, constant.operands.clone())) {
            Some((Op::ConstantTrue, operands)) => (Op::SpecConstantTrue, operands),
            Some((Op::ConstantFalse, operands)) => (Op::SpecConstantFalse, operands),
            Some((Op::Constant, operands)) => (Op::SpecConstant, operands),
            _ => refuse!("the default of a specialisation constant must be a constant number"),
        };
        Ok(Val {
            id: self.intern(Item::Constant(Constant { op, ty: default.ty, operands, spec_id })),
            ty: default.ty,
        })
    }
}
