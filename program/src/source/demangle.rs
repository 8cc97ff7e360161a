//! From symbols to the names that people write, for C++ and both of Rust's schemes.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// The longest name that is spelled out. A short symbol can stand for an exponentially long one.
const MAX_BYTES: usize = 1 << 14;

/// The most starts of a symbol that are tried, if it cannot be read whole.
const MAX_CUTS: usize = 64;

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// A symbol without the suffixes that compilers give to copies, parts and versions of a function, such as `.1`,
/// `.cold`, `.llvm.123`, `.resume` and `.avx2`. No name in C has a dot.
pub fn without_copy_suffix(symbol: &str) -> &str {
    // Rust's older scheme has dots inside a name, and ends it with a hash and an `E`.
    let hash = symbol.rfind("17h").filter(|_| symbol.trim_start_matches('_').starts_with("ZN")).unwrap_or(0);
    let Some(dot) = symbol[hash..].find('.').map(|at| hash + at) else { return symbol };
    // These choose among the versions, and are none of them.
    let is_own = matches!(&symbol[..dot], "" | "llvm") || symbol.ends_with(".resolver");
    if is_own { symbol } else { &symbol[..dot] }
}

/// What the source calls a function of the C library that a header has redirected to `symbol`.
pub fn before_redirection(symbol: &str) -> Option<String> {
    // Apple's are spelled `\01_stat$INODE64`.
    let name = symbol.strip_prefix("\u{1}_").map_or(symbol, |rest| rest.split('$').next().unwrap_or(rest));
    let prefixes = ["__isoc99_", "__isoc23_", "__xpg_", "__sysv_", "__mingw_", "_IO_", "__", "_"];
    let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let suffixes = ["_chk_warn", "_chk", "_time64", "_2", "ieee128"];
    let name = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name).replace("64", "");
    (name != symbol).then_some(name)
}

fn rust(symbol: &str) -> Option<String> {
    let (name, mut out) = (rustc_demangle::try_demangle(symbol).ok()?, Bounded::default());
    write!(out, "{name:#}").ok()?;
    // A C++ variable in a namespace looks like a legacy name with no hash, and reads the same.
    Some(out.0)
}

/// The whole name, and that without parameters and result type.
pub fn demangle(symbol: &str) -> Option<(String, String)> {
    let symbol = without_copy_suffix(symbol.trim_start_matches('\u{1}'));
    if let Some(name) = rust(symbol) {
        return Some((name.clone(), name));
    }
    if !symbol.trim_start_matches('_').starts_with('Z') {
        return None;
    }
    cxx(symbol).or_else(|| path_of_constrained(symbol).map(|path| (path.clone(), path)))
}

/// The demangler does not know C++20's constraints. They stand among or after a function's own template arguments, so its
/// path is the longest start of the symbol that makes a whole name.
fn path_of_constrained(symbol: &str) -> Option<String> {
    let ending = if symbol.trim_start_matches('_').starts_with("ZN") { "Ev" } else { "v" };
    let cuts = symbol.match_indices(['I', 'E', 'Q']).take(MAX_CUTS).map(|(at, _)| at).collect::<Vec<_>>();
    cuts.into_iter().rev().find_map(|at| Some(cxx(&format!("{}{ending}", &symbol[..at]))?.1))
}

fn cxx(symbol: &str) -> Option<(String, String)> {
    let parsed = Symbol::new(symbol.as_bytes()).ok()?;
    let spell = |options: DemangleOptions| {
        let mut out = Bounded::default();
        parsed.structured_demangle(&mut out, &options.no_return_type()).ok().map(|()| out.0)
    };
    spell(DemangleOptions::new()).zip(spell(DemangleOptions::new().no_params()))
}

/// The contents of the `<...>` that `text` starts with, and what follows it.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' if !text[..at].ends_with('-') => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return (at > 0).then(|| (&text[1..at], &text[at + 1..]));
        }
    }
    None
}

/// A name without its ABI tags, such as `[abi:cxx11]`.
fn untagged(name: &str) -> String {
    let mut parts = name.split("[abi:");
    let first = parts.next().unwrap_or_default();
    std::iter::once(first)
        .chain(parts.map(|part| part.split_once(']').map_or(part, |split| split.1)))
        .collect()
}

