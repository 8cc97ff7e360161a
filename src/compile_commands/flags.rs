//! Turns a build's command into one that makes clang print IR and write no file.

use std::path::PathBuf;

use attrium_frontend::input::Role;

use super::entry::{Entry, Language, program_name, resolve};

/// Options that are dropped together with the word after them.
const DROPPED_WITH_VALUE: [&str; 8] =
    ["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "-dumpdir", "-aux-info"];

const DROPPED: [&str; 10] = ["-c", "-S", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-MG", "-fsyntax-only"];

/// These write files, need files of the build's own compiler, or change the form of the output.
const DROPPED_PREFIXES: [&str; 19] = [
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-Wp,-M",
    "-save-temps",
    "--save-temps",
    "-flto",
    "-ffat-lto-objects",
    "-fwhole-program-vtables",
    "-fembed-bitcode",
    "-fprofile-use",
    "-fplugin",
    "-gsplit-dwarf",
    "-ftime-trace",
    "-ftest-coverage",
    "--coverage",
    "-fstack-usage",
    "-fsave-optimization-record",
];

/// Where to run clang, and with what. Two entries that agree in this give the same IR.
pub fn for_clang(entry: &Entry) -> (PathBuf, Vec<String>) {
    let mut kept: Vec<String> = driver_flags(program_name(&entry.compiler));
    let mut words = entry.arguments.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        if DROPPED_WITH_VALUE.contains(&word) || word == "-include-pch" {
            words.next();
        } else if word == "-Xclang" && words.next_if_eq(&"-include-pch").is_some() {
            // The precompiled header may not be built, and builds include its source as well.
            words.nth(1);
        } else if word.starts_with("-X") || word == "-mllvm" || word == "-include" {
            kept.extend([word].into_iter().chain(words.next()).map(String::from));
        } else {
            let is_joined_output = word.strip_prefix("-o").is_some_and(|path| {
                Some(resolve(&entry.directory, path)) == entry.output || path.ends_with(".o")
            });
            let is_dropped = DROPPED.contains(&word) || DROPPED_PREFIXES.iter().any(|p| word.starts_with(p));
            kept.extend((!is_dropped && !is_joined_output).then(|| word.into()));
        }
    }

    let mut added = vec!["-c", "-o", "-", "-w", "-Wno-everything", "-fno-color-diagnostics"];
    if entry.language == Language::Clang && entry.role != Role::Native {
        added.extend(["-emit-llvm", "-fno-discard-value-names", "-Xclang", "-disable-O0-optnone"]);
        if kept.iter().rfind(|word| is_debug_level(word)).is_none_or(|word| word == "-g0") {
            added.push("-gline-tables-only");
        }
        if entry.is_for_checking {
            added.extend(["-flto=full", "-fwhole-program-vtables", "-fdebug-info-for-profiling"]);
        }
    }
    let end_of_options = kept.iter().position(|word| word == "--").unwrap_or(kept.len());
    kept.splice(end_of_options..end_of_options, added.into_iter().map(String::from));
    (entry.directory.clone(), kept)
}

fn is_debug_level(word: &str) -> bool {
    matches!(word, "-g" | "-g0" | "-g1" | "-g2" | "-g3")
        || word.starts_with("-ggdb")
        || word.starts_with("-gdwarf")
}

/// What the name of the build's compiler implies, as with `arm-none-eabi-g++-12`.
fn driver_flags(name: &str) -> Vec<String> {
    let parts: Vec<&str> = name.split('-').collect();
    let is_driver = |part: &&str| matches!(*part, "gcc" | "g++" | "cc" | "c++" | "clang" | "clang++");
    let triple =
        parts.iter().rposition(is_driver).filter(|&count| count >= 2).map(|count| parts[..count].join("-"));
    let mode = name.contains("++").then(|| "--driver-mode=g++".into());
    mode.into_iter().chain(triple.map(|triple| format!("--target={triple}"))).collect()
}

/// The words of `arguments` that clang's driver refuses in these diagnostics.
pub fn refused(diagnostics: &str, arguments: &[String]) -> Vec<String> {
    const REFUSALS: [&str; 4] =
        ["unknown argument", "unsupported option", "unsupported argument", "invalid value"];
    let mut refused = Vec::new();
    for line in diagnostics.lines() {
        let Some((_, message)) = line.split_once("error: ") else { continue };
        let quoted: Vec<&str> = message.split('\'').skip(1).step_by(2).collect();
        let (first, second) =
            (quoted.first().copied().unwrap_or_default(), quoted.get(1).copied().unwrap_or_default());
        let spellings = match REFUSALS.iter().position(|start| message.starts_with(start)) {
            Some(0 | 1) => [first.into(), format!("{first}=")],
            Some(2) => [format!("{second}{first}"), format!("{second}={first}")],
            // The language standard and the target decide what the program means.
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
        text.split(' ').map(String::from).collect()
    }

    #[test]
    fn a_gcc_command_loses_its_outputs_and_gains_its_target() {
        let entry = Entry {
            directory: "/b".into(),
            source: "/a.cpp".into(),
            output: None,
            compiler: "/opt/arm-none-eabi-g++".into(),
            arguments: words(
                "-O2 -g -MD -MF a.d -flto=auto -Xclang -include-pch -Xclang a.pch -o a.o -c /a.cpp",
            ),
            language: Language::Clang,
            role: Role::Program,
            is_for_checking: false,
        };
        let command = for_clang(&entry).1.join(" ");
        assert!(
            command.starts_with("--driver-mode=g++ --target=arm-none-eabi -O2 -g /a.cpp -c -o - "),
            "{command}"
        );
        assert!(!command.contains("line-tables"));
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
