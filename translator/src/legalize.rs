//! Rewrites a module so that it has only the types that SPIR-V has.
//!
//! There are no patterns: every value of an illegal type is split into legal parts, and every operation is
//! done on the parts. Memory keeps its layout to the byte. `docs/reference/legalisation.md` says what each
//! type becomes.

mod code;
mod constants;
mod convert;
mod function;
mod globals;
mod helpers;
mod integer;
mod integer_intrinsics;
mod intrinsics;
mod masks;
mod memory;
mod operations;
mod types;

use attrium_frontend::intrinsics::Intrinsic;
use attrium_ir::{Body, Function, FunctionType, Global, GlobalId, GlobalKind, InstId, Module, Type, TypeId};

use self::constants::Constants;
use self::globals::Helpers;
use self::types::Types;
use crate::Error;

/// The types beyond core SPIR-V that extensions allow, and that are left alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allowed {
    /// Integers of every width.
    pub any_integers: bool,
    /// Integers of four bits.
    pub int4: bool,
    /// Vectors of every length.
    pub any_vectors: bool,
    /// Vectors of pointers.
    pub pointer_vectors: bool,
}

/// A result whose error does not know its place yet.
type Lowered<T> = Result<T, String>;

/// What cannot be legalised, and where.
struct Refusal {
    global: GlobalId,
    inst: Option<InstId>,
    message: String,
}

/// Leaves only the types of core SPIR-V in a verified module.
pub fn legalize(module: &mut Module) -> Result<(), Error> {
    legalize_for(module, Allowed::default())
}

/// Leaves only the types of core SPIR-V and the allowed ones in a verified module.
///
/// Globals keep their ids, and new ones come last. After an error the module is as it was.
pub fn legalize_for(module: &mut Module, allowed: Allowed) -> Result<(), Error> {
    let types = Types::new(module, allowed);
    if types.all_legal() && module.globals.keys().all(|id| retired_intrinsic(&types, id).is_none()) {
        return Ok(());
    }
    let helpers = Helpers::new(module);
    let constants = Constants::new(&types, &helpers);
    let legalizer = Legalizer { types: &types, helpers: &helpers, constants: &constants };
    let changing = module.globals.keys().filter(|&id| legalizer.changes(id));
    let changed: Result<Vec<_>, Refusal> = changing.map(|id| Ok((id, legalizer.global(id)?))).collect();
    let changed = changed.map_err(|at| Error::new(at.message).at(module, at.global, at.inst))?;
    for (id, global) in changed {
        module.globals[id] = global;
    }
    module.globals.extend(helpers.into_globals());
    Ok(())
}

/// The intrinsic that `id` declares, if it has an illegal type or moves lanes in a way that SPIR-V cannot.
/// No call of it will be left.
fn retired_intrinsic(types: &Types<'_>, id: GlobalId) -> Option<Intrinsic> {
    let global = &types.module[id];
    let name = types.module.name(id).strip_prefix(b"llvm.").filter(|_| global.function().is_some())?;
    let is_retired = types.is_lowered(global.value_type)
        || intrinsics::ACROSS_LANES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
            && !types.has_scalable(global.value_type);
    is_retired.then(|| Intrinsic::find(types.module.name(id))).flatten()
}

#[derive(Clone, Copy)]
struct Legalizer<'a> {
    types: &'a Types<'a>,
    helpers: &'a Helpers,
    constants: &'a Constants<'a>,
}

impl Legalizer<'_> {
    fn changes(self, id: GlobalId) -> bool {
        let global = &self.types.module[id];
        self.types.is_lowered(global.value_type)
            || retired_intrinsic(self.types, id).is_some()
            || global.operands().any(|operand| self.constants.changes(operand))
            || global.function().is_some_and(|function| self.types.in_attributes(function.attributes))
            || global.body().is_some_and(|body| self.changes_body(body))
    }

    fn changes_body(self, body: &Body) -> bool {
        body.all_operands().iter().any(|&operand| self.constants.changes(operand))
            || body
                .insts()
                .any(|inst| function::is_illegal(self.types, body, body[inst], body.operands(inst)))
            || body.calls().any(|(_, call)| {
                self.types.in_attributes(call.info.attributes)
                    || call
                        .callee
                        .as_global()
                        .is_some_and(|callee| retired_intrinsic(self.types, callee).is_some())
            })
    }

    fn global(self, id: GlobalId) -> Result<Global, Refusal> {
        let old = &self.types.module[id];
        let mut new = self.header(id).map_err(|message| Refusal { global: id, inst: None, message })?;
        let signature = new.value_type;
        if let (Some(body), Some(function)) = (old.body(), new.function_mut()) {
            function.body = Some(Box::new(function::lower(self, id, body, signature)?));
        }
        Ok(new)
    }

    /// The new global, with its old body.
    fn header(self, id: GlobalId) -> Lowered<Global> {
        let (types, module, pools) = (self.types, self.types.module, self.types.pools);
        if module.layout.big_endian {
            return Err("types cannot be legalised for a big-endian data layout".into());
        }
        let mut global = module[id].clone();
        let old = global.value_type;
        if retired_intrinsic(types, id).is_some() {
            // An unused declaration holds the place, so that no id moves.
            let name = self.helpers.unused_name(module, [b"llvm.legalized", &module.name(id)[4..]].concat());
            let nothing = FunctionType { ret: TypeId::VOID, params: Box::default(), variadic: false };
            let kind = GlobalKind::Function(Function::default());
            return Ok(Global::new(name, global.ty, pools.intern_type(Type::Function(nothing)), kind));
        }
        let kernel = global.function().is_some_and(|function| function.calling_conv.is_entry_point());
        let signature = pools.function_type(old);
        global.value_type =
            if signature.is_some() { types.signature(old, kernel)? } else { types.stored(old)?.ty };
        match (&mut global.kind, signature) {
            (GlobalKind::Function(function), Some(signature)) => {
                function.attributes =
                    types.attributes(function.attributes, signature.ret, &signature.params, kernel)?;
            }
            (GlobalKind::Variable(variable), _) => {
                variable.initializer =
                    variable.initializer.map(|value| self.constants.stored(value)).transpose()?;
                if global.value_type != old {
                    global.align.get_or_insert(module.layout.abi_align(pools, old));
                }
            }
            (GlobalKind::Alias(target) | GlobalKind::IFunc(target), _) => {
                *target = self.constants.stored(*target)?
            }
            (GlobalKind::Function(_), None) => {}
        }
        Ok(global)
    }
}
