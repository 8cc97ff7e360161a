//! Intrinsics on illegal types: lane by lane, as reductions, as shuffles, or as masked accesses.

use attrium_ir::{BinaryOp, Call, Flags, Inst, Op, StructBody, Type, TypeId, Value};
use smallvec::smallvec;

use super::Lowered;
use super::code::{Code, Values};
use super::function::{Lowering, Outcome};
use super::operations::Scalar;

/// The intrinsics in which a lane of the result depends only on that lane of the operands.
const LANEWISE: &str = "abs acos arithmetic.fence asin atan atan2 bitreverse bswap canonicalize ceil copysign cos \
    cosh ctlz ctpop cttz exp exp10 exp2 fabs floor fma fmuladd fptosi.sat fptoui.sat frexp fshl fshr is.fpclass ldexp \
    llrint llround log log10 log2 lrint lround maximum maximumnum maxnum minimum minimumnum minnum modf nearbyint pow \
    powi ptrmask rint round roundeven sadd.sat sadd.with.overflow scmp sin sincos sinh smax smin smul.with.overflow \
    sqrt sshl.sat ssub.sat ssub.with.overflow tan tanh trunc uadd.sat uadd.with.overflow ucmp umax umin \
    umul.with.overflow ushl.sat usub.sat usub.with.overflow";

/// How the names of the intrinsics start that are taken apart whatever their types.
pub(super) const ACROSS_LANES: [&str; 14] = [
    "masked.",
    "stepvector",
    "get.active.lane.mask",
    "vector.reverse",
    "vector.extract",
    "vector.insert",
    "vector.splice",
    "vector.interleave",
    "vector.deinterleave",
    "vector.partial.reduce.",
    "experimental.cttz.elts",
    "experimental.vector.compress",
    "experimental.vector.extract.last.active",
    "experimental.vector.match",
];

impl Code<'_> {
    /// An intrinsic on scalars, with the limbs of each of its results.
    fn scalar_intrinsic(
        &mut self,
        name: &str,
        results: &[TypeId],
        args: &[Scalar<'_>],
        flags: Flags,
    ) -> Lowered<Vec<Values>> {
        let types = self.types;
        if args.iter().map(|arg| &arg.0).chain(results).any(|&ty| types.is_lowered(ty)) {
            return self.integer_intrinsic(name, results[0], args);
        }
        let args: Values = args.iter().map(|arg| arg.1[0]).collect();
        if let [result] = *results {
            return Ok(vec![smallvec![self.intrinsic(name, result, &args, flags)?]]);
        }
        let ty = self.pools.intern_type(Type::Struct(StructBody { fields: results.into(), packed: false }));
        let all = self.intrinsic(name, ty, &args, flags)?;
        let field = |(&ty, index)| smallvec![self.op(Op::ExtractValue, ty, &[all, Value::index(index)])];
        Ok(results.iter().zip(0..).map(field).collect())
    }
}

