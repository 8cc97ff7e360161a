//! Carries what the bitcode files told lld about symbols over to the one module that replaces them.
//!
//! A reference takes a member out of an archive even if the code that holds it is dead, and one `hidden`
//! declaration hides a symbol for the whole link. The linked IR keeps neither.

use std::collections::{BTreeMap, HashMap, HashSet};

use attrium_frontend::bitcode;
use attrium_ir::{Global, GlobalId, GlobalKind, Linkage, Module, ThreadLocal, TypeId, Variable, Visibility};

use crate::lld::{Decisions, Input, Resolution};

/// What one module, or all of them, say of a symbol.
#[derive(Clone, Copy)]
struct Mention {
    /// Whether it is a reference that is not weak.
    is_needed: bool,
    visibility: Visibility,
    thread_local: ThreadLocal,
}

/// What matters of a module that lld took.
pub struct Summary {
    pub file: String,
    pub is_thin: bool,
    /// Whether it was compiled with `-funified-lto`, and so serves for either kind of LTO.
    pub is_unified: bool,
    mentions: Vec<(Vec<u8>, Mention)>,
}

/// The name that lld has for a global.
fn symbol(module: &Module, id: GlobalId) -> &[u8] {
    module.name(id).strip_prefix(b"\x01").unwrap_or(module.name(id))
}

fn stricter(left: Visibility, right: Visibility) -> Visibility {
    if left == Visibility::Hidden || right == Visibility::Default { left } else { right }
}

impl Summary {
    /// One for each module in the bitcode.
    pub fn read(file: &str, bytes: &[u8]) -> Result<Vec<Self>, String> {
        let summary = |module: Module| {
            let mention = |(id, global): (GlobalId, &Global)| {
                let is_needed = global.linkage == Linkage::AvailableExternally
                    || global.linkage == Linkage::External && global.is_declaration();
                let Global { visibility, thread_local, .. } = *global;
                (symbol(&module, id).to_vec(), Mention { is_needed, visibility, thread_local })
            };
            Self {
                file: file.into(),
                is_thin: bitcode::is_for_thin_lto(bytes),
                is_unified: module.metadata.module_flag(&module.pools, "UnifiedLTO").is_some(),
                mentions: module
                    .globals
                    .iter()
                    .filter(|entry| !entry.1.linkage.is_local())
                    .map(mention)
                    .collect(),
            }
        };
        Ok(bitcode::read(file, bytes).map_err(|error| error.to_string())?.into_iter().map(summary).collect())
    }
}

/// Whether the bitcode defines the symbol, and neither `module` nor its assembly can have it under that name.
fn is_gone(module: &Module, name: &[u8], resolution: &Resolution) -> bool {
    resolution.definer.is_some()
        && !resolution.is_visible
        && !module.asm.windows(name.len().max(1)).any(|text| text == name)
}

/// The symbols that the bitcode defines in archives for which `is_excluded` holds, and that `module` still has.
pub fn excluded<'d>(
    module: &Module,
    decisions: &'d Decisions,
    is_excluded: impl Fn(&Input) -> bool,
) -> Vec<&'d [u8]> {
    let is_external = |&id: &GlobalId| !module[id].linkage.is_local();
    let external: HashSet<&[u8]> =
        module.globals.keys().filter(is_external).map(|id| symbol(module, id)).collect();
    let symbols = decisions.symbols.iter().filter(|&(name, resolution)| {
        resolution.definer.is_some_and(|definer| is_excluded(&decisions.bitcode[definer]))
            && (external.contains(&**name) || !is_gone(module, name, resolution))
    });
    symbols.map(|(name, _)| name.as_slice()).collect()
}

/// Makes `module` say of each symbol what the `inputs` together did, and makes those in `hidden` so.
pub fn carry_over(module: &mut Module, inputs: &[Summary], decisions: &Decisions, hidden: &[&[u8]]) {
    let hidden = hidden.iter().map(|&name| {
        (name, Mention { is_needed: false, visibility: Visibility::Hidden, thread_local: ThreadLocal::No })
    });
    let mentions = inputs.iter().flat_map(|input| &input.mentions).map(|(name, mention)| (&**name, *mention));
    let mut merged: BTreeMap<&[u8], Mention> = BTreeMap::new();
    for (name, mention) in mentions.chain(hidden) {
        let known = merged.entry(name).or_insert(mention);
        known.is_needed |= mention.is_needed;
        known.visibility = stricter(known.visibility, mention.visibility);
    }

    let present: HashMap<Vec<u8>, GlobalId> =
        module.globals.keys().map(|id| (symbol(module, id).to_vec(), id)).collect();
    for (name, mention) in merged {
        // lld lists no intrinsics, and no symbols of a member that only shares its name with one that it took.
        let Some(resolution) = decisions.symbols.get(name) else { continue };
        let id = match present.get(name) {
            Some(&id) if module[id].linkage.is_local() => continue,
            Some(&id) => id,
            None if is_gone(module, name, resolution) => continue,
            None => {
                let (name, kind) =
                    (module.pools.intern_symbol(name), GlobalKind::Variable(Variable::default()));
                let global = Global::new(name, TypeId::PTR, TypeId::I8, kind);
                module.globals.push(Global {
                    linkage: Linkage::ExternWeak,
                    thread_local: mention.thread_local,
                    ..global
                })
            }
        };
        let global = &mut module.globals[id];
        if mention.is_needed && global.linkage == Linkage::ExternWeak {
            global.linkage = Linkage::External;
        }
        global.visibility = stricter(global.visibility, mention.visibility);
        global.dso_local |= global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
    }
}

/// How the second link's decisions differ from the first's, if they do.
pub fn difference(first: &Decisions, second: &Decisions) -> Option<String> {
    let show = |input: &Input| match input.member.as_str() {
        "" => input.file.clone(),
        member => format!("{}({member})", input.file),
    };
    let same = first.native.iter().zip(&second.native).take_while(|(first, second)| first == second).count();
    if let Some(input) = second.bitcode.get(1).or(first.native.get(same)).or(second.native.get(same)) {
        return Some(format!("{} would not be loaded as before", show(input)));
    }
    let changed = first.symbols.iter().filter(|&(name, before)| {
        match second.symbols.get(name).is_some_and(|after| after.definer.is_some()) {
            true => before.definer.is_none(),
            false => before.definer.is_some() && before.is_visible,
        }
    });
    changed
        .map(|(name, _)| name)
        .min()
        .map(|name| format!("`{}` would get another definition", name.escape_ascii()))
}
