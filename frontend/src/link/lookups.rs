//! Finds the symbols that a program may ask the loader for, with `dlsym` and its kin.

use attrium_ir::walk::{Walk, globals_used_as_data};
use attrium_ir::{Call, ConstantKind, Global, GlobalId, Module, Value, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names;

#[derive(Clone, Copy, PartialEq)]
enum Service {
    /// Takes a handle and a name, and finds the symbol.
    Finds,
    /// Makes a handle for the file that its first argument names, or for the program itself if that is null.
    Opens,
    /// Uses the program's own symbols, by names that it gets from elsewhere.
    Browses,
}

fn service(name: &[u8]) -> Option<Service> {
    Some(match names::plain(name) {
        b"dlsym"
        | b"dlvsym"
        | b"dlfunc"
        | b"__dlsym_time64"
        | b"GetProcAddress"
        | b"lt_dlsym"
        | b"uv_dlsym"
        | b"g_module_symbol"
        | b"SDL_LoadFunction"
        | b"PR_FindSymbol"
        | b"_ZN8QLibrary7resolveEPKc" => Service::Finds,
        b"dlopen" | b"LoadLibraryA" | b"LoadLibraryW" | b"LoadLibraryExA" | b"LoadLibraryExW"
        | b"GetModuleHandleA" | b"GetModuleHandleW" | b"lt_dlopen" | b"uv_dlopen" | b"g_module_open"
        | b"SDL_LoadObject" => Service::Opens,
        b"gtk_builder_connect_signals"
        | b"gtk_builder_new"
        | b"gtk_builder_new_from_file"
        | b"gtk_builder_new_from_resource"
        | b"gtk_builder_new_from_string" => Service::Browses,
        _ => return None,
    })
}

pub(super) fn is_lookup(name: &[u8]) -> bool {
    service(name) == Some(Service::Finds)
}

pub(super) fn is_loader(name: &[u8]) -> bool {
    service(name) == Some(Service::Opens)
}

/// The C strings among the bytes that could be symbols.
pub(super) fn strings(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|text| !text.is_empty() && text.iter().all(u8::is_ascii_graphic))
}

/// The text of the string constant that `value` points to.
fn literal(module: &Module, value: Value) -> Option<&[u8]> {
    let variable = module[value.as_global()?].variable().filter(|variable| variable.constant)?;
    match module.pools.constant_kind(variable.initializer?)? {
        ConstantKind::Data(bytes) => bytes.split(|&byte| byte == 0).next(),
        _ => None,
    }
}

/// What a program asks of the loader.
#[derive(Default)]
pub(super) struct Lookups<'m> {
    names: FxHashSet<&'m [u8]>,
    /// Whether it may look up a name that it computes, among its own symbols.
    is_open_ended: bool,
    /// Whether it loads other code.
    pub opens_files: bool,
}

impl<'m> Lookups<'m> {
    /// `is_named_outside` says whether native code mentions a symbol.
    pub fn of(module: &'m Module, is_named_outside: impl Fn(&[u8]) -> bool) -> Self {
        let services: FxHashMap<GlobalId, Service> =
            module.globals.keys().filter_map(|id| Some((id, service(module.name(id))?))).collect();
        let mut found = Self::default();
        let (mut computes_names, mut opens_itself) = (false, false);
        let is_null = |value: &Value| matches!(module.pools.constant_kind(*value), Some(ConstantKind::Zero));
        let is_rtld_next = |value: Value| {
            let kind = module.pools.constant_kind(value);
            kind.is_some_and(|kind| {
                kind.operands().iter().any(|&int| module.pools.as_signed(int) == Some(-1))
            })
        };
        let bodies = module.definitions().take_while(|_| !services.is_empty());
        for (_, Call { callee, args, .. }) in bodies.flat_map(|(_, body)| body.calls()) {
            match (callee.as_global().and_then(|id| services.get(&id)), args) {
                (Some(Service::Finds), &[handle, name, ..]) => {
                    match literal(module, name) {
                        _ if is_rtld_next(handle) => {}
                        Some(name) => found.names.extend([name]),
                        None => {
                            computes_names = true;
                            // The only other constant handles stand for the whole process.
                            found.is_open_ended |= handle.is_constant();
                        }
                    }
                }
                (Some(Service::Opens), [file, ..]) if is_null(file) => opens_itself = true,
                (Some(Service::Opens), _) => found.opens_files = true,
                (Some(Service::Browses), _) => found.is_open_ended = true,
                _ => {}
            }
        }
        computes_names |= !services.is_empty()
            && globals_used_as_data(module).iter().any(|id| services.get(id) == Some(&Service::Finds));
        found.is_open_ended |= computes_names && (opens_itself || !found.opens_files);
        // A name may come through a table or a helper, so every string counts.
        if computes_names || is_named_outside(b"dlsym") || is_named_outside(b"GetProcAddress") {
            let mut walk = Walk::default();
            for initializer in module.globals.values().flat_map(Global::operands) {
                walk.visit(&module.pools, initializer, |value| {
                    if let Some(ConstantKind::Data(bytes)) = module.pools.constant_kind(value) {
                        found.names.extend(strings(bytes));
                    }
                });
            }
        }
        found
    }

    /// Whether the program may find this symbol. Nobody computes a mangled name.
    pub fn may_find(&self, name: &[u8], global: &Global) -> bool {
        self.names.contains(name)
            || self.is_open_ended && global.visibility != Visibility::Hidden && !names::is_mangled(name)
    }
}
