//! Reads the entries of a compilation database.

use std::path::{Path, PathBuf};

use attrium_frontend::Error;
use attrium_frontend::input::{File, Role, decode_utf16};

use super::arguments::{Language, language, resolve};
use super::command::{self, Compiler};
use super::sorted::Sorted;

#[derive(serde::Deserialize)]
struct RawEntry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
    output: Option<PathBuf>,
}

/// One run of the compiler. Its paths are absolute.
#[derive(Clone)]
pub struct Entry {
    pub source: PathBuf,
    pub output: Option<PathBuf>,
    pub compiler: Compiler,
    /// The arguments as the build has them.
    pub words: Vec<String>,
    /// Those of them that say what the code means.
    pub flags: Vec<String>,
    /// The source as the command spells it, which `__FILE__` shows, after the `-x` that applies to it.
    pub input: Vec<String>,
    pub language: Language,
    pub role: Role,
    /// What messages call it.
    pub name: String,
}

pub fn read(database: &File) -> Result<Vec<Entry>, Error> {
    let error = |message: String| Error::new(database.name(), message);
    let decoded = decode_utf16(database.bytes());
    let json = decoded.as_ref().map_or(database.bytes(), String::as_bytes);
    let raw: Vec<RawEntry> = serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
        .map_err(|cause| error(format!("this is no compilation database: {cause}")))?;
    let base = std::env::current_dir().unwrap_or_default().join(database.directory());
    let entry = |raw: RawEntry| {
        let problem =
            format!("the entry for {} has no command, or one with an unclosed quote", raw.file.display());
        Entry::new(raw, &base).ok_or_else(|| error(problem))
    };
    raw.into_iter().map(entry).collect()
}

impl Entry {
    fn new(raw: RawEntry, base: &Path) -> Option<Self> {
        let directory = resolve(base, raw.directory);
        let line = raw.arguments.or_else(|| shlex::split(&raw.command?))?;
        let (compiler, words) = command::parse(&line, &directory)?;
        let source = resolve(&directory, raw.file);
        let Sorted { flags, inputs, output } = Sorted::new(&words, &compiler, &source);

        // A command may compile several files, and may reach this one through a symbolic link.
        let is_source = |path: &str| resolve(&compiler.directory, path) == source;
        let has_its_name = |path: &str| Path::new(path).file_name() == source.file_name();
        let own = inputs.iter().find(|input| is_source(input.0));
        let (path, kind) =
            match own.or_else(|| inputs.iter().find(|input| has_its_name(input.0))).or(inputs.first()) {
                Some(&(path, kind)) if inputs.len() == 1 || has_its_name(path) => (path.into(), kind),
                _ => (source.to_string_lossy().into_owned(), None),
            };
        let extension = source.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        let language = match language(kind.unwrap_or(extension)) {
            _ if words.iter().any(|word| word == "-emit-pch") => Language::Header,
            _ if words.first().is_some_and(|word| word == "-cc1as") => Language::Other,
            Language::C if kind.is_none() && extension != "m" && compiler.name().contains("++") => {
                Language::Cxx
            }
            language => language,
        };
        // clang does not know MSVC's extensions for a module.
        let kind = kind.or(matches!(extension, "ixx" | "mpp" | "mxx").then_some("c++-module"));
        let input = kind.into_iter().flat_map(|kind| ["-x".into(), kind.into()]).chain([path]).collect();
        let output = output.map(|path| resolve(&compiler.directory, path));
        let output = output.or(raw.output.map(|path| resolve(&directory, path)));
        let name = source.to_string_lossy().into_owned();
        Some(Self { source, output, compiler, words, flags, input, language, role: Role::Program, name })
    }

    /// Whether this runs clang's front end itself, as its driver does.
    pub fn is_front_end(&self) -> bool {
        self.words.first().is_some_and(|word| word.starts_with("-cc1"))
    }
}
