//! One call, with all that is known of it before any analysis.

use attrium_ir::effects::is_inert_bundle;
use attrium_ir::{AttrKind, AttrListId, Call, ConstantKind, GlobalId, InstId};

use super::assembly::{self, Control};
use super::{Intrinsic, Preparer, declared_attributes};
use crate::contract::{CallKind, Contract, ContractKey};

/// A `call`, `invoke` or `callbr`.
pub struct Site<'a> {
    pub inst: InstId,
    pub contract: &'a Contract,
    /// The function that it names, whatever its signature.
    pub callee: Option<GlobalId>,
    /// Whether it names a function, and has that function's signature.
    pub fits: bool,
    pub intrinsic: Option<Intrinsic>,
    /// Whether it does only what its callee does.
    pub plain: bool,
    pub returns_twice: bool,
    /// Whether it stands in a `__try`, so that a fault or an exception may end it at any point.
    pub is_in_try: bool,
    /// Whether it runs assembly that is not marked `unwind`.
    pub is_contained_asm: bool,
}

impl<'a> Preparer<'a, '_> {
    pub(super) fn site(
        &self,
        caller: GlobalId,
        inst: InstId,
        call: &Call<'_>,
        null_is_valid: bool,
    ) -> Site<'a> {
        let (module, pools) = (self.module, &self.module.pools);
        let callee = module.direct_callee(call.callee);
        let matching = callee.filter(|&callee| module[callee].value_type == call.info.function_type);
        let intrinsic = matching.and_then(|callee| self.intrinsics[callee]);
        let is_in_try = !call.destinations.is_empty() && module.catches_faults(caller);
        let disturbed = is_in_try || call.bundles().any(|(tag, _)| !is_inert_bundle(pools.bytes(tag)));
        let model =
            matching.map_or(AttrListId::EMPTY, |callee| self.library.attributes_at(caller, call, callee));
        let modelled = |kind| pools.function_attrs(model).has(kind);
        let is_quiet_model = modelled(AttrKind::NoSync)
            && modelled(AttrKind::NoCallback)
            && matching
                .and_then(|callee| self.library.activities(callee))
                .is_some_and(|does| does.is_empty());
        let assembly = match pools.constant_kind(call.callee) {
            Some(ConstantKind::InlineAsm(asm)) if !asm.can_unwind => Some(asm),
            _ => None,
        };
        let control =
            assembly.map(|asm| assembly::control(pools.bytes(module.triple), pools.bytes(asm.text)));
        let by_volatile_flag = |position: u8| match call
            .args
            .get(usize::from(position))
            .and_then(|&flag| pools.as_unsigned(flag))
        {
            Some(0) => CallKind::Quiet,
            _ => CallKind::Volatile,
        };
        let call_kind = match intrinsic {
            Some(Intrinsic::Assume) => CallKind::Quiet,
            _ if disturbed => CallKind::Bundle,
            Some(Intrinsic::MemCopy | Intrinsic::MemSet) => by_volatile_flag(3),
            Some(Intrinsic::MaybeVolatile(position)) => by_volatile_flag(position),
            Some(Intrinsic::Lifetime) => CallKind::Quiet,
            _ if control == Some(Control::Straight) => CallKind::StraightAssembly,
            _ if control == Some(Control::Local) => CallKind::LocalAssembly,
            _ if is_quiet_model => CallKind::Quiet,
            _ => CallKind::Ordinary,
        };
        let key = ContractKey {
            signature: call.info.function_type,
            site: call.info.attributes,
            callee: matching.map_or(AttrListId::EMPTY, |callee| declared_attributes(module, callee)),
            model,
            null_is_valid_in_caller: null_is_valid,
            call_kind,
        };
        let contract = self.contracts.get(module, key);
        // The contract has the attributes of any callee whose signature is that of the call.
        let is_special = intrinsic == Some(Intrinsic::Other) || matching != callee;
        let returns_twice = contract.returns_twice || (is_special && module.returns_twice(call));
        Site {
            inst,
            contract,
            callee,
            fits: matching.is_some(),
            intrinsic: intrinsic.map(|known| {
                if call_kind == CallKind::Bundle && known != Intrinsic::Guard {
                    Intrinsic::Other
                } else {
                    known
                }
            }),
            plain: call_kind != CallKind::Bundle && !contract.has_unknown && !returns_twice,
            returns_twice,
            is_in_try,
            is_contained_asm: assembly.is_some(),
        }
    }
}
