//! Brings IR from earlier LLVM releases to the form of LLVM 22, as LLVM does when it loads a module.
//! IR of LLVM 23 keeps its own form.
//!
//! The rest of Attrium then knows one spelling of each intrinsic, and can trust the attributes on its
//! declaration. On current IR this reads the globals and the attachments, and no instruction.

mod attributes;
mod calls;
mod debug;
mod declarations;
mod flags;
mod imports;
mod layout;
mod nvvm;
mod renumber;
mod rewrite;
mod rules;

use attrium_ir::metadata::MdRefKind;
use attrium_ir::{Attachment, Body, MdId, MdKind, MdRef, Metadata, Module, Pools, TypeId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The form that a module was read from. LLVM treats the two slightly differently.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Text,
    Bitcode,
}

/// Upgrades a module that has just been read. It need not be valid, and a second call changes nothing.
///
/// The ids of globals and instructions may change.
pub fn upgrade(module: &mut Module) {
    upgrade_from(module, Form::Text);
}

/// Like [`upgrade`], with what LLVM does only for bitcode: the data layout and misplaced attributes.
pub fn upgrade_bitcode(module: &mut Module) {
    layout::upgrade(module);
    attributes::upgrade(module);
    upgrade_from(module, Form::Bitcode);
}

fn upgrade_from(module: &mut Module, form: Form) {
    imports::move_to_functions(module);
    scalar_tbaa_tags(module);
    attributes::mark_coroutines(module);
    declarations::upgrade(module, form);
    debug::strip_if_outdated(module);
    flags::upgrade(module);
    nvvm::upgrade_annotations(module);
}

fn bodies_mut(module: &mut Module) -> (impl Iterator<Item = &mut Body>, &mut Metadata, &Pools) {
    let bodies = module.globals.values_mut().filter_map(|global| global.function_mut()?.body.as_deref_mut());
    (bodies, &mut module.metadata, &module.pools)
}

/// A `!tbaa` that names just a type becomes an access to that type at offset 0.
fn scalar_tbaa_tags(module: &mut Module) {
    let is_scalar = |metadata: &Metadata, attachment: Attachment| {
        attachment.kind == MdKind::TBAA
            && metadata.tuple(attachment.node).is_some_and(|tag| match tag {
                [] => false,
                [first, _, _, ..] => !matches!(first.kind(), MdRefKind::Node(_)),
                _ => true,
            })
    };
    let has_one = |body: &Body| body.all_attachments().iter().any(|each| is_scalar(&module.metadata, each.1));
    if !module.globals.values().as_slice().par_iter().any(|global| global.body().is_some_and(has_one)) {
        return;
    }
    let (bodies, metadata, pools) = bodies_mut(module);
    let zero = MdRef::constant(pools.int(TypeId::I64, 0));
    let mut upgraded = FxHashMap::<MdId, MdId>::default();
    for body in bodies {
        let mut tags = body.all_attachments().to_vec();
        tags.retain(|each| is_scalar(metadata, each.1));
        for (_, Attachment { node, .. }) in &mut tags {
            *node = *upgraded.entry(*node).or_insert_with(|| match metadata.tuple(*node) {
                Some(&[name, parent, constant]) => {
                    let ty = metadata.add_tuple(&[name, parent]).into();
                    metadata.add_tuple(&[ty, ty, zero, constant])
                }
                _ => metadata.add_tuple(&[(*node).into(), (*node).into(), zero]),
            });
        }
        body.attach(tags);
    }
}
