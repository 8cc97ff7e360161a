//! Makes small C and C++ programs with defined behaviour, for the [differential run](crate::differential).
//!
//! A program is a set of independent *scenes*, of which its argument picks one to run. Each comes from a family
//! of constructs, and is composed of independent choices. A choice follows from the seed and its own name, so
//! shrinking can set one to its plainest answer and leave the others as they were. Unlike edits to the text, that
//! keeps the behaviour defined.

mod allocation;
mod assembly;
mod callbacks;
mod code;
mod dispatch;
mod errno;
mod features;
mod firmware;
mod imports;
mod indexing;
mod jumps;
mod lifetimes;
mod names;
mod objects;
mod overrides;
mod recursion;
mod routes;
mod sections;
mod tails;
mod writer;

use std::collections::BTreeSet;
use std::ops::Range;

use Dialect::{C, Cxx, Firmware, Windows};
use writer::Writer;

/// The language and the platform of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// C for Linux.
    #[default]
    C,
    /// C++ for Linux.
    Cxx,
    /// C for Windows, with no library but what `differential/windows.c` supplies.
    Windows,
    /// C for a microcontroller. It is linked and not run.
    Firmware,
}

/// A family's name, its weight, the dialects that it can be written in, and what writes the body of a scene.
type Family = (&'static str, usize, &'static [Dialect], fn(&mut Writer) -> String);

const FAMILIES: [Family; 17] = [
    ("jumps", 8, &[C, Cxx, Windows], jumps::scene),
    ("tails", 3, &[C, Cxx], tails::scene),
    ("recursion", 2, &[C, Cxx], recursion::scene),
    ("lifetimes", 2, &[C, Cxx], lifetimes::scene),
    ("errno", 2, &[C, Cxx], errno::scene),
    ("allocation", 2, &[Cxx], allocation::scene),
    ("names", 1, &[C, Cxx], names::scene),
    ("callbacks", 1, &[C, Cxx], callbacks::scene),
    ("dispatch", 2, &[C, Cxx], dispatch::scene),
    ("indexing", 3, &[C, Cxx], indexing::scene),
    ("sections", 2, &[C, Cxx], sections::scene),
    ("code", 2, &[C, Cxx], code::scene),
    ("assembly", 2, &[C, Cxx], assembly::scene),
    ("overrides", 3, &[C, Cxx], overrides::scene),
    ("features", 2, &[C, Cxx], features::scene),
    ("imports", 5, &[Windows], imports::scene),
    ("firmware", 1, &[Firmware], firmware::scene),
];

const SCENES: usize = 16;

/// The names of the families.
pub fn families() -> [&'static str; FAMILIES.len()] {
    FAMILIES.map(|family| family.0)
}

/// `zero` hides a value from the optimisers, and `kept` lets a pointer out. Only optimised code makes
/// sibling calls and has small frames, so what a scene shows must not depend on `DEEP`.
const COMMON: &str = "\
static volatile int zero;
static void *volatile kept;
#ifdef __OPTIMIZE__
#define DEEP (160000L + zero)
#else
#define DEEP 1200L
#endif
#define NOINLINE __attribute__((noinline))
";

const LINUX: &str = r#"#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define show(value) printf("%ld\n", (long)(value))
"#;

const WINDOWS: &str = "\
typedef unsigned long long size_t;
void show(long long), RaiseException(int, int, int, void *), free(void *);
void *malloc(size_t), *calloc(size_t, size_t), *memset(void *, int, size_t);
";

/// All that decides a program.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The number of the program.
    pub seed: u64,
    /// The only families to draw on, if any are named.
    pub families: Vec<String>,
    /// The numbers of the scenes to write.
    pub scenes: Range<usize>,
    /// The choices that get their plainest answer.
    pub plain: BTreeSet<String>,
}

