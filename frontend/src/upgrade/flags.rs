//! Module flags whose name, value or way of merging has changed. Old and new ones would clash in a link.

use attrium_ir::{MdRef, Module, Pools, TypeId};

// How two modules' values of a flag are merged.
const ERROR: i64 = 1;
const OVERRIDE: i64 = 4;
const MAX: i64 = 7;
const MIN: i64 = 8;

fn int(pools: &Pools, ty: TypeId, value: i64) -> MdRef {
    MdRef::constant(pools.int(ty, value))
}

fn without_spaces(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| byte != b' ').collect()
}

pub(super) fn upgrade(module: &mut Module) {
    let Module { pools, metadata, globals, .. } = module;
    for global in globals.values_mut().filter(|global| !global.section.is_empty()) {
        let section = pools.bytes(global.section);
        if global.variable().is_some() && section.starts_with(b"__DATA, __objc_catlist") {
            global.section = pools.intern_symbol(without_spaces(section));
        }
    }

    let is_flags = |name| pools.bytes(name) == b"llvm.module.flags";
    let Some(list) = metadata.named.iter().position(|named| is_flags(named.name)) else { return };
    let mut added = Vec::new();
    let has = |key| metadata.module_flag(pools, key).is_some();
    if has("Objective-C Image Info Version") && !has("Objective-C Class Properties") {
        added.push((OVERRIDE, "Objective-C Class Properties", int(pools, TypeId::I32, 0)));
    }
    for index in 0..metadata.named[list].nodes.len() {
        let Some(&[behavior, key, value]) = metadata.tuple(metadata.named[list].nodes[index]) else {
            continue;
        };
        let number = |reference: MdRef| pools.as_signed(reference.as_constant()?);
        let merged_by = |behavior| [int(pools, TypeId::I32, behavior), key, value];
        let name = key.as_string().map_or(&[][..], |key| pools.bytes(key));
        let new = match (name, number(behavior)) {
            (b"PIC Level", Some(ERROR | MAX)) => merged_by(MIN),
            (b"PIE Level", Some(ERROR)) => merged_by(MAX),
            (b"branch-target-enforcement", Some(ERROR)) => merged_by(MIN),
            (_, Some(ERROR)) if name.starts_with(b"sign-return-address") => merged_by(MIN),
            (b"amdgpu_code_object_version", _) => {
                [behavior, pools.intern_symbol("amdhsa_code_object_version").into(), value]
            }
            (b"Objective-C Image Info Section", _) => {
                let Some(text) = value.as_string() else { continue };
                [behavior, key, pools.intern_symbol(without_spaces(pools.bytes(text))).into()]
            }
            (b"Objective-C Garbage Collection", _) => {
                // Swift once kept its versions in the upper bytes.
                let Some(packed) = number(value).filter(|&n| value != int(pools, TypeId::I8, n)) else {
                    continue;
                };
                if packed >> 8 != 0 {
                    added.push((ERROR, "Swift ABI Version", int(pools, TypeId::I32, packed >> 8 & 0xff)));
                    added.push((ERROR, "Swift Major Version", int(pools, TypeId::I8, packed >> 24)));
                    added.push((ERROR, "Swift Minor Version", int(pools, TypeId::I8, packed >> 16)));
                }
                [int(pools, TypeId::I32, ERROR), key, int(pools, TypeId::I8, packed)]
            }
            _ => continue,
        };
        if new != [behavior, key, value] {
            metadata.named[list].nodes[index] = metadata.add_tuple(&new);
        }
    }
    for (behavior, key, value) in added {
        let flag =
            metadata.add_tuple(&[int(pools, TypeId::I32, behavior), pools.intern_symbol(key).into(), value]);
        metadata.named[list].nodes.push(flag);
    }
}
