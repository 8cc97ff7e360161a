//! Which model, if any, describes each function of one module, and at which calls.

use std::collections::BTreeSet;
use std::sync::Arc;

use attrium_engine::meter;
use attrium_ir::attributes::{Location, MemoryEffects};
use attrium_ir::{
    AttrKind, AttrList, AttrListId, AttrSet, Attribute, Body, Call, GlobalId, Linkage, Module, SecondaryMap,
    Symbol, Type, TypeId,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Activities, Flow, Model, Models, Position, TypePattern};
use crate::outline::{Marks, is_outline};
use crate::summary::{Fit, Presence};

/// The library calls these, so its models of the heap hold only while the program leaves them alone.
const ALLOCATOR: [&str; 4] = ["malloc", "calloc", "realloc", "free"];
const OPERATORS: [&str; 4] = ["_Znwm", "_Znwj", "_ZdlPv", "_ZdlPvm"];

/// The models of one module's external functions.
#[derive(Clone, Debug)]
pub struct Library {
    bindings: SecondaryMap<GlobalId, Option<Box<Binding>>>,
    /// What each function's attributes forbid at the calls in its body.
    callers: SecondaryMap<GlobalId, Option<Box<Restrictions>>>,
    /// Which attribute lists have `builtin` or `nobuiltin`, when the library was bound.
    builtin_sites: FxHashSet<AttrListId>,
    nobuiltin_sites: FxHashSet<AttrListId>,
    /// Which of the `builtin` ones lack `noalias` on their result.
    aliased_sites: FxHashSet<AttrListId>,
    /// The declarations that a model of the user's names with another signature.
    misfits: FxHashSet<GlobalId>,
    /// For each summary, whether the module leaves true all that its facts rest on.
    settled: Vec<bool>,
}

#[derive(Clone, Debug)]
struct Binding {
    model: Arc<Model>,
    name: Symbol,
    signature: TypeId,
    attributes: AttrListId,
    /// `None` for a summarised function.
    activities: Option<Activities>,
    nobuiltin: bool,
    /// Whether its result is new only where the call says `noalias`. Clang leaves that off `operator new` under
    /// `-fno-assume-sane-operator-new`.
    is_new_by_call: bool,
    /// Whether it computes with floating-point numbers, and so with their environment.
    uses_floats: bool,
    holds_at_indirect_calls: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Restrictions {
    no_builtins: bool,
    strict_floats: bool,
    names: Vec<Symbol>,
}

impl Restrictions {
    fn of(module: &Module, attributes: &AttrSet) -> Self {
        let mut found = Self { strict_floats: attributes.has(AttrKind::StrictFP), ..Self::default() };
        for attribute in attributes.as_slice() {
            if let Attribute::String(key, _) = *attribute {
                let key = module.pools.bytes(key);
                found.no_builtins |= key == b"no-builtins";
                found
                    .names
                    .extend(key.strip_prefix(b"no-builtin-").and_then(|n| module.pools.find_symbol(n)));
            }
        }
        found
    }

    fn forbid(&self, binding: &Binding) -> bool {
        self.no_builtins || self.strict_floats && binding.uses_floats || self.names.contains(&binding.name)
    }
}

fn function_attributes(module: &Module, list: AttrListId) -> &AttrSet {
    module.pools.function_attrs(list)
}

/// Whether a compiler made a declaration from source, so that what it leaves out means something too.
pub fn is_from_compiler(attributes: &AttrSet) -> bool {
    attributes.as_slice().iter().any(|attribute| matches!(attribute, Attribute::String(..)))
}

impl TypePattern {
    fn accepts(self, module: &Module, ty: TypeId) -> bool {
        match self {
            Self::Exactly(wanted) => ty == wanted,
            Self::Pointer => module.pools.is_pointer(ty),
            Self::Integer => module.pools.int_bits(ty).is_some(),
            Self::Size => module.pools.int_bits(ty) == Some(module.layout.index_bits(0)),
            Self::Float => matches!(module.pools.ty(ty), Type::Float(_)),
            Self::Any => ty != TypeId::VOID,
        }
    }
}

impl Model {
    pub(super) fn fits(&self, module: &Module, function: GlobalId) -> bool {
        let Some(signature) = module.signature(function) else { return false };
        if self.fits_any_signature {
            return true;
        }
        let returned = Attribute::Flag(AttrKind::Returned);
        signature.variadic == self.variadic
            && signature.params.len() == self.params.len()
            && self.ret.ty.accepts(module, signature.ret)
            && self.params.iter().zip(&signature.params).all(|(param, &ty)| {
                param.ty.accepts(module, ty) && (ty == signature.ret || !param.attributes.contains(&returned))
            })
    }

