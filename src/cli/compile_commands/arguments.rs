//! What the words of a compiler's command line are: options, their values, or files in some language.

use std::path::{Component, Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    /// C or Objective-C.
    C,
    /// C++ or Objective-C++.
    Cxx,
    Assembly,
    /// A header to precompile, or a precompiled module, which has no code of its own.
    Header,
    Other,
}

/// The language of an extension, or of what follows `-x`.
pub fn language(name: &str) -> Language {
    match name {
        "h" | "hh" | "hpp" | "hxx" | "pcm" => Language::Header,
        _ if name.contains("-header") => Language::Header,
        "s" | "S" | "sx" | "assembler" | "assembler-with-cpp" => Language::Assembly,
        "c" | "i" | "m" | "objective-c" | "cpp-output" => Language::C,
        "cc" | "cp" | "cpp" | "CPP" | "cxx" | "c++" | "C" | "ii" | "mm" | "objective-c++"
        | "c++-cpp-output" | "cppm" | "ccm" | "cxxm" | "c++m" | "ixx" | "mpp" | "mxx" | "c++-module" => {
            Language::Cxx
        }
        _ => Language::Other,
    }
}

/// `path` as seen from `directory`, without `.` and `..`, so that spellings of one path compare equal.
pub fn resolve(directory: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in directory.join(path).components() {
        if component != Component::ParentDir || !resolved.pop() {
            resolved.push(component);
        }
    }
    resolved
}

/// Options that are dropped together with the word after them.
pub const DROPPED_WITH_VALUE: &str = "-MF -MT -MQ -MJ --serialize-diagnostics -serialize-diagnostics \
    -serialize-diagnostic-file -diagnostic-log-file -dependency-file -dependency-dot -header-include-file \
    -module-dependency-dir -gen-cdb-fragment-path -index-store-path -index-unit-output-path -opt-record-file \
    -split-dwarf-file -split-dwarf-output -stack-usage-file -dumpdir -dumpbase -dumpbase-ext -aux-info";

/// Other options whose value is the next word, which may look like a file to compile or like a compiler.
const WITH_VALUE: &str = "-x -o -u -D -U -I -L -B -F -T -include -include-pch --include -imacros -isystem -iquote -idirafter \
    -isysroot --sysroot -target -arch -ccbin -mllvm --param -specs --specs -main-file-name";

pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn takes_value(option: &str) -> bool {
    option.starts_with("-X") && !option.contains('=')
        || is_in(WITH_VALUE, option)
        || is_in(DROPPED_WITH_VALUE, option)
}

/// Each option, with its value if that is a word of its own.
pub fn options(mut words: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let count = 1 + usize::from(takes_value(words.first()?));
        words.split_off(..count.min(words.len()))
    })
}

/// Whether a word looks like a file to compile or to link.
pub fn is_input(word: &str) -> bool {
    let is_known = |end| language(end) != Language::Other || matches!(end, "o" | "obj" | "lo" | "a" | "so");
    !word.starts_with('-') && word.rsplit_once('.').is_some_and(|(_, extension)| is_known(extension))
}
