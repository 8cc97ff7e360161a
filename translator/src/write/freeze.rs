//! `freeze`, and other values that an optimiser must not see through.
//!
//! SPIR-V has no such instruction, and drivers turn it back into LLVM IR, poison included. A volatile load gives
//! one value that no optimiser knows, so a value that may be poison takes the way through a volatile slot.

use attrium_ir::{self as ir, AttrKind, ConstantKind, MdKind, Value, ValueKind};
use rspirv::spirv::{MemoryAccess, Op};

use super::Result;
use super::builder::Builder;
use super::code::Val;
use super::items::Shape;
use super::recognize::Builtin;
use crate::opencl::builtins::VARIABLES;

/// How many values are looked at to show that one is defined. This also ends a cycle of phis.
const MAX_VISITS: usize = 32;

impl Builder<'_> {
    pub fn freeze(&mut self, source: Value) -> Result<Val> {
        let value = self.value(source)?;
        match self.constant_opcode(value) {
            Some(Op::Undef) => Ok(self.null(value.ty)),
            _ if self.is_defined(source) => Ok(value),
            _ => self.conceal(value),
        }
    }

    /// The same value, of which an optimiser knows nothing.
    pub fn conceal(&mut self, value: Val) -> Result<Val> {
        if self.bits(value.ty) == 0
            && !matches!(self.shape(value.ty), Shape::Pointer(..) | Shape::Array(..) | Shape::Struct(..))
        {
            return Ok(value);
        }
        // Memory that holds poison may have bits that no Boolean has.
        let wide = self.widen_bools(value, false);
        let (slot, volatile) = (self.local_variable(wide.ty, None), words![MemoryAccess::VOLATILE.bits()]);
        self.store(slot, wide, volatile)?;
        // PoCL's optimiser sees through even a volatile slot, unless its address has escaped.
        let address = self.address(slot)?;
        let outside = self.local_variable(address.ty, None);
        self.store(outside, address, volatile)?;
        let loaded = self.load(slot, wide.ty, volatile)?;
        Ok(if self.is_bool(value.ty) { self.truth(loaded) } else { loaded })
    }

    /// Whether a value is neither `undef` nor poison, in any part.
    fn is_defined(&self, value: Value) -> bool {
        let mut open = vec![value];
        for _ in 0..MAX_VISITS {
            let Some(value) = open.pop() else { return true };
            let Some(operands) = self.defined_by(value) else { return false };
            open.extend(operands.iter().take(MAX_VISITS));
        }
        false
    }

    /// The values that make this one defined if they all are.
    fn defined_by(&self, value: Value) -> Option<&[Value]> {
        let (body, pools) = (self.body, self.pools);
        let attributes = |global| Some(pools.attr_list(self.module[global].function()?.attributes));
        let is_noundef = |set| pools.attr_set(set).has(AttrKind::NoUndef);
        match value.kind() {
            ValueKind::Arg(position) => {
                is_noundef(attributes(self.global)?.param(position as usize)).then_some(&[])
            }
            ValueKind::Const(id) => match pools.constant(id).kind {
                ConstantKind::Int(_)
                | ConstantKind::Float(_)
                | ConstantKind::Zero
                | ConstantKind::Data(_) => Some(&[]),
                ConstantKind::Splat(element) if pools.as_unsigned(element).is_some() => Some(&[]),
                _ => None,
            },
            ValueKind::Inst(inst) => match body[inst].op {
                ir::Op::Freeze | ir::Op::Alloca { .. } => Some(&[]),
                ir::Op::Load(_) => body.attachment(inst, MdKind::NOUNDEF).map(|_| &[][..]),
                _ if let Some(call) = body.call(inst) => {
                    let callee = call.callee.as_global()?;
                    let is_position = matches!(self.cx.builtins[callee.as_u32() as usize],
                        Some(Builtin::OpenCl { name, .. }) if VARIABLES.iter().any(|entry| entry.0 == name));
                    let is_promised = is_noundef(pools.attr_list(call.info.attributes).ret)
                        || is_noundef(attributes(callee)?.ret);
                    (is_position || is_promised).then_some(&[])
                }
                _ => (!body[inst].may_make_poison()).then(|| body.operands(inst)),
            },
            ValueKind::Global(_) | ValueKind::Block(_) | ValueKind::Index(_) => Some(&[]),
            ValueKind::Metadata(_) => None,
        }
    }
}
