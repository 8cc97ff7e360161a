//! Compiles a generated program with clang, with and without Attrium, and runs it.

use std::path::{self, Path};
use std::process::{Command, ExitStatus, Output};
use std::{fmt, fs, io};

use tempfile::TempDir;

use crate::programs::{Dialect, Program};

/// What a Windows program may import from `windows.c`.
const EXPORTS: &str = "LIBRARY host\nEXPORTS\nshow\nscale\nnegate\nmalloc\ncalloc\nfree\nmemset\nRaiseException\n__C_specific_handler\n";

/// The name and the text of each file of a program.
pub fn sources(program: &Program) -> impl Iterator<Item = (&'static str, &str)> {
    let [main, native] = match program.dialect {
        Dialect::Cxx => ["main.cpp", "native.cpp"],
        Dialect::C | Dialect::Windows | Dialect::Firmware => ["main.c", "native.c"],
    };
    let files = [(main, &program.main), (native, &program.native), ("startup.c", &program.startup)];
    files.into_iter().map(|(name, text)| (name, text.as_str())).filter(|file| !file.1.is_empty())
}

/// The flags for each step of a program's build.
pub fn flags(program: &Program) -> Vec<&'static str> {
    let own = match program.dialect {
        Dialect::C => "-pthread",
        // Its wrappers of the C headers take longer to compile than the program.
        Dialect::Cxx => "-nostdinc++",
        Dialect::Windows => "--target=x86_64-pc-windows-msvc",
        Dialect::Firmware => "-ffreestanding",
    };
    [own].into_iter().chain(program.flags.iter().copied()).collect()
}

/// What a scene did.
#[derive(PartialEq, Eq)]
pub struct Outcome {
    pub printed: String,
    pub status: ExitStatus,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "prints [{}]", self.printed.split_whitespace().collect::<Vec<_>>().join(" "))?;
        if self.status.success() { Ok(()) } else { write!(f, " and ends with {}", self.status) }
    }
}

/// A tool's complaint, if it ran and failed.
type Built<T = ()> = Result<T, String>;

/// A directory with a program's sources and its native objects.
pub struct Build<'p> {
    program: &'p Program,
    directory: TempDir,
    main: &'static str,
    /// What is linked with the main file.
    objects: Vec<String>,
}

/// The executable that a build has made last.
pub struct Executable<'b>(&'b Build<'b>);

impl<'p> Build<'p> {
    pub fn new(program: &'p Program) -> io::Result<Self> {
        let mut build = Self { program, directory: tempfile::tempdir()?, main: "", objects: Vec::new() };
        for (name, text) in sources(program) {
            fs::write(build.directory.path().join(name), text)?;
            match name.split('.').next().unwrap_or_default() {
                "main" => build.main = name,
                stem => {
                    build.objects.push(format!("{stem}.o"));
                    build.clang(&format!("-O1 -c {name}"))?.map_err(io::Error::other)?;
                }
            }
        }
        if program.dialect == Dialect::Windows {
            fs::write(build.directory.path().join("host.def"), EXPORTS)?;
            fs::write(build.directory.path().join("windows.c"), include_str!("windows.c"))?;
            build
                .tool("lld-link-22", "/def:host.def /machine:x64 /out:host.lib")?
                .map_err(io::Error::other)?;
            build.tool("clang-22", "-fuse-ld=lld windows.c -o windows")?.map_err(io::Error::other)?;
        }
        Ok(build)
    }

    fn output(&self, tool: impl AsRef<Path>, arguments: &str) -> io::Result<Output> {
        let mut command = Command::new(tool.as_ref());
        command.args(arguments.split_whitespace()).current_dir(self.directory.path());
        command.output().map_err(|error| io::Error::other(format!("{}: {error}", tool.as_ref().display())))
    }

