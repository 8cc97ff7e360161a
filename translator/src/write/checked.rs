//! Adds an instruction whose operands come from a call, and so may be of any type.
//!
//! They are converted where OpenCL C and SPIR-V differ only in spelling, and refused otherwise.

use attrium_ir::FloatKind;
use rspirv::spirv::{
    Capability, GroupOperation, MemoryAccess, MemorySemantics, Op, OpenclStd100Op, Scope, StorageClass,
};

use super::Result;
use super::atomics::{ALL_MEMORY, float_capability};
use super::builder::Builder;
use super::code::{Ty, Val, Word};
use super::constants::{Vals, Words};
use super::items::Shape;
use super::signatures::{self, Kind, Signature};
use crate::{Error, Version, grammar};

impl Builder<'_> {
    /// Adds `op`, and gives its result as a `ty`. A Boolean becomes 1, or -1 in a lane, if an integer is wanted.
    pub fn checked(&mut self, op: Op, ty: Ty, args: &[Val]) -> Result<Val> {
        let name = grammar::instruction(op).opname;
        let Some(signature) = signatures::of_instruction(op) else {
            refuse!("a call cannot stand for Op{name}")
        };
        let (result, operands, words) =
            self.fit(&signature, ty, args).map_err(|error| within(&format!("Op{name}"), error))?;
        self.check_instruction(op, result, &operands)?;
        if signature.result == Kind::Nothing {
            self.effect(op, &words);
            return Ok(Val { ty: result, ..Val::default() });
        }
        let value = self.op(op, result, &words);
        Ok(if self.is_bool(result) && self.is_int(ty) {
            self.resize(value, ty, self.lanes(ty) > 1)
        } else {
            value
        })
    }

    pub fn checked_effect(&mut self, op: Op, args: &[Val]) -> Result<()> {
        let void = self.shaped(Shape::Void);
        self.checked(op, void, args).map(drop)
    }

    pub fn checked_extended(&mut self, op: OpenclStd100Op, ty: Ty, args: &[Val]) -> Result<Val> {
        let Some(signature) = signatures::of_extended(op) else { return self.printf(args) };
        if args.iter().map(|arg| arg.ty).chain([ty]).any(|ty| self.is_bfloat(ty)) {
            return self.extended_on_bfloats(op, &signature, ty, args);
        }
        let fitted = self.fit(&signature, ty, args).and_then(|(result, operands, words)| {
            self.check_extended(op, result, &operands)?;
            Ok(self.extended(op, result, &words))
        });
        fitted.map_err(|error| within(&format!("OpenCL.std's `{op:?}`"), error))
    }

    /// OpenCL.std does not take `bfloat`, so those are computed as floats, and moved as integers.
    fn extended_on_bfloats(
        &mut self,
        op: OpenclStd100Op,
        signature: &Signature,
        ty: Ty,
        args: &[Val],
    ) -> Result<Val> {
        const QUIET_NAN: u64 = 0x7fc0;
        let computes = signature.result == Kind::Floats
            && op != OpenclStd100Op::nextafter
            && signature.operands.iter().all(|kind| matches!(kind, Kind::Same | Kind::Int32Lanes));
        let moves = matches!(op, OpenclStd100Op::vloadn | OpenclStd100Op::vstoren);
        if op == OpenclStd100Op::nan && self.is_bfloat(ty) {
            return Ok(self.int(ty, QUIET_NAN));
        } else if !computes && !moves {
            refuse!("OpenCL.std's `{op:?}` does not take `bfloat`");
        }
        let stand_in = self.shaped(if computes { Shape::Float(FloatKind::Float) } else { Shape::Int(16) });
        let convert = if computes { Self::convert_floats } else { Self::bitcast };
        let replaced = |this: &mut Self, ty| {
            if this.is_bfloat(ty) { this.vector_type(stand_in, this.lanes(ty)) } else { ty }
        };
        let mut operands = Vals::new();
        for &arg in args {
            let ty = replaced(self, arg.ty);
            operands.push(convert(self, arg, ty));
        }
        let result = replaced(self, ty);
        let mut result = self.checked_extended(op, result, &operands)?;
        if let (OpenclStd100Op::fma, &[left, right, addend]) = (op, &operands[..])
            && args.iter().all(|arg| arg.ty == ty)
        {
            result = self.off_the_tie(result, [left, right, addend]);
        }
        Ok(if self.is_bfloat(ty) && signature.result != Kind::Nothing {
            convert(self, result, ty)
        } else {
            result
        })
    }

    fn printf(&mut self, args: &[Val]) -> Result<Val> {
        let Some((&format, rest)) = args.split_first() else { refuse!("`printf` needs a format") };
        const RELAXED: &str = "SPV_EXT_relaxed_printf_string_address_space";
        if self.pointer_parts(format)?.0 != StorageClass::UniformConstant && !self.try_extension(RELAXED) {
            let error = Error::new("the format of `printf` must be in address space 2");
            return Err(error.with_hint(format!("allow another with --spirv-ext=+{RELAXED}")));
        }
        let (ty, format) = (self.int_type(32), self.byte_pointer(format)?);
        let words: Words = [format].iter().chain(rest).map(|&arg| arg.into()).collect();
        Ok(self.extended(OpenclStd100Op::printf, ty, &words))
    }

    /// The type of the result, and the operands as values and as words.
    fn fit(&mut self, signature: &Signature, ty: Ty, args: &[Val]) -> Result<(Ty, Vals, Words)> {
        let wanted = signature.operands.len();
        if !(signature.required..=wanted).contains(&args.len()) {
            refuse!("it takes {} operands, not {}", args.len().clamp(signature.required, wanted), args.len());
        }
        let result = match signature.result {
            Kind::Nothing => self.shaped(Shape::Void),
            Kind::Handle(op) => self.shaped(Shape::Handle(op)),
            Kind::Bool if self.lanes(ty) == 1 => self.int_type(1),
            Kind::Bools => self.ints_like(ty, 1),
            kind if self.is_kind(kind, ty, ty) => ty,
            _ => refuse!("its result cannot be {}", self.describe(ty)),
        };
        let (mut operands, mut words) = (Vals::from_slice(args), Words::new());
        for (index, &kind) in signature.operands[..args.len()].iter().enumerate() {
            let operand = self.convert(kind, operands[index], result, &operands)?;
            if !self.is_kind(kind, operand.ty, result) || !self.is_allowed_constant(kind, operand, result) {
                refuse!("operand {} cannot be {}, or not this one", index + 1, self.describe(operand.ty));
            }
            words.push(match kind {
                Kind::Access
                    if (self.literal(operand)? & MemoryAccess::ALIGNED.bits() != 0)
                        != (index + 1 < args.len()) =>
                {
                    refuse!("an alignment must follow the memory operands exactly if they announce one")
                }
                Kind::Literal(_) | Kind::LaneCount | Kind::Access | Kind::Alignment => {
                    Word::from(self.literal(operand)?)
                }
                _ => operand.into(),
            });
            operands[index] = operand;
        }
        Ok((result, operands, words))
    }

    /// `value` as a `ty`, which OpenCL C may give as a scalar for all lanes.
    fn spread(&mut self, value: Val, ty: Ty) -> Result<Val> {
        if value.ty == self.scalar(ty) { Ok(self.splat(value, ty)) } else { self.coerce(value, ty) }
    }

    fn convert(&mut self, kind: Kind, value: Val, result: Ty, operands: &[Val]) -> Result<Val> {
        let is_scalar_int = matches!(self.shape(value.ty), Shape::Int(_));
        let pointee = match kind {
            Kind::Bool | Kind::Bools | Kind::BoolVector if self.is_int(value.ty) => {
                return Ok(self.truth(value));
            }
            Kind::BoolLanes => {
                let value = if self.is_int(value.ty) { self.truth(value) } else { value };
                let ty = self.ints_like(result, 1);
                return self.spread(value, ty);
            }
            Kind::Int32Lanes => {
                let ty = self.ints_like(result, 32);
                return self.spread(value, ty);
            }
            Kind::Size | Kind::Int32 | Kind::Scope | Kind::Group if is_scalar_int => {
                let ty = if kind == Kind::Size { self.size_type() } else { self.int_type(32) };
                return Ok(self.resize(value, ty, false));
            }
            Kind::Semantics | Kind::ReadSemantics | Kind::WriteSemantics => {
                return Ok(self.kernel_semantics(kind, value));
            }
            Kind::Same => return self.spread(value, result),
            Kind::Part => return self.coerce(value, self.member_type(result, 0)?),
            Kind::Like(index) => return self.coerce(value, operands[index].ty),
            Kind::Handle(op) => {
                let ty = self.shaped(Shape::Handle(op));
                return self.coerce(value, ty);
            }
            Kind::Generic => return self.change_class(value, StorageClass::Generic),
            Kind::Bytes(class) => {
                let pointer = self.change_class(value, class)?;
                return self.byte_pointer(pointer);
            }
            Kind::DeviceEvents => return self.device_events(value),
            Kind::Events => self.shaped(Shape::Handle(Op::TypeEvent)),
            Kind::ToSame => result,
            Kind::ToInt32Lanes => self.ints_like(result, 32),
            Kind::ToInt32 => self.int_type(32),
            Kind::To(index) => operands[index].ty,
            Kind::ToPart => self.scalar(result),
            Kind::ToPartOf(index) => self.scalar(operands[index].ty),
            Kind::ToHalf => self.shaped(Shape::Float(FloatKind::Half)),
            _ => return Ok(value),
        };
        if self.pointer_parts(value)?.0 == StorageClass::Input {
            refuse!("it cannot access Input memory");
        }
        if !matches!(kind, Kind::ToPart | Kind::ToHalf) || *self.shape(result) == Shape::Void {
            self.check_writable(value)?;
        }
        self.pointer_to(value, pointee)
    }

    pub fn device_events(&mut self, pointer: Val) -> Result<Val> {
        let event = self.shaped(Shape::Handle(Op::TypeDeviceEvent));
        let ty = self.pointer_type(StorageClass::Generic, event);
        self.coerce(pointer, ty)
    }

    /// Constant semantics with one ordering that the access can have, and only the memories that a kernel has.
    fn kernel_semantics(&mut self, kind: Kind, semantics: Val) -> Val {
        use MemorySemantics as M;
        let Some(bits) = self.known_bits(semantics).filter(|_| self.is_int(semantics.ty)) else {
            return semantics;
        };
        let bits = M::from_bits_retain(bits as u32);
        let acquires = kind != Kind::WriteSemantics && bits.intersects(M::ACQUIRE | M::ACQUIRE_RELEASE);
        let releases = kind != Kind::ReadSemantics && bits.intersects(M::RELEASE | M::ACQUIRE_RELEASE);
        let order = match (acquires, releases) {
            _ if bits.contains(M::SEQUENTIALLY_CONSISTENT) => M::SEQUENTIALLY_CONSISTENT,
            (true, true) => M::ACQUIRE_RELEASE,
            (true, false) => M::ACQUIRE,
            (false, true) => M::RELEASE,
            (false, false) => M::empty(),
        };
        self.uint((order | bits & (ALL_MEMORY | M::SUBGROUP_MEMORY | M::IMAGE_MEMORY)).bits())
    }

    fn is_kind(&self, kind: Kind, ty: Ty, result: Ty) -> bool {
        let (lanes, bits) = (self.lanes(ty), self.bits(ty));
        let (is_int, is_float, is_bool) = (self.is_int(ty), self.is_float(ty), self.is_bool(ty));
        let (is_number, has_lanes) = (is_int || is_float, lanes == self.lanes(result));
        match kind {
            Kind::Bool => is_bool && lanes == 1,
            Kind::Bools => is_bool,
            Kind::BoolVector => is_bool && lanes > 1,
            Kind::Int
            | Kind::Size
            | Kind::Literal(_)
            | Kind::LaneCount
            | Kind::ClusterSize
            | Kind::Access
            | Kind::Alignment => is_int && lanes == 1,
            Kind::Ints => is_int,
            Kind::Int32
            | Kind::Constant
            | Kind::Scope
            | Kind::Group
            | Kind::Semantics
            | Kind::ReadSemantics
            | Kind::WriteSemantics => is_int && bits == 32 && lanes == 1,
            Kind::Int32s => is_int && bits == 32,
            Kind::Float => is_float && lanes == 1,
            Kind::Floats => is_float,
            Kind::FloatVector => is_float && lanes > 1,
            Kind::Point => is_float && lanes <= 4,
            Kind::Number => is_number && lanes == 1,
            Kind::Numbers => is_number,
            Kind::NumberVector => is_number && lanes > 1,
            Kind::Plain => is_number || is_bool,
            Kind::Ballot => is_int && bits == 32 && lanes == 4,
            Kind::LocalId => is_int && lanes <= 3,
            Kind::Pair => {
                matches!(self.shape(ty), Shape::Struct(members, _) if matches!(**members, [a, b] if a == b && self.is_int(a)))
            }
            Kind::Pipe(wanted) => {
                matches!(*self.shape(ty), Shape::Pipe(access @ 0..2) if wanted.is_none_or(|wanted| wanted == access))
            }
            Kind::VectorOfSame => lanes > 1 && self.scalar(ty) == result,
            Kind::IntLanes => is_int && has_lanes,
            Kind::FloatLanes => is_float && has_lanes,
            Kind::IntLanesOf(width) => is_int && has_lanes && bits == width,
            Kind::FloatLanesOf(width) => is_float && has_lanes && bits == width,
            Kind::Coordinate => is_int && bits == 32 && lanes == 2,
            Kind::Clock => is_int && matches!((bits, lanes), (64, 1) | (32, 2)),
            Kind::Image => matches!(self.shape(ty), Shape::Image(..)),
            Kind::SampledImage => matches!(self.shape(ty), Shape::SampledImage(_)),
            Kind::Matrix => matches!(self.shape(ty), Shape::Matrix(..)),
            Kind::IntLanesNarrower(divisor) => is_int && has_lanes && bits * divisor == self.bits(result),
            Kind::Resized => has_lanes && ty != result && if self.is_int(result) { is_int } else { is_float },
            Kind::Pointer => matches!(self.shape(ty), Shape::Pointer(..)),
            // Operands of these kinds have been converted to fit already.
            Kind::Nothing
            | Kind::Handle(_)
            | Kind::Same
            | Kind::Part
            | Kind::Like(_)
            | Kind::BoolLanes
            | Kind::Int32Lanes
            | Kind::Generic
            | Kind::Bytes(_)
            | Kind::DeviceEvents
            | Kind::Events
            | Kind::ToSame
            | Kind::ToInt32Lanes
            | Kind::ToInt32
            | Kind::To(_)
            | Kind::ToPart
            | Kind::ToPartOf(_)
            | Kind::ToHalf => true,
        }
    }

    fn is_allowed_constant(&self, kind: Kind, value: Val, result: Ty) -> bool {
        let bits = self.known_bits(value);
        match kind {
            Kind::Scope => bits.is_none_or(|scope| scope <= Scope::Invocation as u64),
            Kind::Group => {
                bits.is_none_or(|scope| scope == Scope::Workgroup as u64 || scope == Scope::Subgroup as u64)
            }
            Kind::Literal(limit) => bits.is_some_and(|literal| literal < limit.into()),
            Kind::LaneCount => bits == Some(self.lanes(result).into()),
            Kind::ClusterSize | Kind::Alignment => bits.is_some_and(u64::is_power_of_two),
            Kind::Constant => self.constant_opcode(value).is_some_and(|op| op != Op::Undef),
            Kind::Access => bits.is_some_and(|flags| flags < 2 * u64::from(MemoryAccess::NONTEMPORAL.bits())),
            _ => true,
        }
    }

    /// Declares what `op` needs, and checks the rules that tie its operands together.
    fn check_instruction(&mut self, op: Op, result: Ty, operands: &[Val]) -> Result<()> {
        let what = format!("Op{op:?}");
        let types = || operands.iter().map(|operand| operand.ty).chain([result]);
        let is_conversion = (Op::ConvertFToU as u32..=Op::FConvert as u32).contains(&(op as u32));
        if !is_conversion && types().any(|ty| self.is_bfloat(ty)) {
            match op {
                Op::Select | Op::SubgroupMatrixMultiplyAccumulateINTEL => {}
                Op::Dot => self.require(Capability::BFloat16DotProductKHR, &what)?,
                _ => refuse!("{what} does not take `bfloat`"),
            }
        }
        if what.starts_with("OpAtomic") {
            let accessed = self.pointer_parts(operands[0])?.1;
            if self.is_int(accessed) && self.bits(accessed) == 64 {
                self.require(Capability::Int64Atomics, &what)?;
            }
            return float_capability(op, self.bits(accessed))
                .map_or(Ok(()), |capability| self.require(capability, &what));
        }
        match (op, operands) {
            (Op::SizeOf, _) => self.require_version(Version::V1_1, &what)?,
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => {
                return self.require_version(Version::V1_4, &what);
            }
            (Op::CooperativeMatrixMulAddKHR, &[a, b, c, ..]) => {
                self.check_product([a.ty, b.ty, c.ty, result])?
            }
            (Op::ReadClockKHR, &[scope]) if !matches!(self.known_bits(scope), None | Some(1..=3)) => {
                refuse!("{what} reads the clock of the device, the work-group or the subgroup");
            }
            (Op::GroupNonUniformBroadcast, &[.., id]) if self.known_bits(id).is_none() => {
                self.require_version(Version::V1_5, "a broadcast from a variable work-item")?;
            }
            (Op::GroupAsyncCopy, &[_, to, from, ..]) => {
                use StorageClass::{CrossWorkgroup, Workgroup};
                let ((to, element), (from, source)) = (self.pointer_parts(to)?, self.pointer_parts(from)?);
                let is_across =
                    matches!((to, from), (Workgroup, CrossWorkgroup) | (CrossWorkgroup, Workgroup));
                if !is_across || element != source || self.bits(element) < 8 {
                    refuse!("{what} copies numbers between global and local memory");
                }
            }
            (_, &[_, operation, ..])
                if signatures::of_instruction(op)
                    .is_some_and(|s| s.operands.get(1) == Some(&Kind::Literal(4))) =>
            {
                let is_clustered = self.literal(operation)? == GroupOperation::ClusteredReduce as u32;
                if is_clustered != (operands.len() == 4) {
                    refuse!("{what} has a size of cluster exactly if it reduces clusters");
                }
                if is_clustered {
                    return self.require(Capability::GroupNonUniformClustered, &what);
                }
            }
            _ => {}
        }
        // Where there is a choice, the first that is not for shaders.
        let mut capabilities = grammar::instruction(op).capabilities.iter();
        capabilities
            .find(|&&capability| capability != Capability::Shader)
            .map_or(Ok(()), |&capability| self.require(capability, &what))
    }

    /// Checks the rules that tie the operands of an extended instruction together.
    fn check_extended(&self, op: OpenclStd100Op, result: Ty, operands: &[Val]) -> Result<()> {
        use OpenclStd100Op::*;
        let first = operands[0].ty;
        let holds = match op {
            cross => self.lanes(result) >= 3,
            length | fast_length | distance | fast_distance => self.scalar(first) == result,
            shuffle | shuffle2 => {
                self.scalar(first) == self.scalar(result) && self.lanes(first) != 3 && self.lanes(result) != 3
            }
            vload_half | vload_halfn | vloada_halfn => self.bits(result) == 32,
            vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
                self.bits(first) >= 32
            }
            prefetch => {
                let (class, element) = self.pointer_parts(operands[0])?;
                class == StorageClass::CrossWorkgroup && self.bits(element) >= 8
            }
            _ => true,
        };
        if !holds {
            refuse!("it does not take {} and give {}", self.describe(first), self.describe(result));
        }
        Ok(())
    }
}

fn within(instruction: &str, error: Error) -> Error {
    Error::new(format!("the call does not fit {instruction}: {}", error.message()))
}
