//! Makes clang stand in for another compiler: with that one's target, headers and defaults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::arguments::{Language, options};
use super::command::{Compiler, is_compiler};
use super::entry::Entry;
use super::flags::chooses_processor;

/// The starts of the flags that change a compiler's target, its headers or its macros for the target.
const SELECTING: [&str; 13] = [
    "-m",
    "--sysroot",
    "-isysroot",
    "-specs",
    "--specs",
    "-nostdinc",
    "-stdlib",
    "-B",
    "-target",
    "--target",
    "--gcc-toolchain",
    "-fshort-enums",
    "-fno-short-enums",
];

/// What stands before `-gcc` or `-clang` in the names of wrappers, where a cross compiler has its target.
const WRAPPERS: [&str; 5] = ["musl", "afl", "hfuzz", "llvm", "ccache"];

/// A compiler as some entries use it.
#[derive(PartialEq, Eq, Hash)]
pub struct Toolchain {
    pub compiler: Compiler,
    is_cxx: bool,
    flags: Vec<String>,
}

/// The flags that go before an entry's own, which override them, and those that go after.
#[derive(Default)]
pub struct ToolchainFlags {
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Flags that would harm other files, each with the complaint of clang's that calls for them.
    pub remedies: Vec<(&'static str, Vec<String>)>,
    /// Whether nothing shows the compiler to be a clang.
    pub may_be_gcc: bool,
}

impl Toolchain {
    pub fn of(entry: &Entry) -> Self {
        let selects = |word: &str| word != "-mllvm" && SELECTING.iter().any(|start| word.starts_with(start));
        let flags = options(&entry.flags).filter(|option| selects(&option[0])).flatten().cloned().collect();
        Self { compiler: entry.compiler.clone(), is_cxx: entry.language == Language::Cxx, flags }
    }

    /// `native` is the target that clang has by default.
    pub fn imitate(&self, native: &str) -> ToolchainFlags {
        let name = self.compiler.name();
        let mut extra = ToolchainFlags::default();
        extra.before.extend(name.contains("++").then(|| "--driver-mode=g++".into()));
        let answer = self.ask().unwrap_or_default();
        let target = answer.target().map(String::from).or_else(|| target_in_name(name));
        let foreign = target.filter(|target| !is_same_target(target, native));
        extra.before.extend(foreign.iter().map(|target| format!("--target={target}")));
        answer.add_headers(&self.compiler.directory, &mut extra);

        let macros = answer.macros();
        extra.may_be_gcc = !macros.contains_key("__clang__") && !name.contains("clang");
        if macros.contains_key("__GNUC__") && !macros.contains_key("__clang__") {
            extra.before.extend(language_defaults(&macros));
            if let Some(target) = foreign {
                let has_processor =
                    self.flags.iter().any(|flag| flag.starts_with("-march=") || flag.starts_with("-mcpu="));
                let defaults = answer.options().filter(|&option| match option.split('=').next() {
                    Some("-march" | "-mcpu") => !has_processor,
                    _ => chooses_processor(option) || option == "-mthumb",
                });
                extra.before.extend(defaults.map(String::from));
                extra.before.extend(target_defaults(&macros, &target));
            }
        }
        extra
    }

    /// The arguments that have a compiler preprocess its standard input, and tell how.
    pub fn question(&self) -> Vec<String> {
        let asking = ["-E", "-v", "-dM", "-x", if self.is_cxx { "c++" } else { "c" }, "-"];
        self.flags.iter().cloned().chain(asking.map(String::from)).collect()
    }

    fn ask(&self) -> Option<Answer> {
        let mut command = Command::new(is_compiler(self.compiler.name()).then_some(&self.compiler.program)?);
        command.args(self.question());
        command.current_dir(&self.compiler.directory).env("LC_ALL", "C").stdin(Stdio::null());
        tracing::debug!(?command, "asking");
        let output = command.output().ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Some(Answer { log: text(&output.stderr), definitions: text(&output.stdout) })
    }
}

#[derive(Default)]
struct Answer {
    log: String,
    definitions: String,
}

impl Answer {
    fn target(&self) -> Option<&str> {
        self.log.lines().find_map(|line| line.strip_prefix("Target: "))
    }

    /// GCC's options, with those that it was configured to add.
    fn options(&self) -> impl Iterator<Item = &str> {
        let line = self.log.lines().find_map(|line| line.strip_prefix("COLLECT_GCC_OPTIONS="));
        line.unwrap_or_default().split('\'').skip(1).step_by(2)
    }

