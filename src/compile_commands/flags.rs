//! Turns a build's command into one that makes clang print IR and write no file.

use std::path::{Path, PathBuf};

use attrium_frontend::input::Role;

use super::command::Compiler;
use super::entry::{Entry, Language, language, resolve};

// The three lists of dropped options serve the driver, the front end and the preprocessor alike.

/// Options that are dropped together with the word after them.
const DROPPED_WITH_VALUE: &str = "-MF -MT -MQ -MJ --serialize-diagnostics -serialize-diagnostics \
    -serialize-diagnostic-file -diagnostic-log-file -dependency-file -dependency-dot -header-include-file \
    -module-dependency-dir -gen-cdb-fragment-path -index-store-path -index-unit-output-path -opt-record-file \
    -split-dwarf-file -split-dwarf-output -stack-usage-file -dumpdir -dumpbase -dumpbase-ext -aux-info";

/// These choose another kind of output, or ask for a further one.
const DROPPED: &str = "-c -S -E -M -MM -MD -MMD -MP -MG -MV -H -v -### -- --compile --assemble --preprocess \
    --dependencies --user-dependencies --write-dependencies --write-user-dependencies \
    --print-missing-file-dependencies --precompile --analyze -fsyntax-only -emit-ast -emit-obj -emit-llvm \
    -emit-llvm-bc -emit-module-interface -discard-value-names -fno-integrated-as -no-integrated-as -fmodules-ts";

/// These write files, need files of the build's own compiler, or change the form of the output.
const DROPPED_PREFIXES: &str = "-MF -MT -MQ -MJ -save-temps --save-temps -save-stats --save-stats -stats-file \
    -flto -ffat-lto-objects -fwhole-program-vtables -fvirtual-function-elimination -fthin-link-bitcode \
    -fembed-bitcode -fprofile-use -fplugin -gsplit-dwarf -ftime-trace -ftest-coverage --coverage -coverage \
    -fstack-usage -fcallgraph-info -fdump- -fopt-info -fsave-optimization-record -foptimization-record \
    -fproc-stat-report -gen-reproducer -fcrash-diagnostics -fdiagnostics-format -emit-symbol-graph \
    --symbol-graph-dir -emit-interface-stubs -info-output-file -ir-dump-directory -fmodule-output -fmodule-mapper \
    -fmodule-only -fmodules-cache-path -fdeps- -Wa,-a";

/// Other options whose value is the next word, which may look like a file to compile or like a compiler.
const WITH_VALUE: &str = "-x -o -u -D -U -I -L -B -F -T -include -include-pch --include -imacros -isystem -iquote -idirafter \
    -isysroot --sysroot -target -arch -ccbin -mllvm --param -specs --specs -main-file-name";

fn is_in(list: &str, word: &str) -> bool {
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

fn is_dropped(word: &str) -> bool {
    is_in(DROPPED, word) || DROPPED_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
}

/// Whether a word looks like a file to compile or to link.
pub fn is_input(word: &str) -> bool {
    let is_known = |end| language(end) != Language::Other || matches!(end, "o" | "obj" | "lo" | "a" | "so");
    !word.starts_with('-') && word.rsplit_once('.').is_some_and(|(_, extension)| is_known(extension))
}

/// The arguments of a command, by what they are for.
#[derive(Default)]
pub struct Sorted<'w> {
    pub flags: Vec<String>,
    /// Each with the language that a `-x` gives it.
    pub inputs: Vec<(&'w str, Option<&'w str>)>,
    pub output: Option<&'w str>,
}

