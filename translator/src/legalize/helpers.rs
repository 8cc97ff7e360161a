//! The functions that new code calls: intrinsics on legal types, and helpers for the few operations that branch.

use attrium_frontend::intrinsics::{Intrinsic, type_suffix};
use attrium_ir::BinaryOp::{Or, Shl, Sub};
use attrium_ir::{
    Align, AttrListId, BlockId, Body, CallInfo, CallingConv, EntityRef, Flags, Function, FunctionType,
    Global, GlobalId, GlobalKind, IntPredicate, Linkage, Op, TailKind, Type, TypeId, Value,
};

use super::Lowered;
use super::code::{Code, Values};
use super::integer::Int;
use super::memory::Place;
use super::types::Part;

fn block(index: usize) -> Value {
    BlockId::new(index).into()
}

impl Code<'_> {
    /// Calls the function `name`, which `make` gives if this is its first use.
    fn call_named(
        &mut self,
        name: Vec<u8>,
        (ret, args, flags): (TypeId, &[Value], Flags),
        make: impl FnOnce(&Self, &FunctionType) -> Lowered<Function>,
    ) -> Lowered<Value> {
        let (module, helpers) = (self.types.module, self.helpers);
        let params = args.iter().map(|&arg| self.type_of(arg)).collect();
        let signature = FunctionType { ret, params, variadic: false };
        let function_type = self.pools.intern_type(Type::Function(signature.clone()));
        let is_intrinsic = name.starts_with(b"llvm.");
        let declared = helpers.existing.get(&self.pools.intern_symbol(&name)).filter(|_| is_intrinsic);
        let known = declared.copied().or_else(|| helpers.by_name.borrow().get(&name).copied());
        let callee = match known {
            Some(callee) => callee,
            None => {
                let kind = GlobalKind::Function(make(self, &signature)?);
                let pointer = self.pools.ptr_type(module.layout.program_address_space);
                let mut global =
                    Global::new(helpers.unused_name(module, name.clone()), pointer, function_type, kind);
                if !is_intrinsic {
                    (global.linkage, global.dso_local) = (Linkage::Internal, true);
                }
                let mut added = helpers.added.borrow_mut();
                let callee = GlobalId::new(helpers.first + added.len());
                added.push(global);
                helpers.by_name.borrow_mut().insert(name, callee);
                callee
            }
        };
        let info = CallInfo {
            function_type,
            attributes: AttrListId::EMPTY,
            arg_count: args.len() as u32,
            calling_conv: if is_intrinsic { CallingConv::C } else { CallingConv::SPIR_FUNC },
            tail: TailKind::None,
        };
        Ok(self.call(info, flags, &[&[callee.into()], args].concat()))
    }

    /// Calls `llvm.NAME` in the overload that fits these types.
    pub fn intrinsic(&mut self, name: &str, ret: TypeId, args: &[Value], flags: Flags) -> Lowered<Value> {
        let pools = self.pools;
        let params = args.iter().map(|&arg| self.type_of(arg)).collect();
        let signature = FunctionType { ret, params, variadic: false };
        let overload = Intrinsic::find(format!("llvm.{name}")).and_then(|intrinsic| {
            Some((intrinsic, intrinsic.mangle(pools, &intrinsic.matches(pools, &signature).ok()?)?))
        });
        let (intrinsic, mangled) =
            overload.ok_or_else(|| format!("llvm.{name} has no form on legal types"))?;
        self.call_named(mangled, (ret, args, flags), |_, signature| {
            Ok(Function { attributes: intrinsic.attributes(pools, signature), ..Function::default() })
        })
    }

    /// Calls a helper with `blocks` blocks, which `fill` writes, starting in the first.
    fn helper(
        &mut self,
        name: String,
        (ret, args): (TypeId, &[Value]),
        blocks: usize,
        fill: impl FnOnce(&mut Code<'_>, &[Value]) -> Lowered<()>,
    ) -> Lowered<Value> {
        self.call_named(format!("attrium.{name}").into(), (ret, args, Flags::empty()), |caller, signature| {
            let mut code = Code::new(caller.types, caller.helpers, &signature.params, blocks);
            code.block = Some(0);
            fill(&mut code, &(0..args.len() as u32).map(Value::arg).collect::<Vec<_>>())?;
            let body = Some(Box::new(code.finish(&Body::default(), |_| None)));
            Ok(Function { calling_conv: CallingConv::SPIR_FUNC, body, ..Function::default() })
        })
    }

    /// Unsigned long division, one bit a turn. The loop does not depend on the data.
    pub fn divide(&mut self, dividend: &[Value], divisor: &[Value], remainder: bool) -> Values {
        let (count, bits) = (dividend.len(), dividend.len() as u32 * 64);
        let parts = vec![Part { ty: TypeId::I64, bits: None }; 2 * count];
        let ret = self.types.bundle(&parts);
        let both =
            self.helper(format!("divide.i{bits}"), (ret, &[dividend, divisor].concat()), 3, |code, args| {
                let (dividend, divisor) = (Int::new(bits, &args[..count]), Int::new(bits, &args[count..]));
                // Long division in a number of twice the width. Its upper half is the remainder so far. The dividend's
                // bits leave the lower half at the top, as the quotient's enter at the bottom.
                let mut first = code.resize(&dividend, 2 * bits, false).limbs;
                first.push(code.pools.int(TypeId::I64, bits.into()));
                code.op(Op::Br, TypeId::VOID, &[block(1)]);

                code.block = Some(1);
                let phis: Values =
                    first.iter().map(|&first| code.op(Op::Phi, TypeId::I64, &[first, block(0)])).collect();
                let (state, one) = (Int::new(2 * bits, &phis[..2 * count]), code.int(2 * bits, 1));
                let overflows = code.is_negative(&state);
                let mut next = code.arithmetic(Shl, &state, &one).limbs;
                let partial = Int::new(bits, &next[count..]);
                let fits = code.compare_ints(IntPredicate::Uge, &partial, &divisor);
                let fits = code.binary(Or, fits, overflows);
                let reduced = code.arithmetic(Sub, &partial, &divisor);
                next[count..].copy_from_slice(&code.choose(fits, &reduced, &partial).limbs);
                let digit = code.convert(fits, TypeId::I64, false);
                next[0] = code.binary(Or, next[0], digit);
                next.push(code.by(Sub, phis[2 * count], 1));
                phis.iter()
                    .zip(&next)
                    .for_each(|(&phi, &next)| code.node(phi).operands.extend([next, block(1)]));
                let done = code.compare_to(IntPredicate::Eq, next[2 * count], 0);
                code.op(Op::CondBr, TypeId::VOID, &[done, block(2), block(1)]);

                code.block = Some(2);
                let both = code.bundle(ret, &next[..2 * count]);
                code.op(Op::Ret, TypeId::VOID, &[both]);
                Ok(())
            });
        let both = self.unbundle(both.expect("arithmetic cannot fail"), &parts);
        both[usize::from(remainder) * count..][..count].into()
    }

    /// One lane of a masked access. If `enabled`, it stores `limbs` or loads; if not, it gives `limbs` back.
    pub fn masked_access(
        &mut self,
        is_store: bool,
        (ty, align): (TypeId, Align),
        [pointer, enabled]: [Value; 2],
        limbs: &[Value],
    ) -> Lowered<Values> {
        let parts = self.types.parts(ty)?;
        let ret = self.types.bundle(&parts);
        let [lane, space] =
            [ty, self.type_of(pointer)].map(|ty| type_suffix(self.pools, ty).escape_ascii().to_string());
        let name =
            format!("masked.{}.{lane}.{space}.a{}", if is_store { "store" } else { "load" }, align.bytes());
        let enabled = self.op(Op::Freeze, TypeId::I1, &[enabled]);
        let call = self.helper(name, (ret, &[&[pointer, enabled], limbs].concat()), 3, |code, args| {
            code.op(Op::CondBr, TypeId::VOID, &[args[1], block(1), block(2)]);
            for index in [1, 2] {
                code.block = Some(index);
                let (place, mut limbs) = (Place::plain(args[0], align), Values::from(&args[2..]));
                match index {
                    1 if is_store => code.store(ty, &limbs, place)?,
                    1 => limbs = code.load(ty, place)?,
                    _ => {}
                }
                let result = code.bundle(ret, &limbs);
                code.op(Op::Ret, TypeId::VOID, &[result]);
            }
            Ok(())
        })?;
        self.node(call).is_kept = is_store;
        Ok(self.unbundle(call, &parts))
    }
}
