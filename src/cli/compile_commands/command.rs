//! Finds the run of a compiler in a command line, behind launchers and among shell syntax.

use std::path::{Path, PathBuf};

use super::arguments::{is_input, takes_value};

/// How deep response files may include others.
const MAX_RESPONSE_DEPTH: usize = 4;

/// The variables that a command may set for clang. Others, such as `LD_PRELOAD`, do not change the code.
const VARIABLES: [&str; 7] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "OBJC_INCLUDE_PATH",
    "SDKROOT",
    "MACOSX_DEPLOYMENT_TARGET",
    "SOURCE_DATE_EPOCH",
];

/// A compiler, and where and how it is run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Compiler {
    /// An absolute path, or a bare name for `PATH` to find.
    pub program: PathBuf,
    pub directory: PathBuf,
    pub environment: Vec<(String, String)>,
}

impl Compiler {
    pub fn name(&self) -> &str {
        program_name(self.program.to_str().unwrap_or_default())
    }
}

pub fn program_name(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe")
}

/// Whether a program is called as C compilers are: `cc`, `avr-g++`, `clang-22`, `mpicxx`. No other is ever run.
pub fn is_compiler(name: &str) -> bool {
    let is_driver = |part: &str| {
        let part = part.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        ["cc", "++", "cxx", "clang"].iter().any(|end| part.ends_with(end))
            || matches!(part, "cl" | "icx" | "icpx" | "icpc")
    };
    name.split('-').any(is_driver)
}

/// The compiler that `words` run in `directory`, and its arguments.
pub fn parse(words: &[String], directory: &Path) -> Option<(Compiler, Vec<String>)> {
    if let [shell, option, line] = words
        && program_name(shell).ends_with("sh")
        && option == "-c"
    {
        return parse(&shlex::split(line)?, directory);
    }
    let mut directory = directory.to_owned();
    let mut commands = words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")).peekable();
    while let Some(words) = commands.next() {
        let is_redirection = |word: &String| word.trim_start_matches(['1', '2', '&']).starts_with(['>', '<']);
        let words = words.split(is_redirection).next().unwrap_or_default();
        let at = match words {
            [cd, to] if cd == "cd" => {
                directory.push(to);
                continue;
            }
            _ if commands.peek().is_some() => named_compiler(words),
            _ => named_compiler(words).or_else(|| last_program(words)),
        };
        let Some(at) = at else { continue };
        let assignments = words[..at].iter().filter_map(|word| word.split_once('='));
        let environment = assignments.filter(|(name, _)| VARIABLES.contains(name));
        let environment = environment.map(|(name, value)| (name.into(), value.into())).collect();
        let program = Path::new(&words[at]);
        let program = if program.components().count() > 1 { directory.join(program) } else { program.into() };
        let arguments = expand_responses(words[at + 1..].to_vec(), &directory);
        return Some((Compiler { program, directory, environment }, arguments));
    }
    None
}

fn may_be_program(word: &str) -> bool {
    !word.starts_with(['-', '@']) && !is_assignment(word) && !is_input(word)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| !name.contains('/'))
}

/// Launchers are too many to list, so this goes by the compiler's name. Some are named like one: `distcc gcc`.
fn named_compiler(words: &[String]) -> Option<usize> {
    let is_named = |&at: &usize| may_be_program(&words[at]) && is_compiler(program_name(&words[at]));
    let first = (0..words.len()).find(|at| is_named(at) && (*at == 0 || !takes_value(&words[at - 1])))?;
    (first..words.len()).take_while(is_named).last()
}

/// A compiler of any other name is the last word before the options and the files.
fn last_program(words: &[String]) -> Option<usize> {
    words
        .iter()
        .take_while(|word| may_be_program(word) || is_assignment(word) && !word.starts_with('-'))
        .count()
        .checked_sub(1)
}

/// The words, with each `@FILE` that can be read replaced by the words in it.
pub fn expand_responses(words: Vec<String>, directory: &Path) -> Vec<String> {
    (0..MAX_RESPONSE_DEPTH).fold(words, |words, _| {
        let listed = |word: &str| {
            shlex::split(&std::fs::read_to_string(directory.join(word.strip_prefix('@')?)).ok()?)
        };
        words.into_iter().flat_map(|word| listed(&word).unwrap_or_else(|| vec![word])).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compiler_is_found_behind_any_launcher() {
        for (line, program, directory) in [
            ("env -u CC A=/x/gcc ccache clang-22 -c a.cc", "clang-22", "/b"),
            (
                "cmake -E env A=1 nice -n 5 /opt/gomacc distcc ../bin/avr-g++ -c a.cc",
                "/b/../bin/avr-g++",
                "/b",
            ),
            ("/bin/sh ../libtool --tag=CC --mode=compile gcc -c a.cc >/dev/null 2>&1", "gcc", "/b"),
            ("mkdir -p o && cd src && ./cc -c a.cc && mv a.o o", "/b/src/./cc", "/b/src"),
            ("sh -c 'python3 wrap.py c++ -c a.cc'", "c++", "/b"),
            ("A=1 sccache /opt/compile -c a.cc", "/opt/compile", "/b"),
        ] {
            let (compiler, arguments) = parse(&shlex::split(line).unwrap(), Path::new("/b")).unwrap();
            assert_eq!((&*compiler.program, &*compiler.directory), (program.as_ref(), directory.as_ref()));
            assert_eq!(arguments, ["-c", "a.cc"], "{line}");
        }
        let words = shlex::split("CPATH=inc LD_PRELOAD=x compile -x c++ -I gcc a.c").unwrap();
        let compiler = parse(&words, Path::new("/b")).unwrap().0;
        assert_eq!(
            (compiler.name(), &compiler.environment[..]),
            ("compile", &[("CPATH".into(), "inc".into())][..])
        );
    }
}