/// One independent part of a program.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The argument that runs it.
    pub number: usize,
    /// The name of its family.
    pub family: &'static str,
    /// Its choices, other than those with the plainest answer.
    pub description: String,
}

/// The sources of a program, and how to build it.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Its language and platform.
    pub dialect: Dialect,
    /// The file that Attrium gets as IR.
    pub main: String,
    /// A file that Attrium gets as an object, or nothing.
    pub native: String,
    /// A file of the toolchain's, which Attrium never sees, or nothing.
    pub startup: String,
    /// How far the IR is optimised before Attrium gets it.
    pub level: &'static str,
    /// For the compiler and the linker.
    pub flags: BTreeSet<&'static str>,
    /// In order.
    pub scenes: Vec<Scene>,
    /// The choices that could be made plainer.
    pub choices: Vec<String>,
}

impl Recipe {
    /// The whole program with this number.
    pub fn new(seed: u64, families: Vec<String>) -> Self {
        Self { seed, families, scenes: 0..SCENES, plain: BTreeSet::new() }
    }

    /// Writes the program.
    pub fn program(&self) -> Program {
        let mut writer = Writer::new(self);
        let wanted =
            |family: &&Family| self.families.is_empty() || self.families.iter().any(|f| f == family.0);
        let fitting =
            |dialect| FAMILIES.iter().filter(wanted).filter(move |family| family.2.contains(&dialect));
        let mut dialects = [[C, Cxx].repeat(6), vec![Windows, Windows, Firmware]].concat();
        dialects.retain(|&dialect| fitting(dialect).next().is_some());
        let dialect = dialects[writer.roll("dialect", dialects.len())];
        writer.program.dialect = dialect;
        let unoptimised = "-O2 -Xclang -disable-llvm-passes";
        writer.program.level =
            writer.pick("level", &["-O2", "-O2", unoptimised, unoptimised, "-O1", "-Os", "-Oz"]);
        let flags = [
            "-g",
            "-fPIC",
            "-fexceptions",
            "-fno-builtin",
            "-fno-strict-aliasing",
            "-fno-delete-null-pointer-checks",
            "-fstack-protector-strong",
            "-fvisibility=hidden",
        ];
        for flag in flags.into_iter().filter(|_| matches!(dialect, C | Cxx)) {
            if writer.pick(flag, &[false, false, false, false, false, false, false, true]) {
                writer.program.flags.insert(flag);
            }
        }
        if dialect == Firmware {
            let target = writer.pick("target", &firmware::TARGETS);
            writer.program.flags.insert(target);
        }
        let weighted: Vec<&Family> = fitting(dialect).flat_map(|family| vec![family; family.1]).collect();
        for number in self.scenes.clone() {
            let (name, _, _, write) = weighted[writer.roll(&format!("family {number}"), weighted.len())];
            writer.scene(number, name, *write);
        }
        writer.program.completed()
    }
}

impl Program {
    /// Puts the headers and `main` around the scenes.
    fn completed(mut self) -> Self {
        let (headers, entry) = match self.dialect {
            Windows => (WINDOWS, "int main(int scene) {\n  switch (scene) {\n"),
            Firmware => ("", "int main(int scene) {\n  switch (scene) {\n"),
            C | Cxx => (LINUX, "int main(int count, char **words) {\n  switch (atoi(words[1])) {\n"),
        };
        for file in [&mut self.main, &mut self.native].into_iter().filter(|file| !file.is_empty()) {
            *file = match self.dialect {
                // So that assembly, `dlsym` and the other files can name what is defined here.
                Cxx => format!("{headers}{COMMON}extern \"C\" {{\n{file}}}\n"),
                C | Windows | Firmware => format!("{headers}{COMMON}{file}"),
            };
        }
        self.main += entry;
        for Scene { number, .. } in &self.scenes {
            self.main += &format!("  case {number}: s{number}_run(); break;\n");
        }
        self.main += "  }\n  return 0;\n}\n";
        self
    }
}