impl Lowering<'_> {
    /// A call of `llvm.NAME`.
    pub fn intrinsic(&mut self, name: &str, inst: Inst, call: Call<'_>) -> Lowered<Outcome> {
        let (types, args) = (self.types, call.args);
        types.parts(inst.ty)?;
        if LANEWISE.split(' ').any(|each| each == name) {
            return self.lanewise(name, inst, args);
        }
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            return self.reduce(operation, inst, args).map(Outcome::Lanes);
        }
        let len = u64::from(types.lanes(inst.ty).1);
        let last = args.last().and_then(|&arg| types.pools.as_signed(arg)).unwrap_or(0);
        let lanes = 0..len;
        Ok(Outcome::Lanes(match name {
            "expect" | "expect.with.probability" | "ssa.copy" => {
                return self.parts(args[0]).map(Outcome::Parts);
            }
            "is.constant" => smallvec![types.pools.zero(TypeId::I1)],
            "fake.use" => Values::new(),
            "stepvector" => {
                let bits = types.width(types.lanes(inst.ty).0);
                lanes.flat_map(|lane| self.code.int(bits, lane as i64).limbs).collect()
            }
            "vector.reverse" => self.pick(args, lanes.rev().map(Some))?,
            "vector.extract" => self.pick(&args[..1], lanes.map(|lane| lane.checked_add_signed(last)))?,
            "vector.insert" => {
                let inserted = last as u64..last as u64 + u64::from(types.lanes(self.type_of(args[1])).1);
                let pick =
                    |lane| Some(if inserted.contains(&lane) { len + lane - inserted.start } else { lane });
                self.pick(&args[..2], lanes.map(pick))?
            }
            "vector.splice.left" | "vector.splice.right" if args[2].is_constant() => {
                let first = if name.ends_with("left") { last } else { len as i64 - last };
                self.pick(&args[..2], lanes.map(|lane| lane.checked_add_signed(first)))?
            }
            _ if name.starts_with("vector.interleave") => {
                let ways = args.len() as u64;
                self.pick(args, lanes.map(|lane| Some(lane % ways * (len / ways) + lane / ways)))?
            }
            _ if name.starts_with("vector.deinterleave") => {
                let (ways, len) =
                    (types.element_count(inst.ty), types.element_count(types.element(inst.ty, 0)));
                let fields =
                    (0..ways).map(|way| self.pick(args, (0..len).map(|lane| Some(lane * ways + way))));
                let fields = fields.collect::<Lowered<_>>()?;
                return Ok(self.structure(inst.ty, fields));
            }
            _ if let Some(operation) = name.strip_prefix("vector.partial.reduce.") => {
                self.reduce_partly(operation, inst, args)?
            }
            _ if let Some(lanes) = self.with_mask(name, inst.ty, call)? => lanes,
            // The operand of an illegal width is a size, or the value that is handed back. Either way its lowest limb
            // will do.
            "annotation" | "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                let mut limbs = if inst.ty == TypeId::VOID { Values::new() } else { self.parts(args[0])? };
                let args = args.iter().map(|&arg| self.single(arg)).collect::<Lowered<Values>>()?;
                let ret = limbs.first().map_or(TypeId::VOID, |&limb| self.code.type_of(limb));
                let result = self.code.intrinsic(name, ret, &args, inst.flags)?;
                self.code.node(result).is_kept = true;
                limbs.iter_mut().take(1).for_each(|limb| *limb = result);
                limbs
            }
            _ => return Err(format!("llvm.{name} cannot be split, and SPIR-V lacks one of its types")),
        }))
    }

    fn lanewise(&mut self, name: &str, inst: Inst, args: &[Value]) -> Lowered<Outcome> {
        let types = self.types;
        let fields = types.pools.struct_body(inst.ty).map(|body| &body.fields[..]);
        let results: Vec<TypeId> = fields.unwrap_or(&[inst.ty]).iter().map(|&ty| types.lanes(ty).0).collect();
        let mut lanes = vec![Values::new(); results.len()];
        self.for_each_lane(args, |code, scalars| {
            let limbs = code.scalar_intrinsic(name, &results, scalars, inst.flags)?;
            lanes.iter_mut().zip(limbs).for_each(|(lanes, limbs)| lanes.extend(limbs));
            Ok(())
        })?;
        Ok(if fields.is_some() { self.structure(inst.ty, lanes) } else { Outcome::Lanes(lanes.remove(0)) })
    }

    /// A struct, from the lanes of each field.
    fn structure(&mut self, ty: TypeId, fields: Vec<Values>) -> Outcome {
        let mut parts = Values::new();
        for (lanes, index) in fields.into_iter().zip(0..) {
            let field = self.types.element(ty, index);
            parts.extend(if self.types.is_lowered(field) {
                lanes
            } else {
                self.settle(field, Outcome::Lanes(lanes))
            });
        }
        if !self.types.is_lowered(ty) {
            parts = smallvec![self.code.bundle(ty, &parts)];
        }
        Outcome::Parts(parts)
    }

    /// Folds the lanes in order, after the start value if there is one.
    fn reduce(&mut self, operation: &str, inst: Inst, args: &[Value]) -> Lowered<Values> {
        let mut limbs = Values::new();
        for &arg in args {
            limbs.extend(self.lanes(arg)?);
        }
        let name = match operation {
            "fmax" => "maxnum",
            "fmin" => "minnum",
            "fmaximum" => "maximum",
            "fminimum" => "minimum",
            other => other,
        };
        let (first, rest) = limbs.split_at(self.types.parts(inst.ty)?.len());
        rest.chunks(first.len()).try_fold(Values::from(first), |so_far, lane| {
            let operands = [(inst.ty, &so_far[..]), (inst.ty, lane)];
            match BinaryOp::from_keyword(name) {
                Some(op) => self.code.scalar(Inst { op: Op::Binary(op), ..inst }, &operands),
                None => Ok(self.code.scalar_intrinsic(name, &[inst.ty], &operands, inst.flags)?.remove(0)),
            }
        })
    }

    /// Adds the lanes of a long vector to those of a short one, in turn.
    fn reduce_partly(&mut self, operation: &str, inst: Inst, args: &[Value]) -> Lowered<Values> {
        let (element, len) = self.types.lanes(inst.ty);
        let op = Op::Binary(if operation == "fadd" { BinaryOp::FAdd } else { BinaryOp::Add });
        let (mut sums, terms) = (self.lanes(args[0])?, self.lanes(args[1])?);
        let size = sums.len() / len as usize;
        for (lane, term) in terms.chunks(size).enumerate() {
            let sum = &mut sums[lane % len as usize * size..][..size];
            let next =
                self.code.scalar(Inst { op, ty: element, ..inst }, &[(element, sum), (element, term)])?;
            sum.copy_from_slice(&next);
        }
        Ok(sums)
    }
}
