//! `attrium simulate`: runs a kernel's vISA on the CPU, and prints its buffers.

mod argument;

use std::fs;
use std::path::PathBuf;

use attrium_frontend::{Error, printable_lines};
use attrium_simulator::launch::{Argument, Launch};
use attrium_simulator::visa::{self, Device};

use crate::cli::output::print;
use crate::cli::{Failure, Session};
use argument::Given;

/// The most work-items in a group of Xe-HPC.
const MAX_GROUP: u64 = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// The vISA that `attrium codegen` wrote
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The kernel to run [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The next argument: a value as in i32:7, a buffer as in f32[]:1,2.5 or f32[64] or u8[]:@FILE, or local:BYTES
    #[arg(long = "arg", value_name = "ARGUMENT", value_parser = Given::parse)]
    arguments: Vec<Given>,
    /// The work-items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',', default_value = "1", value_parser = clap::value_parser!(u32).range(1..))]
    global_size: Vec<u32>,
    /// The work-items of a group in each dimension [default: the largest group of up to 64 that fits]
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    local_size: Vec<u32>,
    /// The global id of the first work-item
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',')]
    global_offset: Vec<u32>,
    /// Stop with an error after this many instructions
    #[arg(long, value_name = "COUNT", default_value_t = 1_000_000_000)]
    max_instructions: u64,
}

impl Args {
    fn kernel(&self, text: &str) -> Result<String, Failure> {
        let names: Vec<&str> = visa::kernels(text).collect();
        match (&self.kernel, &names[..]) {
            (_, []) => {
                let message = "this holds no kernel in vISA: compile one with `attrium codegen`";
                Err(Error::new(self.input.display().to_string(), message).into())
            }
            (None, &[only]) => Ok(only.into()),
            (Some(name), _) if names.contains(&&**name) => Ok(name.clone()),
            _ => Err(Failure::Usage(format!("--kernel must be one of: {}", names.join(", ")))),
        }
    }

    fn launch(&self, kernel: &str) -> Result<Launch, Failure> {
        let usage = |message: &str| Err(Failure::Usage(message.into()));
        let dimensions = self.global_size.len();
        if dimensions > 3 || self.local_size.len().max(self.global_offset.len()) > dimensions {
            return usage("--global-size takes up to three numbers, and the other sizes no more than it");
        }
        let padded = |given: &[u32], rest| [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(rest));
        let (global, offset) = (padded(&self.global_size, 1), padded(&self.global_offset, 0));
        let mut local = padded(&self.local_size, 1);
        if self.local_size.is_empty() {
            local[0] = (1..=64).rfind(|size| global[0] % size == 0).unwrap_or(1);
        }
        let product =
            |sizes: [u32; 3]| sizes.into_iter().fold(1u64, |all, size| all.saturating_mul(size.into()));
        if product(local) > MAX_GROUP || (0..3).any(|axis| global[axis] % local[axis] != 0) {
            return usage("--local-size must divide --global-size, and give a group at most 1024 work-items");
        }
        if product(global) > u32::MAX.into()
            || (0..3).any(|axis| global[axis].checked_add(offset[axis]).is_none())
        {
            return usage("the work-items and their ids must fit in 32 bits");
        }
        let arguments = self.arguments.iter().map(|given| given.argument.clone()).collect();
        let launch =
            Launch::new(kernel, arguments).with_grid([0, 1, 2].map(|axis| global[axis] / local[axis]), local);
        Ok(Launch { offset, least_dimensions: dimensions as u32, ..launch })
    }

    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let name = self.input.display().to_string();
        let bytes =
            fs::read(&self.input).map_err(|error| Failure::Usage(format!("cannot read {name}: {error}")))?;
        let text = String::from_utf8_lossy(&bytes);
        let launch = self.launch(&self.kernel(&text)?)?;
        let outcome = session.phase("simulate", || Device::new(&text, self.max_instructions).run(&launch));
        let outcome = outcome.map_err(|error| {
            let offset = text.split_inclusive('\n').take(error.line.0 - 1).map(str::len).sum();
            Error::at(&name, text.as_bytes(), offset, error.message)
        })?;
        let buffers = self
            .arguments
            .iter()
            .enumerate()
            .filter(|(_, given)| matches!(given.argument, Argument::Buffer(_)));
        print(|out| {
            for line in outcome.printed.lines() {
                writeln!(out, "{}", printable_lines(line))?;
            }
            buffers.zip(&outcome.buffers.0).try_for_each(|((position, given), contents)| {
                writeln!(out, "ARG{position}: {}", given.spell(contents))
            })
        })
    }
}
