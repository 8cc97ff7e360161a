//! Reads the entries of a compilation database.

use std::path::{Component, Path, PathBuf};

use attrium_frontend::Error;
use attrium_frontend::input::{File, Role};

/// Programs that stand before the compiler in a command.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];

/// How deep response files may include others.
const MAX_RESPONSE_DEPTH: usize = 4;

#[derive(serde::Deserialize)]
struct RawEntry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// C, C++ or Objective-C.
    Clang,
    Assembly,
    /// A header to precompile, which has no code of its own.
    Header,
    Other,
}

/// One run of the compiler. Its paths are absolute.
pub struct Entry {
    pub directory: PathBuf,
    pub source: PathBuf,
    pub output: Option<PathBuf>,
    pub compiler: String,
    pub arguments: Vec<String>,
    pub language: Language,
    pub role: Role,
    /// Whether to compile it with what `check` can use.
    pub is_for_checking: bool,
}

pub fn read(database: &File) -> Result<Vec<Entry>, Error> {
    let error = |message: String| Error::new(database.name(), message);
    let json = database.bytes().strip_prefix("\u{feff}".as_bytes()).unwrap_or(database.bytes());
    let raw: Vec<RawEntry> = serde_json::from_slice(json)
        .map_err(|cause| error(format!("this is no compilation database: {cause}")))?;
    let base = std::env::current_dir().unwrap_or_default().join(database.directory());
    let entry = |raw: RawEntry| {
        let problem =
            format!("the entry for {} has no command, or one with an unclosed quote", raw.file.display());
        Entry::new(raw, &base).ok_or_else(|| error(problem))
    };
    raw.into_iter().map(entry).collect()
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

/// The words, with each `@FILE` that can be read replaced by the words in it.
pub fn expand_responses(words: Vec<String>, directory: &Path) -> Vec<String> {
    (0..MAX_RESPONSE_DEPTH).fold(words, |words, _| {
        let listed = |word: &str| {
            shlex::split(&std::fs::read_to_string(directory.join(word.strip_prefix('@')?)).ok()?)
        };
        words.into_iter().flat_map(|word| listed(&word).unwrap_or_else(|| vec![word])).collect()
    })
}

/// The word after the last `option`.
pub fn value_of<'a>(words: &'a [String], option: &str) -> Option<&'a str> {
    words.windows(2).rfind(|pair| pair[0] == option).map(|pair| pair[1].as_str())
}

pub fn program_name(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe")
}

impl Entry {
    fn new(raw: RawEntry, base: &Path) -> Option<Self> {
        let directory = resolve(base, raw.directory);
        let words = raw.arguments.or_else(|| shlex::split(&raw.command?))?;
        let mut words = words.into_iter().skip_while(|word| LAUNCHERS.contains(&program_name(word)));
        let compiler = words.next()?;
        let arguments = expand_responses(words.collect(), &directory);
        let output = value_of(&arguments, "-o").map(PathBuf::from).or(raw.output);
        let source = resolve(&directory, raw.file);
        let language = language(&source, &arguments);
        let output = output.map(|path| resolve(&directory, path));
        Some(Self {
            directory,
            source,
            output,
            compiler,
            arguments,
            language,
            is_for_checking: false,
            role: Role::Program,
        })
    }
}

fn language(source: &Path, arguments: &[String]) -> Language {
    let joined =
        arguments.iter().rev().find_map(|word| word.strip_prefix("-x").filter(|name| !name.is_empty()));
    let extension = source.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    match value_of(arguments, "-x").or(joined).filter(|&name| name != "none").unwrap_or(extension) {
        _ if arguments.iter().any(|word| word == "-emit-pch") => Language::Header,
        "h" | "hh" | "hpp" | "hxx" => Language::Header,
        name if name.ends_with("-header") => Language::Header,
        "s" | "S" | "sx" | "assembler" | "assembler-with-cpp" => Language::Assembly,
        "c" | "i" | "cc" | "cp" | "cpp" | "CPP" | "cxx" | "c++" | "C" | "ii" | "m" | "mm" | "objective-c"
        | "objective-c++" | "cpp-output" | "c++-cpp-output" => Language::Clang,
        _ => Language::Other,
    }
}