impl<'w> Sorted<'w> {
    pub fn new(words: &'w [String], compiler: &Compiler, source: &Path) -> Self {
        let (mut sorted, mut kind) = (Self::default(), None);
        let mut words = words.iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            let mut value = |short: &str, long: &str| match word {
                _ if word == short || word == long => words.next(),
                _ => word.strip_prefix(short).or_else(|| word.strip_prefix(long)?.strip_prefix('=')),
            };
            let only_starts_with_o =
                ["-obj", "-opt-record", "-order_file"].iter().any(|start| word.starts_with(start));
            if let Some(name) = value("-x", "--language") {
                kind = Some(name).filter(|&name| name != "none");
            } else if let Some(path) =
                if only_starts_with_o && !is_input(&word[2..]) { None } else { value("-o", "--output") }
            {
                sorted.output = Some(path);
            } else if word == "-main-file-name" {
                // bear leaves out its value.
                words.next_if(|next| !next.starts_with('-'));
            } else if is_in(DROPPED_WITH_VALUE, word) {
                words.next();
            } else if matches!(word, "-Xclang" | "-Xpreprocessor" | "-mllvm") {
                match words.next().unwrap_or_default() {
                    inner if has_dropped_value(word, inner) => {
                        _ = words.next_if_eq(&word).and_then(|_| words.next())
                    }
                    inner if is_dropped(inner) => {}
                    inner => sorted.keep(&[word, inner]),
                }
            } else if let Some(list) = word.strip_prefix("-Wp,") {
                let mut list = list.split(',');
                while let Some(inner) = list.next() {
                    if has_dropped_value("-Xpreprocessor", inner) {
                        list.next();
                    } else if !is_dropped(inner) {
                        sorted.keep(&["-Xpreprocessor", inner]);
                    }
                }
            } else if takes_value(word) {
                sorted.keep(&[word, words.next().unwrap_or_default()]);
            } else if is_input(word) || !word.starts_with('-') && resolve(&compiler.directory, word) == source
            {
                sorted.inputs.push((word, kind));
            } else {
                // CMake writes this response file only as it builds, and it has nothing but the paths of modules.
                let is_module_map = word.starts_with('@') && word.ends_with(".modmap");
                // To clang, this asks for another kind of module than the standard's.
                let is_for_gcc = word == "-fmodules"
                    && !compiler.name().contains("clang")
                    && language_of(source) == Language::Cxx;
                if !is_module_map && !is_for_gcc && !is_dropped(word.strip_prefix("-Xclang=").unwrap_or(word))
                {
                    sorted.keep(&[word]);
                }
            }
        }
        sorted
    }

    fn keep(&mut self, words: &[&str]) {
        self.flags.extend(words.iter().map(|&word| word.into()));
    }
}

fn language_of(source: &Path) -> Language {
    language(source.extension().and_then(|extension| extension.to_str()).unwrap_or_default())
}

/// To the preprocessor itself, `-MD` comes with the file to write. A build that hands the front end a precompiled
/// header includes its source as well.
fn has_dropped_value(passed_by: &str, option: &str) -> bool {
    is_in(DROPPED_WITH_VALUE, option)
        || option == "-include-pch"
        || passed_by == "-Xpreprocessor" && matches!(option, "-MD" | "-MMD")
}

/// What clang is to make of an entry.
pub enum Goal {
    /// Its bitcode, or its object if it is native code.
    Code,
    /// Its text after preprocessing.
    Text,
    /// The interface of its C++ module, in this file.
    Interface(PathBuf),
}

/// The entry's flags, then those for the goal, then its source. `for_checking` adds what `check` can use.
pub fn for_clang(entry: &Entry, goal: &Goal, for_checking: bool) -> Vec<String> {
    let has = |wanted: &dyn Fn(&str) -> bool| entry.flags.iter().any(|word| wanted(word));
    let mut added = vec!["-w", "-Wno-everything", "-fno-crash-diagnostics", "-fno-color-diagnostics", "-o"];
    let interface;
    added.extend(match goal {
        Goal::Code => ["-", "-c"].as_slice(),
        Goal::Text => &["-", "-E", "-P"],
        Goal::Interface(path) => {
            interface = [path.to_str().unwrap_or_default(), "--precompile"];
            &interface
        }
    });
    let is_ir = entry.language != Language::Assembly && entry.role != Role::Native;
    if is_ir && matches!(goal, Goal::Code) {
        added.extend(["-emit-llvm", "-fno-discard-value-names", "-Xclang", "-disable-O0-optnone"]);
        if entry.flags.iter().rfind(|word| is_debug_level(word)).is_none_or(|word| word.ends_with('0')) {
            added.push("-gline-tables-only");
        }
        if for_checking {
            added.extend(["-flto=full", "-fwhole-program-vtables", "-fdebug-info-for-profiling"]);
            // Rules are about the source, and another compiler would not optimise as clang does. At `-O0` the passes
            // only lower coroutines and inline what asks for it.
            if entry.flags.iter().rfind(|word| word.starts_with("-O")).is_some_and(|level| level != "-O0") {
                added.extend(["-Xclang", "-disable-llvm-passes"]);
            }
        }
    }
    if has(&|word| word.starts_with("-fsanitize=") && word.contains("cfi")) {
        added.push("-flto=full");
    }
    let own = entry
        .flags
        .iter()
        .filter_map(|word| if for_checking { with_true_paths(word) } else { Some(word.clone()) });
    let mut arguments: Vec<String> = own.chain(added.into_iter().map(String::from)).collect();
    if entry.is_front_end() {
        arguments = arguments.iter().flat_map(|word| for_front_end(word, is_ir)).map(String::from).collect();
    }
    arguments.extend_from_slice(&entry.input);
    arguments
}

