//! Runs lld, for good or to learn what it decides.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// Set for the real linker, so that a link to this program under its name does not go round for ever.
pub const NESTED: &str = "ATTRIUM_LD_IS_RUNNING";

/// These make lld stop at the whole program's IR, in one piece and before any pass, and list its decisions.
const STOP_AT_IR: [&str; 7] = [
    "--lto-emit-llvm",
    "--lto-newpm-passes=verify",
    "--lto-partitions=1",
    "--thinlto-cache-dir=",
    "--trace",
    "--save-temps=resolution",
    "-o",
];

pub fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].into_iter().collect()
}

pub struct Lld {
    /// The programs to try.
    pub programs: Vec<OsString>,
    /// `-flavor gnu`, which has to come first.
    pub flavor: Vec<OsString>,
    pub arguments: Vec<OsString>,
}

/// Arguments to put around the user's.
#[derive(Default)]
pub struct Extra {
    pub before: Vec<OsString>,
    pub after: Vec<OsString>,
}

/// A file that lld loaded, or a member that it took from one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Input {
    pub file: String,
    /// Without its directory. It is empty if the file is no archive.
    pub member: String,
}

/// What lld decided for a symbol of the bitcode.
#[derive(Default)]
pub struct Resolution {
    /// The index in [`Decisions::bitcode`] of the definition that the program gets, if it is there.
    pub definer: Option<usize>,
    /// Whether native code, a script or the loader can see it.
    pub is_visible: bool,
    /// Whether `--wrap`, `--defsym` or a script gives the name another meaning.
    pub is_redirected: bool,
}

pub struct Decisions {
    /// In the order of loading.
    pub bitcode: Vec<Input>,
    /// Objects and shared libraries, in the order of loading.
    pub native: Vec<Input>,
    pub symbols: HashMap<Vec<u8>, Resolution>,
    pub warnings: String,
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Input {
    /// Reads `FILE` or `FILE(MEMBER)`. Either name may have parentheses of its own.
    fn parse(line: &str) -> Option<Self> {
        let split = |(at, _): (usize, &str)| Some((&line[..at], line[at + 1..].strip_suffix(')')?));
        let mut readings = [(line, "")].into_iter().chain(line.match_indices('(').filter_map(split));
        let (file, member) = readings.find(|reading| Path::new(reading.0).is_file())?;
        Some(Self { file: file.into(), member: base_name(member).into() })
    }
}

impl Decisions {
    /// `resolutions` has a line with each bitcode file's name, then `-r=NAME,SYMBOL,FLAGS` for each symbol.
    fn parse(output: &Output, resolutions: &[u8]) -> Option<Self> {
        let (mut bitcode, mut symbols) = (Vec::new(), HashMap::<_, Resolution>::new());
        let mut prefix = b"-r=".to_vec();
        for line in resolutions.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            if let Some(entry) = line.strip_prefix(&*prefix) {
                let (name, flags) = entry.split_at(entry.iter().rposition(|&byte| byte == b',')?);
                let symbol = symbols.entry(name.to_vec()).or_default();
                symbol.definer =
                    symbol.definer.or(bitcode.len().checked_sub(1).filter(|_| flags.contains(&b'p')));
                symbol.is_visible |= flags.contains(&b'x');
                symbol.is_redirected |= flags.contains(&b'r');
            } else {
                let mut input = Input::parse(str::from_utf8(line).ok()?)?;
                // A member is called `NAME at OFFSET` here.
                input.member.truncate(input.member.rfind(" at ").unwrap_or_default());
                bitcode.push(input);
                prefix = [b"-r=", line, b","].concat();
            }
        }
        let mut unseen = bitcode.iter().peekable();
        let traced = str::from_utf8(&output.stdout).ok()?.lines().filter_map(Input::parse);
        let native = traced.filter(|input| unseen.next_if_eq(&input).is_none()).collect();
        let warnings = String::from_utf8_lossy(&output.stderr).into_owned();
        unseen.next().is_none().then_some(Self { bitcode, native, symbols, warnings })
    }
}

impl Lld {
    /// What it prints is kept where the stream is a pipe.
    pub fn run(&self, extra: &Extra, stdout: fn() -> Stdio, stderr: fn() -> Stdio) -> Result<Output, String> {
        for program in &self.programs {
            let mut command = Command::new(program);
            command.args(&self.flavor).args(&extra.before).args(&self.arguments).args(&extra.after);
            match command.env(NESTED, "1").stdout(stdout()).stderr(stderr()).output() {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => {
                    return result.map_err(|error| format!("cannot run {}: {error}", program.display()));
                }
            }
        }
        let names: Vec<_> = self.programs.iter().map(|program| program.to_string_lossy()).collect();
        Err(format!("cannot find {}; name lld with --attrium-linker=PATH", names.join(" or ")))
    }

    /// Resolves the symbols, and writes the IR that lld would then optimise to `ir`.
    pub fn decide(&self, extra: &Extra, ir: &Path) -> Result<Decisions, String> {
        let after =
            extra.after.iter().cloned().chain(STOP_AT_IR.map(OsString::from)).chain([ir.into()]).collect();
        let output = self.run(&Extra { before: extra.before.clone(), after }, Stdio::piped, Stdio::piped)?;
        if !output.status.success() {
            return Err(format!("lld could not link the IR: {}", complaint(&output)));
        }
        let resolutions = fs::read(ir.with_added_extension("resolution.txt")).unwrap_or_default();
        Decisions::parse(&output, &resolutions).ok_or_else(|| "cannot tell which inputs lld took".into())
    }
}

/// Why lld failed, in one line.
pub fn complaint(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    text.lines()
        .find_map(|line| line.split_once("error: "))
        .map_or(output.status.to_string(), |line| line.1.into())
}
