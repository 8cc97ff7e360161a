//! The intrinsics that depend on the function around them: its stack, its collector and its control flow.

use attrium_ir::canonical::is_zero;
use attrium_ir::{BlockId, Body, Call, ConstantKind, EntityRef, Flags, InstId, Linkage, Op, TypeId, Value};

use super::Site;
use crate::verify::{Check, fault};

const ANY_REGISTER: u16 = 13;

impl Site<'_, '_> {
    pub(super) fn frame(&self, name: &str) -> Check {
        let (pools, body, args) = (self.pools, self.body, self.args);
        let caller = self.definition.id;
        match name {
            "va_start" => {
                let is_variadic = self.module.signature(caller).is_some_and(|signature| signature.variadic);
                ensure!(is_variadic, "the function that calls it must be variadic");
            }
            "get.dynamic.area.offset" => {
                let layout = &self.module.layout;
                let ty = pools.int_type(layout.pointer_bits(layout.alloca_address_space));
                self.expect("return value", ty, self.result)?;
            }
            "stackprotector" => self.slot(1).map(drop)?,
            "localescape" => self.escape()?,
            "localrecover" => {
                let parent = self.object(0).as_global().and_then(|id| self.module[id].body());
                let parent = parent
                    .ok_or_else(|| fault(format_args!("argument 0: expected a function definition")))?;
                let count = self.escape_in(parent).map_or(0, |(_, call)| call.args.len() as u64);
                ensure!(
                    self.immediate(2) < count,
                    "argument 2: that function lets only {count} slots escape"
                );
            }
            "init.trampoline" => ensure!(
                self.object(1).as_global().is_some_and(|id| self.module[id].function().is_some()),
                "argument 1: expected a function"
            ),
            "gcroot" | "gcread" | "gcwrite" => {
                let has_collector = self.module[caller].function().is_some_and(|f| !f.gc.is_empty());
                ensure!(has_collector, "the function that calls it needs a gc");
                if name == "gcroot" {
                    let (_, allocated) = self.slot(0)?;
                    ensure!(
                        args[1].is_constant() && (pools.is_pointer(allocated) || !is_zero(pools, args[1])),
                        "argument 1: expected a constant, which may be null only if the root is a pointer"
                    );
                }
            }
            "coro.id" => ensure!(
                self.is_coroutine_info(self.object(3)),
                "argument 3: expected null or a constant table"
            ),
            "eh.exceptioncode" | "eh.exceptionpointer" => {
                ensure!(self.op_of(args[0]) == Some(Op::CatchPad), "argument 0: expected a catchpad");
            }
            "guard" | "deoptimize" => {
                let has_state = self.call.bundles().any(|(tag, _)| pools.bytes(tag) == b"deopt");
                ensure!(has_state, "it needs a \"deopt\" bundle");
                let next = InstId::new(self.id.index() + 1);
                let returned = (self.result != TypeId::VOID).then_some(Value::from(self.id));
                ensure!(
                    name == "guard"
                        || (body[next].op == Op::Ret && body.operands(next) == returned.as_slice()),
                    "a ret of its result must follow it"
                );
            }
            "patchpoint" if self.call.info.calling_conv.0 == ANY_REGISTER => {
                let fits =
                    pools.element_type(self.result, 0).is_none() || self.shape(self.result).1.is_some();
                self.expect_that("return value", fits, "a type that fits in a register", self.result)?;
            }
            "callbr.landingpad" => {
                let block = self.flow.block_of(self.id);
                let jump = args[0].as_inst().filter(|&jump| matches!(body[jump].op, Op::CallBr(_)));
                let is_valid = jump.map(|jump| self.flow.block_of(jump)).is_some_and(|from| {
                    self.flow.cfg.predecessors(block).iter().all(|&each| each == from)
                        && self.flow.cfg.successors(from).iter().skip(1).any(|&to| to == block)
                });
                ensure!(
                    is_valid && self.id == body.first_inst(block),
                    "it must start a block that only the callbr in its argument jumps to"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn object(&self, position: usize) -> Value {
        self.behind_casts(Some(self.body), self.args[position])
    }

    /// The `alloca` that an argument points to, and its type.
    fn slot(&self, position: usize) -> Check<(InstId, TypeId)> {
        match self.object(position).as_inst().map(|inst| (inst, self.body[inst].op)) {
            Some((inst, Op::Alloca { allocated, .. })) => Ok((inst, allocated)),
            _ => Err(fault(format_args!("argument {position}: expected an alloca"))),
        }
    }

    /// The call of `llvm.localescape` in a body.
    fn escape_in<'b>(&self, body: &'b Body) -> Option<(InstId, Call<'b>)> {
        let entry = body.blocks().take(1).flat_map(|block| body.block_insts(block));
        entry.filter_map(|inst| Some((inst, body.call(inst)?))).find(|(_, call)| {
            call.callee.as_global().is_some_and(|callee| self.module.name(callee) == b"llvm.localescape")
        })
    }

    fn escape(&self) -> Check {
        let body = self.body;
        let is_first = self.escape_in(body).is_some_and(|(first, _)| first == self.id);
        ensure!(is_first, "a function may call it once, in its entry block");
        for (position, &arg) in self.args.iter().enumerate() {
            if self.pools.is_pointer(self.type_of(arg)) && is_zero(self.pools, arg) {
                continue;
            }
            let (slot, _) = self.slot(position)?;
            ensure!(
                self.flow.block_of(slot) == BlockId::ENTRY
                    && body.operands(slot).iter().all(|&count| self.pools.as_unsigned(count).is_some())
                    && !body[slot].flags.contains(Flags::INALLOCA),
                "argument {position}: expected an alloca of a fixed size"
            );
        }
        Ok(())
    }

    /// Whether `info` is null, or the table of the parts that a coroutine was split into.
    fn is_coroutine_info(&self, info: Value) -> bool {
        let Some(global) = info.as_global().map(|id| &self.module[id]) else {
            return is_zero(self.pools, info);
        };
        let is_final = !global.linkage.is_interposable() && global.linkage != Linkage::Appending;
        global.variable().is_some_and(|variable| {
            let table = variable.initializer.and_then(|table| self.pools.constant_kind(table));
            is_final
                && variable.constant
                && !variable.externally_initialized
                && matches!(table, Some(ConstantKind::Aggregate(_)))
        })
    }
}
