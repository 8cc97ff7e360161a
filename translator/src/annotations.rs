//! Turns annotations into decorations.
//!
//! Each becomes one `UserSemantic` on the very value that carries it, in the order of the code. So a chain stays a
//! chain, and an annotation on one access to a field says nothing of other fields, or of other accesses.

use attrium_attributes::annotations::{
    Annotation, AnnotationCall, global_annotations, has_annotations, repair_chains,
};
use attrium_ir::{GlobalId, Module, Value};
use rspirv::spirv;
use rustc_hash::{FxHashMap, FxHashSet};

/// A decoration, with its literal operands.
pub(crate) struct Decoration {
    pub kind: spirv::Decoration,
    pub operands: Vec<u32>,
}

/// The decorations of globals, and of the arguments and instructions of each function.
#[derive(Default)]
pub(crate) struct Decorations(FxHashMap<(GlobalId, Value), Vec<Decoration>>);

impl Decorations {
    /// Repairs the chains of a module, and reads its annotations.
    pub fn collect(module: &mut Module) -> Self {
        let mut all = Self::default();
        if !has_annotations(module) {
            return all;
        }
        repair_chains(module);
        let mut levels = FxHashSet::default();
        let mut add = |function: GlobalId, carrier: Value, annotation: Annotation| {
            let key = (carrier.as_global().unwrap_or(function), carrier);
            let decorations = all.0.entry(key).or_default();
            decorations.push(user_semantic(&annotation));
            for control in cache_controls(&annotation.text) {
                // A level may have only one control of each kind.
                if levels.insert((key, control.kind, control.operands[0])) {
                    decorations.push(control);
                }
            }
        };
        global_annotations(module).into_iter().for_each(|(id, annotation)| add(id, id.into(), annotation));
        for (function, body) in module.definitions() {
            for call in body.insts().filter_map(|inst| AnnotationCall::read(module, body, inst)) {
                call.annotation.into_iter().for_each(|annotation| add(function, call.carrier, annotation));
            }
        }
        all
    }

    /// Those of a value in `owner`. A global owns its address.
    pub fn of(&self, owner: GlobalId, value: Value) -> &[Decoration] {
        self.0.get(&(owner, value)).map_or(&[], Vec::as_slice)
    }
}

/// SPIR-V has no place for the arguments but the text, where other tools expect them too: `text: 3, 4`.
fn user_semantic(annotation: &Annotation) -> Decoration {
    let mut text = annotation.text.clone();
    if !annotation.arguments.is_empty() {
        text = format!("{text}: {}", annotation.arguments.join(", "));
    }
    let mut bytes = text.into_bytes();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    let operands = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    Decoration { kind: spirv::Decoration::UserSemantic, operands }
}

/// SYCL asks for a cache control as `{6442:"LEVEL,CONTROL"}`, by the number of its decoration. The writer leaves
/// it out unless its extension is allowed.
fn cache_controls(text: &str) -> impl Iterator<Item = Decoration> {
    text.split_terminator('}').filter_map(|group| {
        let (number, operands) = group.strip_prefix('{')?.split_once(':')?;
        let kind = spirv::Decoration::from_u32(number.parse().ok()?)?;
        let (level, control) = operands.trim_matches('"').split_once(',')?;
        let (level, control) = (level.trim().parse().ok()?, control.trim().parse().ok()?);
        let is_valid = match kind {
            spirv::Decoration::CacheControlLoadINTEL => spirv::LoadCacheControl::from_u32(control).is_some(),
            spirv::Decoration::CacheControlStoreINTEL => {
                spirv::StoreCacheControl::from_u32(control).is_some()
            }
            _ => false,
        };
        is_valid.then(|| Decoration { kind, operands: vec![level, control] })
    })
}
