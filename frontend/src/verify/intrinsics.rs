//! Calls of intrinsics: the declaration's type, immediate arguments, and the rules of single intrinsics.

use std::sync::atomic::{AtomicBool, Ordering};

use attrium_ir::{
    AttrKind, Attribute, BlockId, Call, ConstantKind, EntityRef, GlobalId, GlobalKind, InstId, Module, Op,
    ThreadLocal, TypeId, Value,
};
use rustc_hash::FxHashMap;

use super::{Check, Context, Definition, Violation, Worker, within};
use crate::intrinsics::{Intrinsic, Mismatch, TypeClass};

/// The functions whose names start with `llvm.`.
pub(super) struct Declarations {
    reserved: Vec<bool>,
    known: FxHashMap<GlobalId, Known>,
}

struct Known {
    intrinsic: Intrinsic,
    mismatch: Option<Mismatch>,
    /// As in LLVM, a wrong declaration that nothing calls is no error.
    is_called: AtomicBool,
}

impl Declarations {
    pub fn new(module: &Module) -> Self {
        let is_reserved = |id| module[id].function().is_some() && module.name(id).starts_with(b"llvm.");
        let reserved: Vec<bool> = module.globals.keys().map(is_reserved).collect();
        let known = |id: GlobalId| {
            let intrinsic = Intrinsic::find(module.name(id))?;
            let mismatch = intrinsic.matches(&module.pools, module.signature(id)?).err();
            Some((id, Known { intrinsic, mismatch, is_called: AtomicBool::new(false) }))
        };
        Self {
            known: module.globals.keys().filter(|id| reserved[id.index()]).filter_map(known).collect(),
            reserved,
        }
    }

    #[inline]
    pub fn is_reserved(&self, id: GlobalId) -> bool {
        self.reserved[id.index()]
    }
}

impl Context<'_> {
    /// The wrong declarations that the bodies have called.
    pub(super) fn called_mismatches(&self) -> impl Iterator<Item = Violation> {
        let called =
            self.intrinsics.known.iter().filter(|(_, known)| known.is_called.load(Ordering::Relaxed));
        called.filter_map(|(&id, known)| {
            let (mismatch, name) = (known.mismatch.as_ref()?, self.module.name(id));
            let correct = known.intrinsic.correct_declaration(self.pools, name, self.module.signature(id)?);
            Some(Violation {
                global: Some(id),
                inst: None,
                message: format!("{}: {}", name.escape_ascii(), mismatch.describe(self.pools)),
                hint: correct.map(|declaration| format!("the declaration should be: {declaration}")),
                mismatch: Some(mismatch.clone()),
            })
        })
    }
}