/// A finding must name the file where it is, not where a reproducible build pretends that it is.
fn with_true_paths(word: &str) -> Option<String> {
    match word.split_once('=') {
        Some(("-fdebug-prefix-map" | "-fdebug-compilation-dir" | "-ffile-compilation-dir", _)) => None,
        Some(("-ffile-prefix-map", map)) => Some(format!("-fmacro-prefix-map={map}")),
        _ => Some(word.into()),
    }
}

/// How `clang -cc1` spells an option that is added for the driver.
fn for_front_end(word: &str, is_ir: bool) -> Vec<&str> {
    match word {
        "-c" => vec![if is_ir { "-emit-llvm-bc" } else { "-emit-obj" }],
        "-emit-llvm" => Vec::new(),
        "--precompile" => vec!["-emit-module-interface"],
        "-gline-tables-only" => vec!["-debug-info-kind=line-tables-only"],
        "-flto=full" => vec![word, "-flto-unit"],
        "-Xclang" | "-fno-crash-diagnostics" | "-fno-color-diagnostics" | "-fno-discard-value-names" => {
            Vec::new()
        }
        _ => vec![word],
    }
}

fn is_debug_level(word: &str) -> bool {
    matches!(word, "-g" | "-g0" | "-g1" | "-g2" | "-g3")
        || ["-ggdb", "-gdwarf", "-debug-info-kind="].iter().any(|start| word.starts_with(start))
}

/// Whether a flag chooses the processor, so that other code would be compiled without it.
pub fn chooses_processor(word: &str) -> bool {
    ["-march=", "-mcpu=", "-mmcu=", "-mabi=", "-mfloat-abi="].iter().any(|start| word.starts_with(start))
}

/// The words of `arguments` that clang's driver refuses in these diagnostics.
pub fn refused(diagnostics: &str, arguments: &[String]) -> Vec<String> {
    const REFUSALS: [&str; 5] = [
        "unknown argument",
        "unsupported option",
        "the clang compiler does not support",
        "unsupported argument",
        "invalid value",
    ];
    let mut refused = Vec::new();
    for line in diagnostics.lines() {
        let Some((_, message)) = line.split_once("error: ") else { continue };
        let quoted: Vec<&str> = message.split('\'').skip(1).step_by(2).collect();
        let (first, second) =
            (quoted.first().copied().unwrap_or_default(), quoted.get(1).copied().unwrap_or_default());
        let spellings = match REFUSALS.iter().position(|start| message.starts_with(start)) {
            Some(0..=2) => [first.into(), format!("{first}=")],
            Some(3) => [format!("{second}{first}"), format!("{second}={first}")],
            // The language standard decides what the program means.
            Some(_) if !second.starts_with("-std") => [second.into(), String::new()],
            _ => continue,
        };
        let is_meant = |word: &&String| {
            spellings
                .iter()
                .any(|spelling| *word == spelling || (spelling.ends_with('=') && word.starts_with(spelling)))
        };
        refused.extend(arguments.iter().filter(|word| word.starts_with('-')).filter(is_meant).cloned());
    }
    refused
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn a_command_is_sorted_into_flags_inputs_and_its_output() {
        let compiler = Compiler { program: "g++".into(), directory: "/b".into(), environment: Vec::new() };
        let words = words(
            "-O2 -MD -MF a.d -flto=auto -Xclang -include-pch -Xclang a.pch -Wp,-MMD,a.d,-DA -include x.h -oa.o \
            -Xpreprocessor -MD -Xpreprocessor a.d -c b.c -xc++ ../a.in -x none lib.a",
        );
        let sorted = Sorted::new(&words, &compiler, Path::new("/a.in"));
        assert_eq!(sorted.flags.join(" "), "-O2 -Xpreprocessor -DA -include x.h");
        assert_eq!(sorted.inputs, [("b.c", None), ("../a.in", Some("c++")), ("lib.a", None)]);
        assert_eq!(sorted.output, Some("a.o"));
    }

    #[test]
    fn only_the_flags_that_clang_names_are_refused() {
        let diagnostics = "clang: error: unknown argument: '-fipa-pta'\n\
            clang: error: unknown argument '-fno-gnu-unique'; did you mean '-O2'?\n\
            clang: error: unsupported argument 'bounds-strict' to option '-fsanitize='\n\
            error: invalid value 'c++99' in '-std=c++99'\n\
            a.c:1:1: error: use of undeclared identifier '-O2'";
        let arguments = words("-O2 -fipa-pta -fno-gnu-unique -fsanitize=bounds-strict -std=c++99");
        assert_eq!(refused(diagnostics, &arguments), arguments[1..4]);
    }
}
