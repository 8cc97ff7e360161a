//! Functions, variables, aliases and ifuncs, apart from the instructions of a body.

use attrium_ir::canonical::is_zero;
use attrium_ir::{
    AttrKind, ConstantKind, DllStorage, EntityRef, Function, Global, GlobalId, GlobalKind, Linkage, Op, Type,
    TypeId, UnnamedAddr, Value, Variable, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Check, Context, Violation, Worker, fault, within};
use crate::intrinsics::TypeClass;

impl Context<'_> {
    pub(super) fn duplicate_names(&self) -> impl Iterator<Item = Violation> {
        let mut seen = vec![false; self.pools.symbol_count()];
        let repeats = self.module.globals.iter().filter(move |(_, global)| {
            !global.name.is_empty() && std::mem::replace(&mut seen[global.name.index()], true)
        });
        repeats.map(|(id, _)| {
            Violation::new(
                Some(id),
                None,
                fault(format_args!("{}: another global has this name", self.name(id))),
            )
        })
    }

    pub(super) fn global(&self, worker: &mut Worker, id: GlobalId) -> Check {
        let global = &self.module[id];
        let mut check = || {
            self.expect_class("address", TypeClass::Pointer, global.ty)?;
            linkage(global)?;
            self.comdat_key(global)?;
            self.global_attachments(id)?;
            ensure!(global.value_type != TypeId::VOID, "its type cannot be void");
            global.operands().try_for_each(|operand| self.constant(worker, operand))?;
            match &global.kind {
                GlobalKind::Function(function) => self.function(worker, id, function),
                GlobalKind::Variable(variable) => self.variable(id, variable),
                GlobalKind::Alias(target) => self.alias(id, *target),
                GlobalKind::IFunc(resolver) => self.ifunc(id, *resolver),
            }
        };
        check().or_else(|inner| within(Err(inner), self.name(id)))
    }

    fn function(&self, worker: &mut Worker, id: GlobalId, function: &Function) -> Check {
        let (global, pools) = (&self.module[id], self.pools);
        let Some(ty) = self.module.signature(id) else {
            return self.expect_that("type", false, "a function type", global.value_type);
        };
        let is_intrinsic = self.intrinsics.is_reserved(id);
        let list = pools.attr_list(function.attributes);
        let key = (function.attributes, global.value_type);
        if !worker.valid_function_attributes.contains(&key) {
            self.attribute_list(list, ty, &ty.params)?;
            worker.valid_function_attributes.insert(key);
        }
        let own = pools.attr_set(list.function);
        ensure!(!own.has(AttrKind::Builtin), "builtin applies only to a call");
        ensure!(
            !own.has(AttrKind::JumpTable) || global.unnamed_addr == UnnamedAddr::Global,
            "jumptable needs unnamed_addr"
        );
        let is_special = |ty| matches!(pools.ty(ty), Type::Metadata | Type::Token | Type::X86Amx);
        for (position, &param) in ty.params.iter().enumerate() {
            let set = pools.attr_set(list.param(position));
            if param != TypeId::METADATA {
                self.expect_value(format_args!("argument {position}"), param)?;
            }
            ensure!(
                is_intrinsic || !is_special(param),
                "argument {position}: only an intrinsic may take {}",
                self.spell(param)
            );
            ensure!(
                is_intrinsic || !set.has(AttrKind::ImmArg),
                "argument {position}: immarg is only for intrinsics"
            );
            ensure!(
                !set.has(AttrKind::ElementType),
                "argument {position}: elementtype applies only to a call"
            );
            if set.has(AttrKind::StructRet) {
                self.expect("the return value of a function with sret", TypeId::VOID, ty.ret)?;
            }
        }
        ensure!(is_intrinsic || !is_special(ty.ret), "only an intrinsic may return {}", self.spell(ty.ret));
        self.convention(function.calling_conv, ty, list)?;
        if is_intrinsic && self.module.name(id).starts_with(b"llvm.experimental.deoptimize") {
            let first =
                self.intrinsics.first_of("experimental.deoptimize").and_then(|id| self.module[id].function());
            ensure!(
                first.is_none_or(|first| first.calling_conv == function.calling_conv),
                "all its declarations need the same calling convention"
            );
        }
        let Some(body) = &function.body else {
            ensure!(function.personality.is_none(), "a declaration cannot have a personality");
            return Ok(());
        };
        ensure!(!is_intrinsic, "a function whose name starts with llvm. cannot be defined");
        ensure!(body.block_count() > 0 && *body.arg_types() == *ty.params, "its body does not fit its type");
        if own.has(AttrKind::Naked) {
            let uses_argument = body.all_operands().iter().any(|operand| operand.as_arg().is_some());
            ensure!(!uses_argument, "a naked function cannot use its arguments");
        }
        if function.personality.is_some() {
            let mut exceptions = body.insts().filter_map(|inst| match (body[inst].op, body.operands(inst)) {
                (Op::LandingPad { .. }, _) => Some(body[inst].ty),
                (Op::Resume, &[exception]) => Some(self.module.type_of(body, exception)),
                _ => None,
            });
            let first = exceptions.next().unwrap_or(TypeId::VOID);
            exceptions
                .try_for_each(|ty| self.expect("the exception of every landingpad and resume", first, ty))?;
        }
        Ok(())
    }

    fn variable(&self, id: GlobalId, variable: &Variable) -> Check {
        let (global, pools) = (&self.module[id], self.pools);
        let ty = global.value_type;
        if !matches!(pools.ty(ty), Type::Named(_)) {
            self.expect_value("type", ty)?;
        }
        ensure!(ty != TypeId::TOKEN, "a variable cannot hold a token");
        ensure!(!self.is_scalable(ty), "a variable cannot hold a scalable vector");
        self.expect_fit_for_global(ty)?;
        let element = if let Type::Array { element, .. } = *pools.ty(ty) { Some(element) } else { None };
        ensure!(global.linkage != Linkage::Appending || element.is_some(), "only an array can be appending");
        if self.intrinsics.is_list(id) {
            self.special_list(id, element, variable.initializer)?;
        }
        let Some(initializer) = variable.initializer else { return Ok(()) };
        self.expect("initializer", ty, self.type_of_constant(initializer))?;
        self.expect_sized("initializer", ty)?;
        if global.linkage == Linkage::Common {
            ensure!(is_zero(pools, initializer), "a common variable must start as zero");
            ensure!(
                !variable.constant && global.comdat.is_none(),
                "a common variable cannot be constant or in a comdat"
            );
        }
        Ok(())
    }

    /// `llvm.used` and the constructor lists.
    fn special_list(&self, id: GlobalId, element: Option<TypeId>, initializer: Option<Value>) -> Check {
        let pools = self.pools;
        let is_appending = self.module[id].linkage == Linkage::Appending;
        ensure!(initializer.is_none() || is_appending, "its linkage must be appending");
        let Some(element) = element else { return Ok(()) };
        if !self.module.name(id).ends_with(b"used") {
            let code = pools.ptr_type(self.module.layout.program_address_space);
            let holds = pools.struct_body(element).is_some_and(|body| {
                matches!(*body.fields, [TypeId::I32, second, data] if second == code && pools.is_pointer(data))
            });
            return self.expect_that(
                "element",
                holds,
                &format!("{{ i32, {}, ptr }}", self.spell(code)),
                element,
            );
        }
        self.expect_class("element", TypeClass::Pointer, element)?;
        let Some(initializer) = initializer else { return Ok(()) };
        let Some(ConstantKind::Aggregate(members)) = pools.constant_kind(initializer) else {
            return Err(fault(format_args!("expected a list of globals")));
        };
        for (position, &member) in members.iter().enumerate() {
            let member = self.behind_casts(None, member).as_global().map(|member| &self.module[member]);
            ensure!(
                member
                    .is_some_and(|each| !each.name.is_empty() && !matches!(each.kind, GlobalKind::IFunc(_))),
                "element {position}: expected a global with a name that is no ifunc"
            );
        }
        Ok(())
    }

    fn alias(&self, id: GlobalId, target: Value) -> Check {
        let alias = &self.module[id];
        self.expect("aliasee", alias.ty, self.type_of_constant(target))?;
        ensure!(
            matches!(self.pools.constant_kind(target), None | Some(ConstantKind::Expr(_))),
            "its aliasee must be a global or a constant expression"
        );
        let is_external = |global: &Global| global.linkage == Linkage::AvailableExternally;
        ensure!(
            !is_external(alias) || target.as_global().is_some(),
            "the aliasee of an available_externally alias must be a global"
        );
        let preempts = || {
            let flag = self.module.metadata.module_flag(self.pools, "SemanticInterposition");
            flag.and_then(|flag| self.number(flag)) > Some(0)
        };
        for reached in self.globals_in(target) {
            let global = &self.module[reached];
            ensure!(
                is_external(alias) == is_external(global) && !global.is_declaration(),
                "its aliasee {} must be defined where the alias is",
                self.name(reached)
            );
            ensure!(
                !matches!(global.kind, GlobalKind::Alias(_))
                    || !(global.linkage.is_interposable() || (!global.dso_local && preempts())),
                "the linker may replace the alias {}",
                self.name(reached)
            );
        }
        Ok(())
    }

    /// The globals that a constant is made of, each once.
    fn globals_in(&self, constant: Value) -> Vec<GlobalId> {
        let (mut pending, mut seen, mut globals) = (vec![constant], FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            if seen.insert(value) {
                globals.extend(value.as_global());
                match self.pools.constant_kind(value) {
                    Some(ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id)) => {
                        pending.push(id.into())
                    }
                    kind => pending.extend(kind.iter().flat_map(ConstantKind::operands)),
                }
            }
        }
        globals
    }

    /// The aliases that never come to an end: those left when all that do are peeled off.
    pub(super) fn alias_cycles(&self) -> impl Iterator<Item = Violation> {
        let mut waits_for = FxHashMap::<GlobalId, usize>::default();
        let mut users = FxHashMap::<GlobalId, Vec<GlobalId>>::default();
        for (id, global) in &self.module.globals {
            let GlobalKind::Alias(target) = global.kind else { continue };
            for reached in self.globals_in(target) {
                *waits_for.entry(id).or_default() += 1;
                users.entry(reached).or_default().push(id);
            }
        }
        let mut ended: Vec<GlobalId> =
            users.keys().copied().filter(|id| !waits_for.contains_key(id)).collect();
        while let Some(id) = ended.pop() {
            for user in users.remove(&id).unwrap_or_default() {
                let count = waits_for.entry(user).or_insert(1);
                *count -= 1;
                ended.extend((*count == 0).then_some(user));
            }
        }
        waits_for.into_iter().filter(|&(_, count)| count > 0).map(|(id, _)| {
            Violation::new(
                Some(id),
                None,
                fault(format_args!("{}: it leads to a cycle of aliases", self.name(id))),
            )
        })
    }

    fn ifunc(&self, id: GlobalId, resolver: Value) -> Check {
        self.expect("resolver", self.module[id].ty, self.type_of_constant(resolver))?;
        let function = self.behind_aliases(resolver).as_global().filter(|&id| {
            self.module[id].body().is_some() && self.module[id].linkage != Linkage::AvailableExternally
        });
        let Some(ty) = function.and_then(|id| self.module.signature(id)) else {
            return Err(fault(format_args!("its resolver must be a function definition")));
        };
        self.expect_class("the resolver's return value", TypeClass::Pointer, ty.ret)
    }

    /// In COFF a comdat goes by a symbol, and a private global has none.
    fn comdat_key(&self, global: &Global) -> Check {
        let is_key = global.comdat.is_some_and(|comdat| self.module.comdats[comdat].name == global.name);
        if is_key && global.linkage == Linkage::Private {
            let triple = String::from_utf8_lossy(self.pools.bytes(self.module.triple));
            let is_windows =
                ["windows", "win32", "mingw", "cygwin", "uefi"].iter().any(|os| triple.contains(os));
            let is_coff = triple.ends_with("-coff")
                || (is_windows && !triple.ends_with("elf") && !triple.ends_with("macho"));
            ensure!(!is_coff, "on this target the global that a comdat is named after cannot be private");
        }
        Ok(())
    }
}