/// A C++ name as the source has it, if that differs: without ABI tags and the standard libraries' inline namespaces.
pub fn as_written(name: &str) -> Option<String> {
    const INLINE: [&str; 5] = ["::__1::", "::__2::", "::__ndk1::", "::__cxx11::", "::_V2::"];
    let differs = name.contains("[abi:")
        || name.contains("::_") && INLINE.iter().any(|namespace| name.contains(namespace));
    differs.then(|| INLINE.iter().fold(untagged(name), |name, namespace| name.replace(namespace, "::")))
}

/// A path without its generic arguments. Rust's `<T>::f`, `<T as U>::f` and `m::<impl T>::f` become `T::f`.
pub fn plain(path: &str) -> String {
    let (mut out, mut rest) = (String::new(), untagged(&path.replace("(anonymous namespace)::", "")));
    while let Some(at) = rest.find('<') {
        out.push_str(&rest[..at]);
        let is_operator = out.trim_end_matches('<').ends_with("operator");
        let Some((inside, after)) = bracketed(&rest[at..]).filter(|_| !is_operator) else {
            out.push('<');
            rest = rest.split_off(at + 1);
            continue;
        };
        let own_type =
            inside.strip_prefix("impl ").map(|inside| inside.rsplit(" for ").next().unwrap_or(inside));
        rest = match own_type.or(out.is_empty().then(|| inside.split(" as ").next().unwrap_or(inside))) {
            Some(own_type) => {
                out.clear();
                format!("{own_type}{after}")
            }
            None => {
                out.truncate(out.trim_end_matches("::").trim_end().len());
                after.into()
            }
        };
    }
    out + &rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scheme_is_read() {
        let whole = |symbol| demangle(symbol).map(|names| names.0);
        assert_eq!(
            demangle("_ZN6Engine6renderEPfm.2"),
            Some(("Engine::render(float*, unsigned long)".into(), "Engine::render".into()))
        );
        assert_eq!(whole("_ZN4demo3sum17h0123456789abcdefE.llvm.77").as_deref(), Some("demo::sum"));
        assert_eq!(
            whole("_RNvNtCs1234_4core9panicking9panic_fmt").as_deref(),
            Some("core::panicking::panic_fmt")
        );
        assert_eq!((whole("f"), whole("i"), whole("_Z9short")), (None, None, None));
    }

    #[test]
    fn a_constrained_template_has_its_path() {
        for (symbol, path) in [
            ("_ZN3dsp10delay_lineITkSt14floating_pointfEEPT_S2_", "dsp::delay_line"),
            ("_ZN3dsp4RingIfE4pushITkSt8integraliEEvT_", "dsp::Ring<float>::push"),
            ("_Z5twiceITkSt8integraliET_S0_", "twice"),
        ] {
            assert_eq!(demangle(symbol).unwrap().1, path);
        }
    }

    #[test]
    fn a_redirected_function_has_its_name_in_the_source() {
        for (symbol, name) in [
            ("__isoc99_sscanf", "sscanf"),
            ("fopen64", "fopen"),
            ("__open64_2", "open"),
            ("__sprintf_chk", "sprintf"),
            ("\u{1}_stat$INODE64", "stat"),
        ] {
            assert_eq!(before_redirection(symbol).as_deref(), Some(name));
        }
        assert_eq!(before_redirection("fopen"), None);
    }

    #[test]
    fn a_plain_path_has_no_generic_arguments() {
        for (path, expected) in [
            ("std::vector<float, std::allocator<float> >::push_back", "std::vector::push_back"),
            ("(anonymous namespace)::Gain::process", "Gain::process"),
            ("std::operator<< <std::char_traits<char> >", "std::operator<<"),
            ("Less::operator<", "Less::operator<"),
            ("<demo::Ring<T> as core::ops::Index<usize>>::index", "demo::Ring::index"),
            ("<demo::Ring<fn() -> u8>>::push::<u8>", "demo::Ring::push"),
            ("demo::extra::<impl demo::Ring<T>>::pop", "demo::Ring::pop"),
        ] {
            assert_eq!(plain(path), expected);
        }
    }
}