    pub(super) fn only_computes(&self) -> bool {
        self.attributes.iter().any(|attribute| {
            matches!(*attribute, Attribute::Int(AttrKind::Memory, bits)
                if [Location::Other, Location::Inaccessible].iter().all(|&at| MemoryEffects::from_int(bits).at(at).is_empty()))
        })
    }

    fn uses_heap(&self) -> bool {
        self.activities.intersects(Activities::ALLOCATE | Activities::FREE)
    }

    fn limits_memory(&self) -> bool {
        self.standard
            && self
                .attributes
                .iter()
                .any(|attribute| matches!(attribute, Attribute::Int(AttrKind::Memory, _)))
    }

    fn intern(&self, module: &Module) -> AttrListId {
        let pools = &module.pools;
        let set = |position: &Position| {
            let range = match (position.ty, position.range) {
                (TypePattern::Exactly(ty), Some([first, end])) => {
                    Some(Attribute::Range(pools.int(ty, first), pools.int(ty, end)))
                }
                _ => None,
            };
            pools.intern_attr_set(position.attributes.iter().cloned().chain(range).collect())
        };
        pools.intern_attr_list(AttrList {
            function: pools.intern_attr_set(self.attributes.clone()),
            ret: set(&self.ret),
            params: self.params.iter().map(set).collect(),
        })
    }
}

/// For each summary, whether its facts hold in a module. If the module has its outlines, that was decided before the link.
fn settled_summaries(module: &Module, models: &Models, replaced: &FxHashSet<&[u8]>) -> Vec<bool> {
    if models.summaries.is_empty() {
        return Vec::new();
    }
    let (mut presences, mut decided) = (FxHashMap::default(), Vec::new());
    for (id, global) in module.globals.iter() {
        let marks = Marks::of_function(module, id);
        decided.extend(
            marks.and_then(|it| Some((it.values("library").next()?.parse::<usize>().ok()?, it.is_settled()))),
        );
        // Closing the world makes a definition internal, but not one that a summary names.
        if !global.linkage.is_local() && marks.is_none() {
            presences.insert(module.name(id), Presence::of(global));
        }
    }
    let presence = |name: &[u8]| {
        let native = if replaced.contains(name) { Presence::Native } else { Presence::Absent };
        presences.get(name).map_or(native, |&found| native.max(found))
    };
    let mut settled = Fit::new(&models.summaries, presence).is_settled;
    if !decided.is_empty() {
        settled.fill(false);
    }
    decided
        .into_iter()
        .for_each(|(number, is_settled)| settled.get_mut(number).into_iter().for_each(|it| *it = is_settled));
    settled
}

impl Library {
    /// Finds the model of each function that `module` leaves to a library.
    pub fn bind(module: &Module, models: &Models) -> Self {
        let external = || module.globals.iter().filter(|(_, global)| !global.linkage.is_local());
        let is_elsewhere =
            |id| module[id].is_declaration() || module[id].linkage == Linkage::AvailableExternally;
        let symbols: FxHashSet<&[u8]> = external().map(|(id, _)| module.name(id)).collect();
        let replaced: FxHashSet<&[u8]> = module.replaced_names().collect();
        // `strdup` calls `malloc`. If that is the program's own, `strdup` may do whatever the program does.
        let defines = |name: &str| {
            replaced.contains(name.as_bytes())
                || symbols.contains(name.as_bytes())
                    && module.find_global(name).is_some_and(|id| !is_elsewhere(id))
        };
        let replaces_allocator = ALLOCATOR.into_iter().any(defines);
        let replaces_new = OPERATORS.into_iter().any(defines);
        let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
        let has_glibc = triple.contains("-linux-gnu");
        let may_have_newlib =
            !triple.is_empty() && !triple.contains("-linux") && !triple.contains("-windows");
        let mut library = Self {
            bindings: SecondaryMap::new(),
            callers: SecondaryMap::new(),
            builtin_sites: FxHashSet::default(),
            nobuiltin_sites: FxHashSet::default(),
            aliased_sites: FxHashSet::default(),
            misfits: module.globals.keys().filter(|&id| models.misfit(module, id).is_some()).collect(),
            settled: settled_summaries(module, models, &replaced),
        };
        let outlines =
            module.globals.iter().filter(|&(id, _)| !models.summaries.is_empty() && is_outline(module, id));
        for (id, global) in external().filter(|&(id, _)| is_elsewhere(id)).chain(outlines) {
            let Some(function) = global.function() else { continue };
            let Some(model) = models.find(module.name(id), |model| model.fits(module, id)) else { continue };
            let library_of_outline =
                Marks::of_function(module, id).and_then(|it| it.values("library").next()?.parse().ok());
            if model.summary.is_some_and(|summary| !library.settled[summary])
                || library_of_outline.is_some() && library_of_outline != model.summary
            {
                continue;
            }
            let attributes = function_attributes(module, function.attributes);
            // glibc's headers mark all these, so without the mark the declaration is of the program's own function.
            let is_own = model.unreserved
                && has_glibc
                && is_from_compiler(attributes)
                && !attributes.has(AttrKind::NoUnwind);
            if is_own
                || model.unless.iter().any(|name| symbols.contains(name.as_bytes()))
                || model.standard && replaced.contains(module.name(id))
                || model.standard
                    && model.uses_heap()
                    && (replaces_allocator || replaces_new && module.name(id).starts_with(b"_ZN"))
            {
                continue;
            }
            let nobuiltin = attributes.has(AttrKind::NoBuiltin);
            let mut types = model.params.iter().chain([&model.ret]).map(|position| position.ty);
            library.bindings[id] = Some(Box::new(Binding {
                model: Arc::clone(model),
                name: global.name,
                signature: global.value_type,
                attributes: model.intern(module),
                activities: model.summary.is_none().then(|| match may_have_newlib {
                    true => model.activities | model.newlib_activities,
                    false => model.activities,
                }),
                nobuiltin,
                is_new_by_call: nobuiltin
                    && is_from_compiler(attributes)
                    && model.ret.attributes.contains(&Attribute::Flag(AttrKind::NoAlias)),
                // Among the models of any signature, those that limit memory are the ones of arithmetic.
                uses_floats: model.fits_any_signature && model.limits_memory()
                    || types.any(|ty| {
                        matches!(
                            ty,
                            TypePattern::Float | TypePattern::Exactly(TypeId::FLOAT | TypeId::DOUBLE)
                        )
                    }),
                holds_at_indirect_calls: !(model.standard && nobuiltin),
            }));
        }
        library.find_restrictions(module);
        library
    }

