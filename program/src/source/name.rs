//! The ways to name one function.

use super::demangle::{as_written, demangle, plain, without_copy_suffix};

/// The longest name that a sentence has whole.
const MAX_SHORT_BYTES: usize = 60;

/// The ways to name one function.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// As in the IR, without `@`; its number if it has none.
    pub symbol: String,
    /// The whole name, that without parameters, and that without generic arguments either.
    demangled: Option<[String; 3]>,
    /// Other ways in which the source names it.
    others: Vec<String>,
    /// Whether only the last part of its path is known.
    pub is_last_part: bool,
    /// Whether it is the body of an `async fn`, which runs when the future is polled.
    pub is_async_body: bool,
    /// Whether it is one instance of a generic function of Rust.
    pub is_instance: bool,
}

impl Name {
    /// The names of a symbol.
    pub fn of(symbol: String) -> Self {
        let demangled = demangle(&symbol).map(|(whole, path)| [whole, plain(&path), path]);
        let demangled = demangled.map(|[whole, plain, path]| [whole, path, plain]);
        let others = demangled.iter().flatten().filter_map(|name| as_written(name)).collect();
        Self { symbol, demangled, others, ..Self::default() }
    }

    /// The names of a function of which debug info has only the last part of the path.
    pub(super) fn of_last_part(name: String) -> Self {
        let demangled = Some([name.clone(), name.clone(), plain(&name)]);
        Self { demangled, symbol: name, is_last_part: true, ..Self::default() }
    }

    /// Adds what debug info says: the function's own name, and the namespaces around it if it is in any.
    pub(super) fn described(mut self, own: &str, namespaces: impl FnOnce() -> Option<String>) -> Self {
        if self.is_plain_symbol() {
            // `#[no_mangle]` and `extern "C"` leave the path out of the symbol.
            self.others.extend(namespaces().map(|namespaces| format!("{namespaces}::{own}")));
        } else if own.starts_with("{async_fn#") {
            self.is_async_body = true;
            self.others.extend(self.plain().rsplit_once("::").map(|split| split.0.to_owned()));
        }
        self.is_instance = own.ends_with('>') && rustc_demangle::try_demangle(&self.symbol).is_ok();
        self
    }

    /// Whether it is mangled in one of Rust's ways. The older one differs from C++'s by its hash.
    pub fn is_rust(&self) -> bool {
        let symbol = without_copy_suffix(&self.symbol);
        (!symbol.contains("_ZN") || symbol.contains("17h")) && rustc_demangle::try_demangle(symbol).is_ok()
    }

    /// Whether it has no path, as in C.
    pub fn is_plain_symbol(&self) -> bool {
        self.demangled.is_none() || self.is_last_part
    }

    /// Its paths: [`Self::plain`], and the other ways in which the source names it.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.plain()).chain(self.others.iter().map(String::as_str))
    }

    /// The demangled name, with any parameters.
    pub fn whole(&self) -> &str {
        self.demangled.as_ref().map_or(&self.symbol, |names| &names[0])
    }

    /// The demangled name, without parameters or generic arguments.
    pub fn plain(&self) -> &str {
        self.demangled.as_ref().map_or(without_copy_suffix(&self.symbol), |names| &names[2])
    }

    /// A name to use in a sentence.
    pub fn short(&self) -> &str {
        match &self.demangled {
            Some([_, path, _]) if path.len() <= MAX_SHORT_BYTES => path,
            Some([.., plain]) => plain,
            None => &self.symbol,
        }
    }

    /// All that a pattern may match.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let demangled = self.demangled.iter().flatten().chain(&self.others).map(String::as_str);
        // An intrinsic such as `llvm.memcpy` may become a call of the library's function.
        let in_library = self.symbol.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        [&self.symbol, without_copy_suffix(&self.symbol)].into_iter().chain(demangled).chain(in_library)
    }
}
