//! The intrinsics and the functions of the C library that generated programs call.

use attrium_ir::{BinaryOp, Flags, GlobalId, TypeId};

use super::arithmetic::integer;
use super::memory::{Storage, split};
use super::placed::CODE_SIZE;
use super::scalar::{Datum, Scalar, signed, truncate};
use super::{Flow, Machine, Stop, require};

impl Machine<'_> {
    /// Runs a function that has no body here.
    pub(super) fn run_foreign(
        &mut self,
        function: Option<GlobalId>,
        arguments: &[(TypeId, Datum)],
        result_type: TypeId,
    ) -> Flow<Datum> {
        let Some(id) = function else { return self.improvise(arguments, result_type) };
        let name = self.module.display_name(id);
        let argument =
            |index: usize| arguments.get(index).map_or_else(Scalar::default, |argument| argument.1[0]);
        let [a, b, c, d] = [0, 1, 2, 3].map(argument);
        if let Some(intrinsic) = name.strip_prefix("llvm.") {
            let width = arguments.first().map_or(Ok(64), |argument| self.width(argument.0))?;
            let words = intrinsic.split('.').filter(|word| !word.ends_with(|c: char| c.is_ascii_digit()));
            return self.intrinsic(&words.collect::<Vec<_>>().join("."), width, [a, b, c, d]);
        }
        let number = |value: Scalar| value.defined("an undefined argument of a library function");
        let result = match &*name {
            "malloc" => self.allocate_block(number(a)?)?,
            "calloc" => {
                let size = number(a)?.saturating_mul(number(b)?);
                let block = self.allocate_block(size)?;
                self.preset(block, &vec![Scalar::new(0); size.min(1024) as usize]);
                block
            }
            "realloc" => {
                let block = self.allocate_block(number(b)?)?;
                if number(a)? != 0 && block.bits != 0 {
                    let kept = self.read(a, self.block_size(a)?.min(b.bits))?;
                    self.preset(block, &kept);
                    self.free(a)?;
                }
                block
            }
            "free" if number(a)? == 0 => a,
            "free" => self.touch_hidden_state().and_then(|()| self.free(a)).map(|()| Scalar::default())?,
            "memcpy" | "memmove" => self.copy(a, b, c, name == "memmove", true).map(|()| a)?,
            "memchr" => {
                for offset in 0..number(c)? {
                    if number(self.read(a.offset(offset), 1)?[0])? == number(b)? & 0xff {
                        return Ok(a.offset(offset).alone());
                    }
                }
                Scalar::new(0)
            }
            "_setjmp" => self.set_jump(a)?,
            "longjmp" => return self.long_jump(a, number(b)?),
            "map_code" => {
                self.touch_hidden_state().and_then(|()| self.allocate(Storage::Executable, CODE_SIZE, 1))?
            }
            "abort" | "exit" => return self.halt(),
            _ => {
                if self.module[id].is_declaration() {
                    self.check_convergence();
                }
                return self.improvise(arguments, result_type);
            }
        };
        Ok(if result_type == TypeId::VOID { Datum::default() } else { result.alone() })
    }

    fn allocate_block(&mut self, size: u64) -> Flow<Scalar> {
        self.touch_hidden_state()?;
        if self.observer.is_none() && self.rng.u8(..12) == 0 {
            Ok(Scalar::new(0))
        } else {
            self.allocate(Storage::Heap, size, 16)
        }
    }

    fn copy(&mut self, to: Scalar, from: Scalar, size: Scalar, may_overlap: bool, plain: bool) -> Flow {
        let size = size.defined("an undefined size")?;
        if size == 0 {
            return Ok(());
        }
        require(may_overlap || to.bits.abs_diff(from.bits) >= size, "an overlapping copy")?;
        let bytes = self.read(from, size)?;
        self.write(to, &bytes, plain)
    }

    fn intrinsic(&mut self, name: &str, width: u32, [a, b, c, d]: [Scalar; 4]) -> Flow<Datum> {
        let sign = 1 << (width - 1);
        let by_sign = |bits: &u64| signed(*bits, width);
        let unless_zero = |count: fn(u64, u32) -> u32| {
            a.map(|bits| (bits != 0 || b.bits == 0).then(|| count(bits, width).into()))
        };
        let result = match name {
            "memcpy" | "memmove" | "memset" => {
                let size = c.defined("an undefined size")?;
                if d.bits == 1 && size != 0 {
                    self.synchronize()?;
                }
                if name != "memset" {
                    self.copy(a, b, c, name == "memmove", d.bits == 0)?;
                } else if size != 0 {
                    self.write(a, &split(b, 1).repeat(size.min(2048) as usize), d.bits == 0)?;
                }
                Scalar::default()
            }
            "lifetime.start" | "lifetime.end" => {
                let object = a.object.ok_or(Stop::Inconclusive("an invalid access"))?;
                let fresh: Vec<Scalar> =
                    (0..self.memory.objects[object].bytes.len()).map(|_| self.undef(8)).collect();
                self.preset(a, &fresh);
                self.memory.objects[object].dormant = name == "lifetime.end";
                Scalar::default()
            }
            "assume" => require(a.defined("a false assumption")? == 1, "a false assumption").map(|()| a)?,
            "trap" => return self.halt(),
            "expect" => a,
            "ptrmask" => a.combine(b, |address, mask| Some(address & mask)).based_on(a),
            "umin" => a.combine(b, |a, b| Some(a.min(b))),
            "umax" => a.combine(b, |a, b| Some(a.max(b))),
            "smin" => a.combine(b, |a, b| [a, b].into_iter().min_by_key(by_sign)),
            "smax" => a.combine(b, |a, b| [a, b].into_iter().max_by_key(by_sign)),
            "usub.sat" => a.combine(b, |a, b| Some(a.saturating_sub(b))),
            "uadd.sat" => a.combine(b, |a, b| Some(a.saturating_add(b).min(truncate(u64::MAX, width)))),
            "abs" => a.map(|bits| (bits != sign || b.bits == 0).then(|| by_sign(&bits).unsigned_abs())),
            "ctpop" => a.map(|bits| Some(bits.count_ones().into())),
            "ctlz" => unless_zero(|bits, width| bits.leading_zeros() - (64 - width)),
            "cttz" => unless_zero(|bits, width| bits.trailing_zeros().min(width)),
            "fabs" => a.map(|bits| Some(bits & !sign)),
            "copysign" => a.combine(b, |a, b| Some(a & !sign | b & sign)),
            "minnum" => self.float([a, b], Flags::empty(), width, f64::min),
            "maxnum" => self.float([a, b], Flags::empty(), width, f64::max),
            "sqrt" => self.float([a, a], Flags::empty(), width, |a, _| a.sqrt()),
            "floor" => self.float([a, a], Flags::empty(), width, |a, _| a.floor()),
            _ => {
                let checked = name.strip_suffix(".with.overflow").and_then(|name| name.split_at_checked(1));
                let (flags, op) = checked
                    .and_then(|(kind, op)| {
                        Some((if kind == "s" { Flags::NSW } else { Flags::NUW }, BinaryOp::from_keyword(op)?))
                    })
                    .ok_or(Stop::Inconclusive("an unsupported intrinsic"))?;
                return Ok([
                    a.combine(b, |a, b| integer(op, Flags::empty(), width, a, b)),
                    a.combine(b, |a, b| Some(integer(op, flags, width, a, b).is_none().into())),
                ]);
            }
        };
        Ok(result.alone())
    }
}