    fn find_restrictions(&mut self, module: &Module) {
        for list in (0..module.pools.attr_list_count() as u32).map(AttrListId::from_u32) {
            let attributes = function_attributes(module, list);
            self.builtin_sites.extend(attributes.has(AttrKind::Builtin).then_some(list));
            let is_fresh = module.pools.result_attrs(list).has(AttrKind::NoAlias);
            self.aliased_sites.extend((attributes.has(AttrKind::Builtin) && !is_fresh).then_some(list));
            self.nobuiltin_sites.extend(attributes.has(AttrKind::NoBuiltin).then_some(list));
        }
        let definitions: Vec<_> = module.definitions().collect();
        let restricted = definitions.par_iter().filter_map(meter::each(|&(id, body): &(GlobalId, &Body)| {
            let own =
                Restrictions::of(module, function_attributes(module, module[id].function()?.attributes));
            let unrestricted = own == Restrictions::default();
            if unrestricted && self.nobuiltin_sites.is_empty() {
                return None;
            }
            let mut at_indirect_calls = None;
            for (_, call) in body.calls().filter(|(_, call)| call.callee.as_global().is_none()) {
                at_indirect_calls.get_or_insert_with(|| own.clone()).no_builtins |=
                    self.nobuiltin_sites.contains(&call.info.attributes);
            }
            Some((id, (!unrestricted).then(|| Box::new(own)), at_indirect_calls))
        }));
        let mut anywhere = Restrictions::default();
        for (id, own, at_indirect_calls) in restricted.collect::<Vec<_>>() {
            self.callers[id] = own;
            let here = at_indirect_calls.unwrap_or_default();
            anywhere.no_builtins |= here.no_builtins;
            anywhere.strict_floats |= here.strict_floats;
            anywhere.names.extend(here.names);
        }
        anywhere.names.sort_unstable();
        anywhere.names.dedup();
        for binding in self.bindings.values_mut().flatten() {
            binding.holds_at_indirect_calls &= !(binding.model.standard && anywhere.forbid(binding));
        }
    }

    fn binding_at(&self, caller: GlobalId, call: &Call<'_>, callee: GlobalId) -> Option<&Binding> {
        let binding = self.bindings[callee].as_deref()?;
        let site = &call.info.attributes;
        let switched_off = || {
            (binding.nobuiltin || self.nobuiltin_sites.contains(site)) && !self.builtin_sites.contains(site)
                || binding.is_new_by_call && self.aliased_sites.contains(site)
                || self.callers[caller].as_ref().is_some_and(|caller| caller.forbid(binding))
        };
        (call.info.function_type == binding.signature && !(binding.model.standard && switched_off()))
            .then_some(binding)
    }

