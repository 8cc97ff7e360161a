//! Runs Intel's finalizer on one kernel, and finds in its code what a driver must know.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use crate::emit;
use crate::error::Error;
use crate::kernel::Kernel;

/// Exact divisions and roots come only where the mode is already theirs. A driver rounds the size of the inputs that all
/// threads share to 32 bytes.
const OPTIONS: [&str; 8] = [
    "k.visaasm",
    "-platform",
    "PVCXT",
    "-binary",
    "-output",
    "-hasRNEandDenorm",
    "-crossThreadDataAlignment",
    "32",
];

/// The hardware fetches instructions this far past the last.
const PREFETCH_BYTES: usize = 128;
/// Both parts of the prologue take the address of the inputs from `r0` with this mask.
const ADDRESS_MASK: u32 = 0xffff_ffc0;

pub struct Native {
    pub code: Vec<u8>,
    /// The scratch memory that each thread needs for the registers that it spills.
    pub spill_bytes: u64,
}

pub fn run(finalizer: &Path, kernel: &Kernel) -> Result<Native, Error> {
    let name = finalizer.display();
    // The finalizer runs in another directory.
    let program = if finalizer.components().count() > 1 {
        std::path::absolute(finalizer)
    } else {
        Ok(finalizer.into())
    };
    let finalize = || {
        let directory = tempfile::tempdir()?;
        fs::write(directory.path().join(OPTIONS[0]), emit::header(None) + &kernel.text)?;
        let output = Command::new(program?).args(OPTIONS).current_dir(&directory).output()?;
        io::Result::Ok((output, ["k.dat", "k.asm"].map(|file| fs::read(directory.path().join(file)).ok())))
    };
    let (output, files) = finalize().map_err(|error| {
        Error::new(format!(
            "cannot run Intel's finalizer, {name}: {error}; install it, or give its path with --finalizer"
        ))
    })?;
    let (true, [Some(mut code), Some(listing)]) = (output.status.success(), files) else {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return Err(Error::new(format!(
            "{name} fails on the kernel `{}` ({}): {:.2000}",
            kernel.name,
            output.status,
            said.trim()
        )));
    };
    code.resize((code.len() + PREFETCH_BYTES).next_multiple_of(64), 0);
    let listing = String::from_utf8_lossy(&listing);
    let spill_bytes =
        listing.lines().find_map(|line| line.strip_prefix("//.spill size")?.trim().parse().ok());
    Ok(Native { code, spill_bytes: spill_bytes.unwrap_or(0) })
}

impl Native {
    fn dword(&self, at: usize) -> u32 {
        self.code[at..].first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes))
    }

    /// Where each instruction of full size starts. A bit marks the others, which have 8 bytes and no room for a dword.
    fn instructions(&self) -> impl Iterator<Item = usize> {
        let is_compact = |at| self.dword(at) >> 29 & 1 == 1;
        let next = move |&at: &usize| {
            Some(at + if is_compact(at) { 8 } else { 16 }).filter(|next| next + 16 <= self.code.len())
        };
        std::iter::successors(Some(0), next).filter(move |&at| !is_compact(at))
    }

    /// Where the code has the constant that stands for half of an address.
    pub fn places_of(&self, mark: u32, kernel: &Kernel) -> Result<Vec<u64>, Error> {
        let fields = self.instructions().flat_map(|at| [at + 8, at + 12]);
        let places: Vec<_> = fields.filter(|&at| self.dword(at) == mark).map(|at| at as u64).collect();
        match kernel.text.matches(&format!("{mark:#x}")).count() {
            0 => Ok(Vec::new()),
            1 if !places.is_empty() => Ok(places),
            _ => Err(Error::new(format!(
                "cannot tell where the code of `{}` takes an address: a constant looks like it",
                kernel.name
            ))),
        }
    }

    /// Where a thread starts if the hardware has given it its local ids: after the part that fetches them.
    pub fn after_local_ids(&self) -> Option<usize> {
        self.instructions().filter(|&at| self.dword(at + 12) == ADDRESS_MASK).nth(1)
    }
}
