//! What metadata on an instruction tells a driver: cache controls, alias scopes and bounds on error.
//!
//! Each is written if its extension is allowed. Leaving one out never changes what is computed.

use attrium_ir::{self as ir, InstId, MdId, MdKind, MdOperand, Value};
use rspirv::spirv::{Capability, Decoration, MemoryAccess, Op, StorageClass};
use rustc_hash::FxHashSet;

use super::Result;
use super::builder::Builder;
use super::code::{Id, Val, Word};
use super::constants::Words;
use super::decorations::Target;
use super::flow::is_in_loop;
use super::items::{Item, Shape};
use super::metadata::Operands;
use super::recognize::is_kernel;
use crate::Version;

const ALIASING: [(MdKind, MemoryAccess, Decoration); 2] = [
    (MdKind::ALIAS_SCOPE, MemoryAccess::ALIAS_SCOPE_INTEL_MASK, Decoration::AliasScopeINTEL),
    (MdKind::NOALIAS, MemoryAccess::NO_ALIAS_INTEL_MASK, Decoration::NoAliasINTEL),
];

impl Builder<'_> {
    /// Gives `inst` pointers of its own for the operands that `!spirv.DecorationCacheControlINTEL` names. Each of
    /// its entries has a decoration, a level, a control and the number of an operand.
    pub fn control_caches(&mut self, inst: InstId) -> Result<()> {
        let Some(list) = self.cx.kinds.cache_controls.and_then(|kind| self.body.attachment(inst, kind))
        else {
            return Ok(());
        };
        let operands = self.body.call(inst).map_or(self.body.operands(inst), |call| call.args);
        for entry in Operands::of(self.module, list).tuples() {
            let Some(&[number, level, control, position]) = entry.ints_from(0).as_deref() else {
                refuse!("a cache control has a decoration, a level, a control and the number of an operand");
            };
            let (kind, source) = match (
                Decoration::from_u32(number),
                control,
                operands.get(position as usize),
            ) {
                (Some(kind @ Decoration::CacheControlLoadINTEL), 0..5, Some(&source))
                | (Some(kind @ Decoration::CacheControlStoreINTEL), 0..4, Some(&source)) => (kind, source),
                _ => refuse!(
                    "there is no cache control {control} of the decoration {number} for operand {position}"
                ),
            };
            let mut pointer = self.value(source)?;
            if !self.is_cached(pointer, kind) || !self.try_capability(Capability::CacheControlsINTEL) {
                continue;
            }
            if self.controlled.iter().all(|entry| entry.0 != source) {
                let zero = self.uint(0);
                pointer = self.op(Op::PtrAccessChain, pointer.ty, words![pointer, zero]);
                self.controlled.push((source, pointer));
            }
            self.decorate(pointer.id, kind, words![level, control]);
        }
        Ok(())
    }

    /// Whether the extension allows a cache control of this kind on `pointer`.
    pub fn is_cached(&self, pointer: Val, kind: Decoration) -> bool {
        use StorageClass::{CrossWorkgroup, Function, Generic, UniformConstant};
        match self.shape(pointer.ty) {
            Shape::Pointer(UniformConstant, _) => kind == Decoration::CacheControlLoadINTEL,
            shape => matches!(shape, Shape::Pointer(Function | CrossWorkgroup | Generic, _)),
        }
    }

    /// A driver looks for cache controls on the very operand of an access, so a cast takes them over.
    pub fn inherit_cache_controls(&mut self, from: Val, to: Val) {
        for (kind, operands) in self.cache_controls.get(&from.id).cloned().unwrap_or_default() {
            if self.is_cached(to, kind) {
                self.decorate(to.id, kind, &operands);
            }
        }
    }

    /// Adds the alias scopes of a load or a store to its memory operands.
    pub fn add_alias_scopes(&mut self, inst: InstId, operands: &mut Words) {
        for (kind, flag, _) in ALIASING {
            if let (Some(list), Word::Literal(flags)) = (self.scope_list(inst, kind), operands[0]) {
                operands[0] = Word::Literal(flags | flag.bits());
                operands.push(list.into());
            }
        }
    }

    pub fn decorate_alias_scopes(&mut self, call: Val) {
        let Some(inst) = self.inst.filter(|_| self.cx.options.max_version >= Version::V1_2) else { return };
        for (kind, _, decoration) in ALIASING {
            if let Some(list) = self.scope_list(inst, kind).filter(|_| self.try_version(Version::V1_2)) {
                self.decorate(call.id, decoration, words![list]);
            }
        }
    }

    fn scope_list(&mut self, inst: InstId, kind: MdKind) -> Option<Id> {
        let (metadata, list) = (&self.module.metadata, self.body.attachment(inst, kind)?);
        let with_domain = |scope: &ir::MdRef| {
            let scope = scope.as_node()?;
            Some((scope, metadata.tuple(scope)?.get(1)?.as_node()?))
        };
        let mut scopes: Vec<_> = metadata.tuple(list)?.iter().map(with_domain).collect::<Option<_>>()?;
        if kind == MdKind::NOALIAS {
            scopes.retain(|(scope, _)| !self.repeated_scopes().contains(scope));
        }
        if scopes.is_empty() || !self.try_capability(Capability::MemoryAccessAliasingINTEL) {
            return None;
        }
        let declare = |(scope, domain)| {
            let domain = self.intern(Item::Aliasing(Op::AliasDomainDeclINTEL, Some(domain), [].into()));
            self.intern(Item::Aliasing(Op::AliasScopeDeclINTEL, Some(scope), [domain].into()))
        };
        let scopes = scopes.into_iter().map(declare).collect();
        Some(self.intern(Item::Aliasing(Op::AliasScopeListDeclINTEL, None, scopes)))
    }

    /// The scopes that start anew at a declaration which may run twice. SPIR-V cannot say where, so a driver that
    /// unrolls or inlines would take them to hold from one time to the next.
    fn repeated_scopes(&mut self) -> &FxHashSet<MdId> {
        let (module, body, runs_once) = (self.module, self.body, is_kernel(self.module, self.global));
        let declared = move |inst| {
            let call = body.call(inst)?;
            let is_declaration =
                module.name(call.callee.as_global()?) == b"llvm.experimental.noalias.scope.decl";
            let MdOperand::Ref(list) = body.md_operand(call.args.first()?.as_metadata()?) else {
                return None;
            };
            module
                .metadata
                .tuple(list.as_node()?)
                .filter(|_| is_declaration && (!runs_once || is_in_loop(body, inst)))
        };
        self.repeated_scopes.get_or_insert_with(|| {
            body.insts().filter_map(declared).flatten().filter_map(|scope| scope.as_node()).collect()
        })
    }

    /// The error in ulp that SYCL's attribute on a call allows.
    pub fn demanded_accuracy(&self, inst: InstId) -> Option<f32> {
        let set = self.pools.function_attrs(self.body.call(inst)?.info.attributes);
        let text = set.string(self.pools.find_symbol("fpbuiltin-max-error")?)?;
        std::str::from_utf8(self.pools.bytes(text)).ok()?.trim_end_matches('f').parse().ok()
    }

    /// The error in ulp that SYCL's attribute or `!fpmath` allows.
    pub fn allowed_error(&self, inst: InstId) -> Option<f32> {
        let attached =
            || Operands::of(self.module, self.body.attachment(inst, MdKind::FPMATH)?).float_bits(0);
        self.demanded_accuracy(inst).or_else(|| attached().map(f32::from_bits))
    }

    /// `!fpmath` only allows an error. The attribute may demand a smaller one than OpenCL's.
    pub fn bound_error(&mut self, inst: InstId, result: Val) -> Result<()> {
        if !self.is_float(result.ty) {
            return Ok(());
        }
        if self.demanded_accuracy(inst).is_some() {
            self.require(Capability::FPMaxErrorINTEL, "`fpbuiltin-max-error`")?;
        }
        let Some(bits) = self.allowed_error(inst).map(f32::to_bits) else { return Ok(()) };
        let target = Target::Result(result, self.body[inst].op);
        self.decorate_as_asked(result.id, target, Decoration::FPMaxErrorDecorationINTEL, words![bits])
    }

    /// The pointer that stands for `value` in the instruction that is being translated, if it has one of its own.
    pub fn controlled_pointer(&self, value: Value) -> Option<Val> {
        self.controlled.iter().find(|entry| entry.0 == value).map(|entry| entry.1)
    }
}
