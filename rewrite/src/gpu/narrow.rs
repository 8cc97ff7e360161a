//! Narrows generic pointers to the address space that they are known to lie in, across calls.
//!
//! A function gets one *version* for each list of address spaces that it is called with. The version with
//! generic parameters, if something needs it, is the function itself; otherwise the first version is. The
//! others are clones.

use attrium::Options;
use attrium::edit::Editor;
use attrium::facts::address_spaces::{self, Origins, Spaces};
use attrium::ir::{Call, GlobalId, Module, Op, SecondaryMap, TypeId, callees_first};

use super::Target;
use super::retype::retype;
use super::version::Version;
use crate::attributes::of_parameter;
use crate::callers::{Callers, plain_callee};
use crate::fault::Fault;
use crate::remarks::{Log, Rewrite};

/// The most versions of one function. Further calls keep their generic pointers.
const MAX_VERSIONS: usize = 16;

struct Planner<'a> {
    module: &'a Module,
    target: Target,
    callers: Callers,
    origins: &'a SecondaryMap<GlobalId, Origins>,
    /// The functions that an `invoke` calls. No cast could follow it, so they keep their result.
    is_invoked: SecondaryMap<GlobalId, bool>,
    versions: Vec<Version>,
    by_function: SecondaryMap<GlobalId, Vec<usize>>,
}

impl Planner<'_> {
    fn generic_spaces(&self, function: GlobalId) -> Spaces {
        vec![None; self.module[function].body().map_or(0, |body| body.arg_types().len())]
    }

    fn version(&mut self, function: GlobalId, arguments: Spaces) -> usize {
        let known = &self.by_function[function];
        if let Some(&index) = known.iter().find(|&&index| self.versions[index].arguments == arguments) {
            return index;
        }
        let (is_generic, is_private) =
            (arguments.iter().all(Option::is_none), self.callers.is_private(function));
        if !is_generic && (known.len() >= MAX_VERSIONS || !self.callers.is_clonable(function)) {
            return self.version(function, self.generic_spaces(function));
        }
        let may_change = (is_private || !is_generic) && !self.is_invoked[function];
        let result = self.origins[function].result.within(&arguments).filter(|_| may_change);
        self.by_function[function].push(self.versions.len());
        self.versions.push(Version {
            original: function,
            id: function,
            arguments,
            result,
            calls: <_>::default(),
        });
        self.versions.len() - 1
    }

    /// The address spaces of what one version of a function passes to `callee`.
    fn passed(&self, caller: &Version, call: &Call<'_>, callee: GlobalId) -> Spaces {
        let (module, generic) = (self.module, self.module.pools.ptr_type(self.target.generic));
        let at_site = module.pools.attr_list(call.info.attributes);
        let types = module[callee].body().map_or(&[][..], |body| body.arg_types());
        let space = |(position, &ty): (usize, &TypeId)| {
            let sets =
                [of_parameter(module, callee, position), module.pools.attr_set(at_site.param(position))];
            let is_plain = ty == generic && position < 64 && !sets.iter().any(|set| set.is_special());
            let origin =
                is_plain.then(|| self.origins[caller.original].of(module, self.target, call.args[position]));
            origin?.within(&caller.arguments)
        };
        types.iter().enumerate().map(space).collect()
    }

    /// Finds the versions that are called from this one on.
    fn explore(&mut self, mut next: usize) {
        let module = self.module;
        while let Some(body) = self.versions.get(next).and_then(|version| module[version.original].body()) {
            for (inst, call) in body.calls() {
                if let Some(callee) =
                    plain_callee(module, &call).filter(|&callee| module[callee].body().is_some())
                {
                    let version = self.version(callee, self.passed(&self.versions[next], &call, callee));
                    self.versions[next].calls.insert(inst, version);
                }
            }
            next += 1;
        }
    }
}

/// Narrows what can be narrowed in a module for a GPU.
pub(crate) fn run(
    editor: &mut Editor<'_>,
    target: Target,
    options: &Options,
    log: &Log,
) -> Result<(), Fault> {
    let module: &Module = editor;
    let Some(origins) = address_spaces::solve(module, target, options)? else { return Ok(()) };
    let (order, mut is_invoked) = (callees_first(module), SecondaryMap::new());
    for (_, body) in module.definitions() {
        for (inst, callee) in body.calls().filter_map(|(inst, call)| Some((inst, call.callee.as_global()?))) {
            is_invoked[callee] |= !matches!(body[inst].op, Op::Call(_));
        }
    }
    let (callers, versions, by_function) = (Callers::new(editor), Vec::new(), SecondaryMap::new());
    let mut planner =
        Planner { module, target, callers, origins: &origins, is_invoked, versions, by_function };
    // Callers come first, so a function is left with no version only if nothing calls it.
    for &id in order.iter().rev() {
        if !planner.callers.is_private(id) || planner.by_function[id].is_empty() {
            let next = planner.versions.len();
            planner.version(id, planner.generic_spaces(id));
            planner.explore(next);
        }
    }

    let Planner { mut versions, by_function, .. } = planner;
    for (function, indices) in by_function.iter() {
        let is_generic = |&&index: &&usize| versions[index].arguments.iter().all(Option::is_none);
        let in_place = indices.iter().find(is_generic).or(indices.first()).copied();
        for &index in indices.iter().filter(|&&index| Some(index) != in_place) {
            let spaces: Vec<String> =
                versions[index].arguments.iter().flatten().map(|space| format!("as{space}")).collect();
            let clone = editor.clone_function(function, &spaces.join("."));
            log.note(editor, Rewrite::AddressSpaces, function, || {
                format!("cloned as @{} for other address spaces", editor.display_name(clone))
            });
            versions[index].id = clone;
        }
    }
    let edit = |version: &Version| {
        Some((version.id, retype(editor, target, &origins[version.original], version, &versions, log)?))
    };
    let bodies = versions.iter().filter_map(edit).collect();
    editor.set_bodies(bodies);
    for version in versions.iter().filter(|version| version.changes_signature()) {
        let Some(function) = editor[version.id].function() else { continue };
        let ty = version.ty(editor, editor[version.id].value_type);
        editor.set_signature(version.id, ty, version.attributes(editor, function.attributes));
    }
    Ok(())
}
