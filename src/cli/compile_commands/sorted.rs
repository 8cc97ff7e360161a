//! Sorts the words of a build's command into flags, inputs and output, and drops the flags that write files.

use std::path::Path;

use super::arguments::{DROPPED_WITH_VALUE, Language, is_in, is_input, language, resolve, takes_value};
use super::command::Compiler;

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

fn is_dropped(word: &str) -> bool {
    is_in(DROPPED, word) || DROPPED_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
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
