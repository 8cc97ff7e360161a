//! From symbols to the names that people write, for C++ and both of Rust's schemes.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// The longest name that is spelled out. A short symbol can stand for an exponentially long one.
const MAX_BYTES: usize = 1 << 14;

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// A symbol without the suffixes that compilers give to copies, such as `.1`, `.cold` and `.llvm.123`.
pub fn without_copy_suffix(mut symbol: &str) -> &str {
    const WORDS: [&str; 7] = ["llvm", "cold", "part", "isra", "constprop", "specialized", "__uniq"];
    while let Some((stem, last)) = symbol.rsplit_once('.')
        && !stem.is_empty()
        && (WORDS.contains(&last) || (!last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit())))
    {
        symbol = stem;
    }
    symbol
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
    let parsed =
        Symbol::new(symbol.as_bytes()).ok().filter(|_| symbol.trim_start_matches('_').starts_with('Z'))?;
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

/// A path without its generic arguments. Rust's `<T>::f`, `<T as U>::f` and `m::<impl T>::f` become `T::f`.
pub fn plain(path: &str) -> String {
    let (mut out, mut rest) =
        (String::new(), path.replace("(anonymous namespace)::", "").replace("[abi:cxx11]", ""));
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