    /// What the model of `callee` adds at this call in the body of `caller`.
    pub fn attributes_at(&self, caller: GlobalId, call: &Call<'_>, callee: GlobalId) -> AttrListId {
        self.binding_at(caller, call, callee).map_or(AttrListId::EMPTY, |binding| binding.attributes)
    }

    /// What the model of `callee` adds at every indirect call that has the callee's signature.
    pub fn attributes(&self, callee: GlobalId) -> AttrListId {
        let binding = self.bindings[callee].as_ref().filter(|binding| binding.holds_at_indirect_calls);
        binding.map_or(AttrListId::EMPTY, |binding| binding.attributes)
    }

    /// What `callee` itself may do, apart from what it calls back; `None` if it has no model.
    pub fn activities(&self, callee: GlobalId) -> Option<Activities> {
        self.bindings[callee].as_ref().and_then(|binding| binding.activities)
    }

    /// Whether the module leaves true all that the summary with this number rests on.
    pub fn is_settled(&self, summary: usize) -> bool {
        self.settled[summary]
    }

    /// The symbols that the facts about `module` rest on, under the words that a summary has for them. `lowered` are
    /// those that the code generator may call.
    pub fn assumptions<'a>(
        &self,
        module: &'a Module,
        models: &'a Models,
        lowered: impl Iterator<Item = &'a [u8]>,
    ) -> [(&'static str, BTreeSet<Box<[u8]>>); 3] {
        let (mut standard, mut unless, mut borrowed) =
            (BTreeSet::from_iter(lowered), BTreeSet::new(), BTreeSet::new());
        let mut used = BTreeSet::new();
        for (id, binding) in self.bindings.iter().filter_map(|(id, binding)| Some((id, binding.as_deref()?)))
        {
            let (name, model) = (module.name(id), &binding.model);
            unless.extend(model.unless.iter().map(|name| name.as_bytes()));
            used.extend(model.summary);
            borrowed.extend(model.summary.map(|_| name));
            if model.standard {
                let operators = OPERATORS.iter().filter(|_| name.starts_with(b"_ZN"));
                standard.extend(
                    ALLOCATOR.iter().chain(operators).filter(|_| model.uses_heap()).map(|it| it.as_bytes()),
                );
                standard.insert(name);
            }
        }
        for summary in used.into_iter().map(|number| &models.summaries[number]) {
            standard.extend(summary.standard.iter().map(|name| &**name));
            unless.extend(summary.unless.iter().map(|name| &**name));
        }
        let own = module.globals.iter().filter(|(_, it)| !it.is_declaration() && !it.linkage.is_local());
        own.for_each(|(id, _)| _ = standard.remove(module.name(id)));
        [("standard", standard), ("unless", unless), ("borrowed", borrowed)]
            .map(|(word, names)| (word, names.into_iter().map(Box::from).collect()))
    }

    /// Whether `callee` has a model that rests on a standard.
    pub fn is_standard(&self, callee: GlobalId) -> bool {
        self.bindings[callee].as_ref().is_some_and(|binding| binding.model.standard)
    }

    /// Whether the model of `callee` holds at every indirect call.
    pub fn holds_behind_pointers(&self, callee: GlobalId) -> bool {
        self.bindings[callee].as_ref().is_some_and(|binding| binding.holds_at_indirect_calls)
    }

    /// Whether the model of `callee` says that it touches nothing but its arguments and `errno`.
    pub fn only_computes(&self, callee: GlobalId) -> bool {
        self.bindings[callee].as_ref().is_some_and(|binding| binding.model.only_computes())
    }

    /// Whether the user has a model of `callee` that is not used for its signature.
    pub fn has_misfit(&self, callee: GlobalId) -> bool {
        self.misfits.contains(&callee)
    }

    /// How pointers pass through `callee`, wherever its model applies.
    pub fn flows(&self, callee: GlobalId) -> &[Flow] {
        self.bindings[callee].as_ref().map_or(&[], |binding| &binding.model.flows)
    }

    /// The same, if the model holds at this call.
    pub fn activities_at(&self, caller: GlobalId, call: &Call<'_>, callee: GlobalId) -> Option<Activities> {
        self.binding_at(caller, call, callee).and_then(|binding| binding.activities)
    }

    /// How pointers pass through `callee` at this call, besides what its attributes allow.
    pub fn flows_at(&self, caller: GlobalId, call: &Call<'_>, callee: GlobalId) -> &[Flow] {
        self.binding_at(caller, call, callee).map_or(&[], |binding| &binding.model.flows)
    }
}