    fn tool(&self, tool: impl AsRef<Path>, arguments: &str) -> io::Result<Built> {
        let output = self.output(tool, arguments)?;
        let complaint = String::from_utf8_lossy(&output.stderr).lines().take(3).collect::<Vec<_>>().join(" ");
        Ok(if output.status.success() { Ok(()) } else { Err(format!("{}: {complaint}", output.status)) })
    }

    fn clang(&self, arguments: &str) -> io::Result<Built> {
        self.tool(
            "clang-22",
            &format!("-w -fno-crash-diagnostics {} {arguments}", flags(self.program).join(" ")),
        )
    }

    fn link(&self, input: &str, level: &str) -> io::Result<Built<Executable<'_>>> {
        let libraries = match self.program.dialect {
            Dialect::C => "-lm",
            Dialect::Cxx => "-lm -lstdc++",
            Dialect::Windows => "-nostdlib -Wl,host.lib,/entry:main,/subsystem:console,/fixed",
            Dialect::Firmware => "-nostdlib -Wl,--entry=main,--defsym=__aeabi_unwind_cpp_pr0=0",
        };
        let objects = self.objects.join(" ");
        let linked =
            self.clang(&format!("{level} -fuse-ld=lld {input} {objects} {libraries} -o program.exe"))?;
        Ok(linked.map(|()| Executable(self)))
    }

    /// The program as its source says.
    pub fn unoptimised(&self) -> io::Result<Executable<'_>> {
        self.link(self.main, "-O0")?.map_err(io::Error::other)
    }

    /// Compiles the main file to IR, and gives what LLVM alone makes of that. It too may fail on a valid program.
    pub fn plain(&self) -> io::Result<Option<Executable<'_>>> {
        match self.clang(&format!("{} -emit-llvm -c {}", self.program.level, self.main))? {
            Ok(()) => Ok(self.link("main.bc", "-O2")?.ok()),
            Err(_) => Ok(None),
        }
    }

    /// What LLVM makes of the output of one of Attrium's commands. It needs the IR from [`Self::plain`].
    pub fn after(&self, attrium: &Path, command: &str) -> io::Result<Built<Executable<'_>>> {
        let native = if self.program.native.is_empty() { "" } else { "native.o" };
        let arguments = format!("{command} --jobs 1 --check-fixpoint main.bc {native} -o changed.bc");
        match self.tool(path::absolute(attrium)?, &arguments)? {
            Ok(()) => self.link("changed.bc", "-O2"),
            Err(complaint) => Ok(Err(complaint)),
        }
    }
}

impl Executable<'_> {
    /// Runs each scene in a process of its own, with so many bytes of stack.
    pub fn run(&self, stack: u32) -> io::Result<Vec<Outcome>> {
        let Self(build) = self;
        if build.program.dialect == Dialect::Firmware {
            return self.handlers();
        }
        let loader = if build.program.dialect == Dialect::Windows { "./windows" } else { "" };
        let run = |number| {
            let arguments = format!("--stack={stack} --cpu=5 --core=0 {loader} ./program.exe {number}");
            let output = build.output("prlimit", &arguments)?;
            Ok(Outcome { printed: String::from_utf8_lossy(&output.stdout).into(), status: output.status })
        };
        build.program.scenes.iter().map(|scene| run(scene.number)).collect()
    }

    /// For each scene of a firmware: whether its handler is the program's own (`T`) or the weak default (`W`).
    fn handlers(&self) -> io::Result<Vec<Outcome>> {
        let Self(build) = self;
        let output = build.output("llvm-nm-22", "--extern-only --portability program.exe")?;
        let symbols = String::from_utf8_lossy(&output.stdout);
        let outcome = |number| {
            let own = symbols.lines().filter(|line| line.starts_with(&format!("s{number}_")));
            Outcome {
                printed: own.filter_map(|line| line.split(' ').nth(1)).collect(),
                status: output.status,
            }
        };
        Ok(build.program.scenes.iter().map(|scene| outcome(scene.number)).collect())
    }
}
