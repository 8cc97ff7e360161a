//! The rules of single intrinsics that no signature can state. Those of one target are not checked.

use attrium_ir::{
    AttrKind, Call, CastOp, ConstantKind, GlobalKind, MdOperand, Op, ThreadLocal, TypeId, Value,
};

use super::{Check, Definition, within};
use crate::intrinsics::TypeClass;

impl Definition<'_> {
    /// The call has the intrinsic's signature.
    pub(super) fn own_rules(&self, name: &str, call: &Call<'_>, result: TypeId) -> Check {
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
            "ptrmask" => {
                let space = pools.address_space(self.shape(result).0);
                self.expect_that("argument 0", space.is_some(), "a pointer or a vector of pointers", result)?;
                let mask = pools.int_type(self.module.layout.index_bits(space.unwrap_or_default()));
                self.expect("argument 1", self.shaped(mask, self.shape(result).1), arg_type(1))?;
            }
            "get.active.lane.mask" => {
                self.expect("the return value's elements", TypeId::I1, self.shape(result).0)?
            }
            "stepvector" => self.expect_that(
                "return value",
                scalar_bits(result) >= 8,
                "integers of 8 bits or more",
                result,
            )?,
            "get.dynamic.area.offset" => {
                let layout = &self.module.layout;
                self.expect(
                    "return value",
                    pools.int_type(layout.pointer_bits(layout.alloca_address_space)),
                    result,
                )?;
            }
            "experimental.vector.match" => {
                self.expect_class("argument 0", TypeClass::Integer, arg_type(0))?;
                let (element, lanes) = self.shape(arg_type(1));
                self.expect("the elements of argument 1", self.shape(arg_type(0)).0, element)?;
                self.expect_that(
                    "argument 1",
                    matches!(lanes, Some((_, false))),
                    "a fixed vector",
                    arg_type(1),
                )?;
            }
            "experimental.noalias.scope.decl" => {
                let list = match args[0].as_metadata().map(|id| self.body.md_operand(id)) {
                    Some(MdOperand::Ref(list)) => {
                        list.as_node().and_then(|list| self.module.metadata.tuple(list))
                    }
                    _ => None,
                };
                ensure!(matches!(list, Some([_])), "argument 0: expected a list of one scope");
            }
            "memcpy.element.unordered.atomic"
            | "memmove.element.unordered.atomic"
            | "memset.element.unordered.atomic" => {
                let size = pools.as_unsigned(args[3]).unwrap_or_default();
                ensure!(size.is_power_of_two(), "argument 3: expected a power of two, got {size}");
            }
            _ => {
                let operation =
                    name.strip_prefix("vp.").or_else(|| name.strip_prefix("experimental.constrained."));
                if let Some(op) = operation.and_then(CastOp::from_keyword) {
                    self.cast(op, arg_type(0), result)?;
                }
            }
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
