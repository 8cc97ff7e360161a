//! Replaces outdated declarations of intrinsics, and gives every one the attributes of the table.
//!
//! As in LLVM, a replacement goes to the end of the module.

use attrium_ir::{Body, CallingConv, Function, Global, GlobalId, GlobalKind, Module, Symbol, Type, TypeId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::calls::{self, Nodes, Request, Rules};
use super::rules::{self, Rule, Wanted};
use super::{Form, debug, renumber};
use crate::intrinsics::Intrinsic;

pub(super) fn upgrade(module: &mut Module, form: Form) {
    let mut declared = Declared::default();
    let mut outdated = Vec::new();
    for id in module.globals.keys() {
        outdated.extend(declared.review(module, id).map(|rule| (id, rule)));
    }
    if outdated.is_empty() {
        return;
    }
    let rules: Rules = outdated.iter().cloned().collect();
    let needs_empty = rules.values().any(|rule| matches!(rule, Rule::InvariantLoad));
    let address_marker = outdated.iter().map(|entry| entry.0).find(|&id| module.name(id) == b"llvm.dbg.addr");
    let nodes = Nodes {
        empty: needs_empty.then(|| module.metadata.add_tuple(&[])),
        dereferenced: address_marker.map(|id| debug::dereference_expressions(module, id)).unwrap_or_default(),
    };
    let rewrite = |(id, body)| Some((id, calls::upgrade(module, body, &rules, &nodes)?));
    let mut rewritten: Vec<(GlobalId, (Body, Vec<Request>))> = Vec::new();
    if rules.values().any(|rule| !matches!(rule, Rule::Rename(_))) {
        rewritten = module.definitions().collect::<Vec<_>>().into_par_iter().filter_map(rewrite).collect();
    }

    // LLVM declares what only the calls need as it meets them: in bitcode, after all the rest.
    let mut needed: FxHashMap<GlobalId, Vec<Wanted>> = FxHashMap::default();
    let mut in_order = Vec::new();
    for request in rewritten.iter().flat_map(|(_, (_, requests))| requests) {
        let known = needed.entry(request.outdated).or_default();
        if !known.contains(&request.wanted) {
            known.push(request.wanted);
            in_order.push(request.wanted);
        }
    }
    let mut retired = Vec::new();
    for (id, rule) in &outdated {
        let mut successor = None;
        if let Some(wanted) = rule.declaration() {
            let keeps_convention = matches!(rule, Rule::Rename(_));
            let convention = module[*id].function().filter(|_| keeps_convention).map(|old| old.calling_conv);
            let new = declared.declare(module, wanted, convention.unwrap_or_default());
            successor = keeps_convention.then_some(new);
        } else if let Rule::Lifetime(name) = rule {
            declared.declare_unused_marker(module, name, *id);
        }
        for &wanted in needed.get(id).into_iter().flatten().filter(|_| form == Form::Text) {
            declared.declare(module, wanted, CallingConv::C);
        }
        retired.push((*id, successor));
    }
    for wanted in in_order {
        declared.declare(module, wanted, CallingConv::C);
    }
    for (id, (mut body, requests)) in rewritten {
        for request in requests {
            body.operands_mut(request.call)[0] = declared.by_type[&request.wanted].into();
        }
        if let Some(function) = module.globals[id].function_mut() {
            function.body = Some(Box::new(body));
        }
    }
    for id in renumber::retire(module, &retired) {
        // What still uses it is invalid, and the verifier will say so. Until then, names stay unique.
        if declared.by_name.contains_key(&module[id].name) {
            module.globals[id].name = module.pools.intern_symbol([module.name(id), b".old"].concat());
        }
    }
}

/// The `llvm.` functions that stay.
#[derive(Default)]
struct Declared {
    by_type: FxHashMap<Wanted, GlobalId>,
    by_name: FxHashMap<Symbol, GlobalId>,
}

impl Declared {
    /// The rule for `id` if it is outdated. If it is a current intrinsic, it gets its attributes.
    fn review(&mut self, module: &mut Module, id: GlobalId) -> Option<Rule> {
        let (global, pools) = (&module[id], &module.pools);
        global.function().filter(|function| function.body.is_none())?;
        let name = str::from_utf8(module.name(id).strip_prefix(b"llvm.")?).ok();
        let ty = module.signature(id)?;
        if let Some(rule) = name.and_then(|name| rules::find(pools, name, ty)) {
            return Some(rule);
        }
        let found = Intrinsic::declared(module.release, pools, module.name(id), ty)
            .filter(|intrinsic| intrinsic.is_llvm());
        let Some((intrinsic, Ok(overloads))) = found.map(|found| (found, found.matches(pools, ty))) else {
            self.by_name.insert(global.name, id);
            return None;
        };
        let wanted = Wanted { name: intrinsic.name(), ty: global.value_type };
        let (mangled, complete) = intrinsic.mangle_loosely(pools, &overloads);
        let is_current =
            if complete { module.name(id) == mangled } else { is_numbered(module.name(id), &mangled) };
        if !is_current || self.by_type.contains_key(&wanted) {
            return Some(Rule::Rename(wanted));
        }
        self.by_type.insert(wanted, id);
        self.by_name.insert(global.name, id);
        let attributes = intrinsic.attributes(pools, ty);
        module.globals[id].function_mut()?.attributes = attributes;
        None
    }

    fn declare(&mut self, module: &mut Module, wanted: Wanted, calling_conv: CallingConv) -> GlobalId {
        if let Some(&id) = self.by_type.get(&wanted) {
            return id;
        }
        let pools = &module.pools;
        let ty = pools.function_type(wanted.ty).expect("a rule wants a function");
        let intrinsic =
            Intrinsic::declared(module.release, pools, format!("llvm.{}", wanted.name).as_bytes(), ty)
                .expect("a rule wants an intrinsic");
        let overloads = intrinsic.matches(pools, ty).expect("a rule wants a valid type");
        let (mangled, complete) = intrinsic.mangle_loosely(pools, &overloads);
        let mut numbered =
            (0..).map(|n| pools.intern_symbol([&mangled, format!(".{n}").as_bytes()].concat()));
        let name = match complete {
            true => pools.intern_symbol(&mangled),
            false => numbered.find(|name| !self.by_name.contains_key(name)).unwrap_or_default(),
        };
        let attributes = intrinsic.attributes(pools, ty);
        if let Some(&invalid) = self.by_name.get(&name) {
            module.globals[invalid].name = pools.intern_symbol([&mangled[..], b".renamed"].concat());
        }
        let id =
            self.add(module, name, wanted.ty, Function { calling_conv, attributes, ..Function::default() });
        self.by_type.insert(wanted, id);
        id
    }

    /// LLVM 22 leaves a marker behind that is overloaded on the old size. It is never called, and is
    /// added so that a module prints as LLVM prints it.
    fn declare_unused_marker(&mut self, module: &mut Module, name: &str, old: GlobalId) {
        let Some(mut ty) = module.signature(old).cloned() else { return };
        ty.params = ty.params[..1].into();
        let suffix = crate::intrinsics::type_suffix(&module.pools, ty.params[0]);
        let name = module.pools.intern_symbol([b"llvm.", name.as_bytes(), b".", &suffix].concat());
        if module.pools.int_bits(ty.params[0]).is_some() && !self.by_name.contains_key(&name) {
            let ty = module.pools.intern_type(Type::Function(ty));
            self.add(module, name, ty, Function::default());
        }
    }

    fn add(&mut self, module: &mut Module, name: Symbol, ty: TypeId, function: Function) -> GlobalId {
        let address = module.pools.ptr_type(module.layout.program_address_space);
        let id = module.globals.push(Global::new(name, address, ty, GlobalKind::Function(function)));
        self.by_name.insert(name, id);
        id
    }
}

/// Whether `name` is `mangled` and a number, as it must be where a type has no name to spell.
fn is_numbered(name: &[u8], mangled: &[u8]) -> bool {
    matches!(name.strip_prefix(mangled), Some([b'.', digits @ ..]) if digits.iter().all(u8::is_ascii_digit))
}