fn linkage(global: &Global) -> Check {
    use Linkage::*;
    let (linkage, is_declaration) = (global.linkage, global.is_declaration());
    let (what, valid) = match global.kind {
        _ if is_declaration => ("a declaration", matches!(linkage, External | ExternWeak)),
        GlobalKind::Variable(_) => ("a definition", linkage != ExternWeak),
        GlobalKind::Function(_) => {
            ("a function definition", !matches!(linkage, Appending | Common | ExternWeak))
        }
        GlobalKind::Alias(_) => ("an alias", !matches!(linkage, Appending | Common | ExternWeak)),
        GlobalKind::IFunc(_) => {
            ("an ifunc", !matches!(linkage, Appending | Common | ExternWeak | AvailableExternally))
        }
    };
    ensure!(valid, "{what} cannot be {}", linkage.keyword());
    ensure!(
        !linkage.is_local()
            || (global.visibility, global.dll_storage) == (Visibility::Default, DllStorage::Default),
        "what is {} cannot have a visibility or a DLL storage class",
        linkage.keyword()
    );
    let is_elsewhere = is_declaration || linkage == AvailableExternally;
    ensure!(!is_elsewhere || global.comdat.is_none(), "what is defined elsewhere cannot be in a comdat");
    match global.dll_storage {
        DllStorage::Default => {}
        DllStorage::Export => {
            ensure!(global.visibility != Visibility::Hidden, "dllexport clashes with hidden")
        }
        DllStorage::Import => ensure!(
            is_elsewhere && !global.dso_local && global.visibility == Visibility::Default,
            "dllimport needs a symbol that is defined elsewhere, visible and not dso_local"
        ),
    }
    Ok(())
}
