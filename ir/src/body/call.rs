//! The parts of a `call`, `invoke` or `callbr`.

use super::{Body, run_of};
use crate::{AttrListId, CallId, CallingConv, InstId, Symbol, TailKind, TypeId, Value};

/// What a call has besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallInfo {
    /// The signature that the call uses, which need not be the callee's.
    pub function_type: TypeId,
    /// The attributes at the call site.
    pub attributes: AttrListId,
    /// How many arguments it passes, variadic ones included.
    pub arg_count: u32,
    /// Its calling convention.
    pub calling_conv: CallingConv,
    /// Its tail marker.
    pub tail: TailKind,
}

/// An operand bundle's tag and the number of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bundle {
    /// The tag, such as `deopt`.
    pub tag: Symbol,
    /// How many operands it has.
    pub len: u32,
}

/// A call, with its operands told apart.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Numbers the calls of a body densely.
    pub id: CallId,
    /// Its signature, attributes and conventions.
    pub info: &'a CallInfo,
    /// What it calls.
    pub callee: Value,
    /// Its arguments.
    pub args: &'a [Value],
    /// The operands of all its bundles.
    pub bundle_operands: &'a [Value],
    /// The labels of an `invoke` or `callbr`.
    pub destinations: &'a [Value],
    bundles: &'a [(CallId, Bundle)],
}

impl<'a> Call<'a> {
    /// Its operand bundles: each tag with its operands.
    pub fn bundles(&self) -> impl ExactSizeIterator<Item = (Symbol, &'a [Value])> + use<'a> {
        let mut rest = self.bundle_operands;
        self.bundles.iter().map(move |(_, bundle)| {
            let operands;
            (operands, rest) = rest.split_at(bundle.len as usize);
            (bundle.tag, operands)
        })
    }
}

impl Body {
    /// The parts of `inst`, if it is a call of any kind.
    // Inlined, most callers compute only the part that they use.
    #[inline(always)]
    pub fn call(&self, inst: InstId) -> Option<Call<'_>> {
        let id = self[inst].op.call_id()?;
        let info = &self.calls[id];
        let (&callee, rest) = self.operands(inst).split_first()?;
        let (args, rest) = rest.split_at(info.arg_count as usize);
        let (bundles, count) = if self.bundles.is_empty() { (&[][..], 0) } else { self.bundles_of(id) };
        let (bundle_operands, destinations) = rest.split_at(count);
        Some(Call { id, info, callee, args, bundle_operands, destinations, bundles })
    }

    /// The bundles of a call, and the number of their operands.
    fn bundles_of(&self, call: CallId) -> (&[(CallId, Bundle)], usize) {
        let bundles = run_of(&self.bundles, call, |entry| entry.0);
        (bundles, bundles.iter().map(|entry| entry.1.len as usize).sum())
    }

    /// Every call of any kind, in order.
    pub fn calls(&self) -> impl Iterator<Item = (InstId, Call<'_>)> {
        let calls = self.insts.iter().zip(0..).filter(|entry| entry.0.op.call_id().is_some());
        calls.take(self.calls.len()).filter_map(|(_, inst)| Some((InstId(inst), self.call(InstId(inst))?)))
    }

    /// Replaces the attributes at a call site.
    pub fn set_call_attributes(&mut self, call: CallId, attributes: AttrListId) {
        self.calls[call].attributes = attributes;
    }
}
