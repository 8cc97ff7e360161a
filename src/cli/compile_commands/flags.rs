//! Turns a build's command into one that makes clang print IR and write no file.

use std::path::PathBuf;

use attrium_frontend::input::Role;

use super::arguments::Language;
use super::entry::Entry;

// The three lists of dropped options serve the driver, the front end and the preprocessor alike.

/// What clang is to make of an entry.
pub enum Goal {
    /// Its bitcode, or its object if it is native code.
    Code,
    /// Its text after preprocessing.
    Text,
    /// The same, with markers that say where each line is from.
    Lines,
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
        Goal::Lines => &["-", "-E"],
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
    use std::path::Path;

    use super::super::command::Compiler;
    use super::super::sorted::Sorted;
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