/// Whether the intrinsic may unwind, and so be invoked.
fn can_be_invoked(name: &str) -> bool {
    matches!(
        name,
        "donothing" | "coro.resume" | "coro.destroy" | "wasm.throw" | "wasm.rethrow" | "amdgcn.kill"
    ) || ["seh.", "coro.await.suspend.", "experimental.patchpoint", "experimental.gc.statepoint"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Definition<'_> {
    pub(super) fn intrinsic_call(
        &self,
        worker: &mut Worker,
        block: BlockId,
        id: InstId,
        call: &Call<'_>,
        callee: GlobalId,
    ) -> Check {
        let known = self.intrinsics.known.get(&callee);
        let name = known.map_or("", |known| known.intrinsic.name());
        self.operands(worker, block, id, call.args)?;
        let check = || {
            self.expect("type", self.module[callee].value_type, call.info.function_type)?;
            if let Some(known) = known.filter(|known| known.mismatch.is_some()) {
                known.is_called.store(true, Ordering::Relaxed);
                return Ok(());
            }
            ensure!(matches!(self.body[id].op, Op::Call(_)) || can_be_invoked(name), "it can only be called");
            self.immediates(call, callee)?;
            self.own_rules(name, call, self.body[id].ty)
        };
        within(check(), self.module.name(callee).escape_ascii())
    }

    fn immediates(&self, call: &Call<'_>, callee: GlobalId) -> Check {
        let pools = self.pools;
        let declared = self.module[callee].function().map(|function| function.attributes).unwrap_or_default();
        for (position, (&set, &arg)) in pools.attr_list(declared).params.iter().zip(call.args).enumerate() {
            let set = pools.attr_set(set);
            if !set.has(AttrKind::ImmArg) {
                continue;
            }
            use ConstantKind::{Float, Int, WideInt};
            ensure!(
                matches!(pools.constant_kind(arg), Some(Int(_) | WideInt(_) | Float(_))),
                "argument {position}: expected a constant number, since it is immarg"
            );
            if let Some(&Attribute::Range(lower, upper)) = set.get(AttrKind::Range)
                && let [Some(lower), Some(upper), Some(value)] =
                    [lower, upper, arg].map(|n| pools.as_signed(n))
            {
                ensure!(
                    (value.wrapping_sub(lower) as u64) < upper.wrapping_sub(lower) as u64,
                    "argument {position}: expected a constant from {lower} to {}, got {value}",
                    upper.wrapping_sub(1)
                );
            }
        }
        Ok(())
    }

    /// What the table cannot say. The call has the intrinsic's signature.
    fn own_rules(&self, name: &str, call: &Call<'_>, result: TypeId) -> Check {
        let (pools, args) = (self.pools, call.args);
        let arg_type = |position: usize| self.type_of(args[position]);
        let at_most = |position: usize, limit: u64| {
            let value = pools.as_unsigned(args[position]).unwrap_or_default();
            ensure!(value <= limit, "argument {position}: expected a constant up to {limit}, got {value}");
            Ok(())
        };
        let same_lanes = |position: usize| {
            let expected = self.shaped(self.shape(result).0, self.shape(arg_type(position)).1);
            self.expect("return value", expected, result)
        };
        let scalar_bits = |ty| pools.int_bits(self.shape(ty).0).unwrap_or_default();
        match name {
            "lifetime.start" | "lifetime.end" => ensure!(
                args[0].as_inst().is_some_and(|slot| matches!(self.body[slot].op, Op::Alloca { .. }))
                    || pools.constant_kind(args[0]) == Some(ConstantKind::Poison),
                "argument 0: expected an alloca or poison"
            ),
            "assume" => call.bundles().try_for_each(|(tag, operands)| {
                let tag = pools.bytes(tag);
                within(self.assumption(tag, operands), format_args!("\"{}\"", tag.escape_ascii()))
            })?,
            "va_start" => {
                let is_variadic = self.module.signature(self.id).is_some_and(|signature| signature.variadic);
                ensure!(is_variadic, "the function that calls it must be variadic");
            }
            "bswap" => {
                self.expect_that(
                    "return value",
                    scalar_bits(result) % 16 == 0,
                    "an even number of bytes",
                    result,
                )?;
            }
            "is.fpclass" => at_most(1, 0x3ff)?,
            "prefetch" => at_most(1, 1).and_then(|()| at_most(2, 3)).and_then(|()| at_most(3, 1))?,
            "smul.fix" | "smul.fix.sat" | "sdiv.fix" | "sdiv.fix.sat" => {
                at_most(2, u64::from(scalar_bits(result)) - 1)?;
            }
            "umul.fix" | "umul.fix.sat" | "udiv.fix" | "udiv.fix.sat" => {
                at_most(2, scalar_bits(result).into())?
            }
            "scmp" | "ucmp" => {
                self.expect_that("return value", scalar_bits(result) >= 2, "at least two bits", result)?;
                same_lanes(0)?;
            }
            "lrint" | "llrint" | "lround" | "llround" => same_lanes(0)?,
            "vector.reduce.fadd" | "vector.reduce.fmul" => {
                self.expect_class("argument 1", TypeClass::Float, arg_type(1))?;
            }
            "vector.reduce.fmax" | "vector.reduce.fmin" => {
                self.expect_class("argument 0", TypeClass::Float, arg_type(0))?;
            }
            _ if name.strip_prefix("vector.reduce.").is_some_and(|operation| !operation.starts_with('f')) => {
                self.expect_class("argument 0", TypeClass::Integer, arg_type(0))?;
            }
            "vector.extract" | "vector.insert" => {
                let (whole, part) = (arg_type(0), if name == "vector.insert" { arg_type(1) } else { result });
                let (element, lanes) = self.shape(part);
                self.expect("the part's elements", self.shape(whole).0, element)?;
                let (len, at) = (lanes.map_or(1, |lanes| lanes.0), args.len() - 1);
                let start = pools.as_unsigned(args[at]).unwrap_or_default();
                ensure!(
                    start.is_multiple_of(len.into()),
                    "argument {at}: expected a multiple of {len}, got {start}"
                );
            }
            "threadlocal.address" => {
                let global = args[0].as_global().map(|id| &self.module[id]);
                ensure!(
                    global.is_some_and(|global| global.thread_local != ThreadLocal::No
                        || matches!(global.kind, GlobalKind::Alias(_))),
                    "argument 0: expected a thread-local global"
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// One bundle of an `llvm.assume`.
    fn assumption(&self, tag: &[u8], operands: &[Value]) -> Check {
        let is_pointer = |value: &Value| self.pools.is_pointer(self.type_of(*value));
        let is_integer = |value: &Value| self.pools.int_bits(self.type_of(*value)).is_some();
        let kind = str::from_utf8(tag).ok().and_then(AttrKind::from_keyword);
        let valid = match (kind, operands) {
            _ if tag == b"ignore" => true,
            _ if tag == b"separate_storage" => operands.len() == 2 && operands.iter().all(is_pointer),
            (None, _) => return Err(super::fault(format_args!("expected the name of an attribute"))),
            (Some(AttrKind::Alignment), [pointer, numbers @ ..]) => {
                is_pointer(pointer) && matches!(numbers.len(), 1 | 2) && numbers.iter().all(is_integer)
            }
            (Some(AttrKind::Dereferenceable), [pointer, size]) => is_pointer(pointer) && is_integer(size),
            (Some(kind), _) if kind.takes_int() => operands.len() == 2,
            _ => operands.len() <= 2,
        };
        ensure!(valid, "the bundle has the wrong operands");
        Ok(())
    }
}
