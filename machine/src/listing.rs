//! Has LLVM's or GNU's `objdump` spell the instructions of a file.

use std::io::Write;
use std::process::{Command, Stdio};

use object::Architecture;

/// The instructions of a file.
#[derive(Default)]
pub(crate) struct Listing {
    /// Each section's name, with its instructions after their addresses.
    pub sections: Vec<(String, Vec<(u64, String)>)>,
    /// The stubs that lead to shared libraries, each with the symbol that it is for.
    pub stubs: Vec<(u64, String)>,
}

fn disassemblers(architecture: Architecture) -> Vec<String> {
    if let Ok(chosen) = std::env::var("OBJDUMP") {
        return vec![chosen];
    }
    let prefixes: &[&str] = match architecture {
        Architecture::X86_64 => &["x86_64-linux-gnu-"],
        Architecture::Aarch64 => &["aarch64-linux-gnu-", "aarch64-none-elf-"],
        Architecture::Arm => &["arm-none-eabi-", "arm-linux-gnueabihf-", "arm-zephyr-eabi-"],
        _ => &["riscv64-unknown-elf-", "riscv32-unknown-elf-", "riscv-none-elf-", "riscv64-linux-gnu-"],
    };
    let of_gnu = prefixes.iter().map(|prefix| format!("{prefix}objdump"));
    let of_llvm = (14..=23).rev().map(|release| format!("llvm-objdump-{release}"));
    of_gnu.chain(of_llvm).chain(["llvm-objdump".into(), "objdump".into()]).collect()
}

impl Listing {
    pub fn of(bytes: &[u8], architecture: Architecture) -> Result<Self, String> {
        let file = tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(bytes).map(|()| file));
        let file = file.map_err(|error| format!("cannot write a temporary file: {error}"))?;
        let run = |program: &String| {
            let mut command = Command::new(program);
            command
                .args(["-d", "-z", "--no-show-raw-insn"])
                .arg(file.path())
                .env("LC_ALL", "C")
                .stdin(Stdio::null());
            command.output().ok().filter(|output| output.status.success())
        };
        let output = disassemblers(architecture).iter().find_map(run).ok_or_else(|| {
            format!("no objdump on PATH reads code for {architecture:?}; install binutils or LLVM, or name one in OBJDUMP")
        })?;
        Ok(Self::parse(&String::from_utf8_lossy(&output.stdout)))
    }

    fn parse(text: &str) -> Self {
        let mut listing = Self::default();
        let address = |text: &str| u64::from_str_radix(text.trim_start(), 16).ok();
        for line in text.lines() {
            if let Some(name) = line.strip_prefix("Disassembly of section ") {
                listing.sections.push((name.trim_end_matches(':').into(), Vec::new()));
            } else if let Some((at, name)) =
                line.strip_suffix("@plt>:").and_then(|label| label.split_once(" <"))
            {
                listing.stubs.extend(address(at).map(|at| (at, name.into())));
            } else if let (Some((at, rest)), Some(section)) =
                (line.split_once(':'), listing.sections.last_mut())
            {
                // LLVM's shows the bytes of data before a tab.
                let text = rest.split_once('\t').map_or(rest, |split| split.1).trim();
                section.1.extend(address(at).map(|at| (at, text.into())));
            }
        }
        listing
    }
}
