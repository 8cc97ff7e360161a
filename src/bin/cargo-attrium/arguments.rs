//! Sorts the command line into cargo's flags and attrium's.

use std::ffi::{OsStr, OsString};

use crate::Failure;

pub const HELP: &str = "\
Builds a Cargo package as LLVM IR and runs attrium on it, with its dependencies and the standard library.

Usage: cargo attrium COMMAND [CARGO FLAGS] [ATTRIUM OPTIONS]

Cargo flags:
  -p, --package SPEC  --workspace  --exclude SPEC  --manifest-path PATH
      --lib  --bin NAME  --example NAME  --test NAME  --bench NAME
  -r, --release  --profile NAME  --target TRIPLE  --target-dir DIR
  -F, --features LIST  --all-features  --no-default-features
  -q, --quiet  --color WHEN  --config KEY=VALUE  -Z FLAG  --locked  --offline  --frozen

All else goes to attrium, which needs no INPUT here:
";

const SWITCHES: [&str; 15] = [
    "--workspace",
    "--lib",
    "--bins",
    "--examples",
    "--tests",
    "--all-targets",
    "--release",
    "--all-features",
    "--no-default-features",
    "--quiet",
    "--locked",
    "--offline",
    "--frozen",
    "--ignore-rust-version",
    "--keep-going",
];

const WITH_VALUE: [&str; 15] = [
    "--package",
    "--exclude",
    "--manifest-path",
    "--bin",
    "--example",
    "--test",
    "--bench",
    "--profile",
    "--target",
    "--target-dir",
    "--features",
    "--color",
    "--config",
    "--jobs",
    "-Z",
];

const SHORT: [(&str, &str); 6] = [
    ("-p", "--package"),
    ("-r", "--release"),
    ("-F", "--features"),
    ("-q", "--quiet"),
    ("-j", "--jobs"),
    ("-Z", "-Z"),
];

#[derive(Default)]
pub struct Arguments {
    /// Cargo's flags by their long names, with their values.
    cargo: Vec<(&'static str, Option<OsString>)>,
    pub attrium: Vec<OsString>,
    pub wants_help: bool,
    pub wants_version: bool,
}

impl Arguments {
    pub fn parse(words: Vec<OsString>) -> Result<Self, Failure> {
        let mut words = words.into_iter().peekable();
        // Cargo passes the subcommand's own name first.
        words.next_if_eq("attrium");
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            let (name, joined) = split(word.to_str().unwrap_or_default());
            if let Some(switch) = SWITCHES.into_iter().find(|&switch| switch == name && joined.is_none()) {
                arguments.cargo.push((switch, None));
            } else if let Some(option) = WITH_VALUE.into_iter().find(|&option| option == name) {
                let value = joined.map(OsString::from).or_else(|| words.next());
                let value = value.ok_or_else(|| Failure::usage(format!("{option} needs a value")))?;
                if option == "--jobs" {
                    arguments.attrium.extend([option.into(), value.clone()]);
                }
                arguments.cargo.push((option, Some(value)));
            } else {
                arguments.wants_help |=
                    word == "-h" || word == "--help" || (word == "help" && arguments.attrium.is_empty());
                arguments.wants_version |= word == "-V" || word == "--version";
                arguments.attrium.push(word);
            }
        }
        arguments.wants_help |= arguments.attrium.is_empty();
        Ok(arguments)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.cargo.iter().any(|(name, _)| *name == flag)
    }

    pub fn values(&self, option: &'static str) -> impl Iterator<Item = &OsStr> {
        self.cargo.iter().filter(move |(name, _)| *name == option).filter_map(|(_, value)| value.as_deref())
    }

    fn words(&self) -> impl Iterator<Item = &str> + Clone {
        self.attrium.iter().filter_map(|word| word.to_str())
    }

    fn command(&self) -> Option<&str> {
        self.words().find(|word| word.starts_with(char::is_alphabetic))
    }

    /// Whether attrium's command writes IR, which is then meant to be linked and run.
    pub fn writes_program(&self) -> bool {
        matches!(self.command(), Some("annotate" | "optimize" | "instrument" | "link"))
    }

    /// Whether attrium's options, or the rules files that they name, have this text.
    fn mention(&self, text: &str) -> bool {
        let after =
            self.words().zip(self.words().skip(1)).filter(|pair| pair.0 == "--rules").map(|pair| pair.1);
        let mut files = after.chain(self.words().filter_map(|word| word.strip_prefix("--rules=")));
        self.words().any(|word| word.contains(text))
            || files.any(|path| std::fs::read_to_string(path).is_ok_and(|rules| rules.contains(text)))
    }

    /// Whether the question is about the stack, and the user has not named the machine code.
    pub fn needs_machine_code(&self) -> bool {
        (self.command() == Some("stack") || self.mention("max-stack")) && !self.mention("--machine-code")
    }

    /// Whether the question is about what a library's users can call: `Some(true)` if it says so, and `Some(false)` if
    /// they are only its default.
    pub fn needs_exports(&self) -> Option<bool> {
        let starts_at_entries = match self.command() {
            Some("stack") => !self.mention("--function"),
            Some("calls") => !self.mention("--from"),
            command => matches!(command, Some("report" | "unused")),
        };
        let is_named = self.mention("@public");
        (!self.writes_program() && (is_named || starts_at_entries)).then_some(is_named)
    }

    /// The name of the profile that cargo builds with.
    pub fn profile(&self) -> &OsStr {
        self.values("--profile").last().unwrap_or(OsStr::new(if self.has("--release") {
            "release"
        } else {
            "dev"
        }))
    }

    /// The words of those of cargo's flags that `keep` wants.
    pub fn for_cargo(&self, keep: impl Fn(&str) -> bool) -> Vec<&OsStr> {
        let kept = self.cargo.iter().filter(|(name, _)| keep(name));
        kept.flat_map(|(name, value)| [Some(OsStr::new(name)), value.as_deref()]).flatten().collect()
    }
}

/// An option's long name, and its value if that is in the same word.
fn split(word: &str) -> (&str, Option<&str>) {
    for (short, long) in SHORT {
        if let Some(rest) = word.strip_prefix(short) {
            return (long, Some(rest.trim_start_matches('=')).filter(|rest| !rest.is_empty()));
        }
    }
    word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flag_goes_to_the_program_that_knows_it() {
        let words = "attrium analyze -r --function a::b -pcore --features=x,y -j 2 --lib --stats";
        let arguments = Arguments::parse(words.split(' ').map(OsString::from).collect()).ok().unwrap();
        assert_eq!(arguments.attrium.join(" ".as_ref()), "analyze --function a::b --jobs 2 --stats");
        let cargo = arguments.for_cargo(|_| true).join(" ".as_ref());
        assert_eq!(cargo, "--release --package core --features x,y --jobs 2 --lib");
    }
}