    fn macros(&self) -> BTreeMap<&str, &str> {
        self.definitions.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' ')).collect()
    }

    /// The compiler's own headers, such as `stddef.h`, give their place in the search to clang's.
    fn add_headers(&self, directory: &Path, extra: &mut ToolchainFlags) {
        let Some((_, rest)) = self.log.split_once("#include <...> search starts here:") else { return };
        extra.before.push("-nostdlibinc".into());
        let mut own: Vec<String> = Vec::new();
        for line in rest.lines().skip(1).map_while(|line| line.strip_prefix(' ')) {
            let (list, option, path) = match line.strip_suffix(" (framework directory)") {
                Some(path) => (&mut extra.after, "-iframework", path),
                None if directory.join(line).canonicalize().is_ok_and(is_compilers_own) => {
                    own.extend(["-idirafter".into(), line.into()]);
                    continue;
                }
                None if !own.is_empty() => (&mut extra.before, "-idirafter", line),
                None => (&mut extra.after, "-isystem", line),
            };
            list.extend([option.into(), path.into()]);
        }
        // Some are the compiler's alone, such as `omp.h` and `quadmath.h`.
        extra.remedies.push(("file not found", own));
        // clang's `stdatomic.h` defers to newlib's, which GCC never reads, and which forgets this header.
        extra.remedies.push(("unknown type name 'int_least8_t'", vec!["-includestdint.h".into()]));
    }
}

/// Whether this is `lib/gcc/TARGET/VERSION/include`, `lib/clang/VERSION/include` or their like.
fn is_compilers_own(directory: PathBuf) -> bool {
    let names: Vec<_> = directory.iter().rev().map(|name| name.to_str().unwrap_or_default()).collect();
    let is_version = |name: &str| name.starts_with(|c: char| c.is_ascii_digit());
    matches!(
        names[..],
        ["include" | "include-fixed", version, "clang", ..]
        | ["include" | "include-fixed", version, _, "gcc" | "gcc-cross", ..] if is_version(version)
    )
}

/// For a compiler that is not there to ask, as in `avr-gcc` or `arm-none-eabi-g++-12`.
fn target_in_name(name: &str) -> Option<String> {
    let parts: Vec<&str> = name.split('-').collect();
    let target = &parts[..parts.iter().rposition(|part| is_compiler(part))?];
    target.first().filter(|first| !WRAPPERS.contains(first)).map(|_| target.join("-"))
}

fn is_same_target(left: &str, right: &str) -> bool {
    let is_telling = |part: &&str| !matches!(*part, "pc" | "unknown" | "gnu");
    left.split('-').filter(is_telling).eq(right.split('-').filter(is_telling))
}

/// The standard that this release of GCC follows, and its way with tentative definitions.
fn language_defaults(macros: &BTreeMap<&str, &str>) -> impl Iterator<Item = String> {
    let number = |name| macros.get(name)?.trim_end_matches('L').parse::<u32>().ok();
    let standard = match (number("__cplusplus"), number("__STDC_VERSION__")) {
        (Some(..201103), _) => "++98".into(),
        (Some(date), _) => format!("++{}", date / 100 % 100),
        (None, None) => "89".into(),
        (None, Some(202000..)) => "2x".into(),
        (None, Some(date)) => format!("{}", date / 100 % 100),
    };
    [format!("-std=gnu{standard}")]
        .into_iter()
        .chain((number("__GNUC__") < Some(10)).then(|| "-fcommon".into()))
}

/// GCC and clang disagree on some targets' types: `int32_t` is `long` to `arm-none-eabi-gcc`, and enums are short.
/// GCC also knows more about each device, in macros that are named after the architecture.
fn target_defaults(macros: &BTreeMap<&str, &str>, target: &str) -> Vec<String> {
    let family = target.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let is_wanted = |name: &str| {
        let Some(name) = name.strip_prefix("__").map(str::to_ascii_lowercase) else { return false };
        name.starts_with("int") || name.starts_with("uint") || family.len() >= 3 && name.starts_with(family)
    };
    let definitions = macros.iter().filter(|(name, _)| is_wanted(name));
    let mut flags: Vec<String> = definitions.map(|(name, value)| format!("-D{name}={value}")).collect();
    flags.push(
        if macros.contains_key("__CHAR_UNSIGNED__") { "-funsigned-char" } else { "-fsigned-char" }.into(),
    );
    flags.extend((macros.get("__ARM_SIZEOF_MINIMAL_ENUM") == Some(&"1")).then(|| "-fshort-enums".into()));
    flags
}
