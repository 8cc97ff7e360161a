//! Executes vISA text for Xe-HPC at SIMD16 and SIMD32. docs/internals/simulator.md says what that shows.
//!
//! It is written from the vISA specification and shares nothing with the code generator but the
//! names of a kernel's inputs. Whatever the specification leaves undefined is an error. Each bit
//! knows whether it was ever set: one that was not may be copied and computed with, which spreads
//! it, but may not decide a branch or be part of an address or payload.

mod alu;
mod channels;
mod control;
mod instruction;
mod message;
mod operand;
mod operation;
mod printf;
mod program;
mod registers;
mod storage;

use std::fmt;

use crate::launch::{Argument, Buffers, Launch};
use control::{Status, Thread};
use program::Program;
use storage::{Bytes, Memory};

/// The instructions that [`simulate`] allows all the threads of a launch.
const FUEL: u64 = 5_000_000;

/// Why a kernel cannot be read or run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line at fault, from 1, and its text.
    pub line: (usize, String),
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}: {}", self.line.0, self.message, self.line.1)
    }
}

impl std::error::Error for Error {}

impl Error {
    fn at(text: &str, line: usize, message: String) -> Self {
        Self { line: (line + 1, text.lines().nth(line).unwrap_or_default().trim().into()), message }
    }
}

type Flow<T = ()> = Result<T, String>;

fn require(condition: bool, otherwise: &str) -> Flow {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

/// What one launch leaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Its buffers.
    pub buffers: Buffers,
    /// What it gave to `printf`.
    pub printed: String,
}

/// The names of the kernels in `text`.
pub fn kernels(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(program::kernel_name)
}

/// Runs a short kernel of `text`, and returns its buffers.
pub fn simulate(text: &str, launch: &Launch) -> Result<Buffers, Error> {
    Ok(Device::new(text, FUEL).run(launch)?.buffers)
}

/// A GPU that has loaded a program. The program's variables last from one launch to the next.
pub struct Device<'t> {
    text: &'t str,
    max_instructions: u64,
    globals: Option<Bytes>,
}

/// The places of the buffers that the driver adds, which come before those of the arguments.
const GLOBALS: usize = 0;
const PRIVATE: usize = 1;
const STRINGS: usize = 2;
const PRINTF: usize = 3;

impl<'t> Device<'t> {
    /// Loads `text`. A launch fails once its threads have run `max_instructions` between them.
    pub fn new(text: &'t str, max_instructions: u64) -> Self {
        Self { text, max_instructions, globals: None }
    }

    /// Runs one kernel to its end.
    pub fn run(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        let program = Program::parse(self.text, &launch.kernel)?;
        let line = self.text.lines().position(|line| program::kernel_name(line) == Some(&launch.kernel));
        program.admits(launch).map_err(|why| Error::at(self.text, line.unwrap_or(0), why))?;
        let globals =
            self.globals.take().unwrap_or_else(|| program.initial_globals(Memory::address(GLOBALS)));
        let mut driver = Driver::new(&program, launch, globals, self.max_instructions);
        let ended = launch.group_ids().try_for_each(|group| driver.run_group(group));
        let memory = &mut driver.memory.global;
        self.globals = Some(std::mem::take(&mut memory[GLOBALS]));
        ended?;
        let printed = printf::print(&memory[PRINTF], &program.strings, Memory::address(STRINGS));
        Ok(Outcome {
            buffers: Buffers(memory[PRINTF + 1..].iter().map(Bytes::contents).collect()),
            printed: printed.map_err(|why| Error::at(self.text, 0, why))?,
        })
    }
}

/// Lays memory out for one launch, and starts its threads.
struct Driver<'p> {
    program: &'p Program<'p>,
    launch: &'p Launch,
    memory: Memory,
    arguments: Vec<Vec<u8>>,
    fuel: u64,
}

impl<'p> Driver<'p> {
    fn new(program: &'p Program<'p>, launch: &'p Launch, globals: Bytes, fuel: u64) -> Self {
        let lanes = launch.local_ids().len().next_multiple_of(program.declared.lanes);
        let prints = program.inputs.iter().any(|input| input.name == "PRINTF");
        let global = vec![
            globals,
            Bytes::unset(lanes * program.private_bytes),
            Bytes::default(),
            if prints { printf::empty_buffer() } else { Bytes::default() },
        ];
        let (mut memory, mut local_end) = (Memory { global, ..Memory::default() }, program.local_bytes);
        let pass = |argument: &Argument| match argument {
            Argument::Buffer(bytes) => memory.add(Bytes::of(bytes)).to_le_bytes().into(),
            Argument::Value(bytes) => bytes.clone(),
            Argument::Local(size) => {
                let offset = local_end.next_multiple_of(128);
                local_end = offset + size;
                (offset as u32).to_le_bytes().into()
            }
        };
        let arguments = launch.arguments.iter().map(pass).collect();
        memory.local = Bytes::unset(local_end);
        Self { program, launch, memory, arguments, fuel }
    }

    /// What the variable called `name` holds when a thread starts.
    fn input(&self, name: &str, group: [u32; 3], thread: usize, lanes: &[[u32; 3]]) -> Option<Vec<u8>> {
        let dwords = |values: &[u32]| values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let ids = |axis: usize| lanes.iter().flat_map(|id| (id[axis] as u16).to_le_bytes()).collect();
        let (local, groups) = (self.launch.local, self.launch.groups);
        Some(match name {
            "LID_X" => ids(0),
            "LID_Y" => ids(1),
            "LID_Z" => ids(2),
            "GLOBAL_OFFSET" => dwords(&self.launch.offset),
            "LOCAL_SIZE" | "ENQUEUED_LOCAL_SIZE" => dwords(&local),
            "GLOBAL_SIZE" => dwords(&[0, 1, 2].map(|axis| local[axis] * groups[axis])),
            "GROUP_COUNT" => dwords(&groups),
            "WORK_DIM" => dwords(&[self.launch.dimensions()]),
            "PRIVATE" => Memory::address(PRIVATE).to_le_bytes().into(),
            "GLOBALS" => Memory::address(GLOBALS).to_le_bytes().into(),
            "STRINGS" => Memory::address(STRINGS).to_le_bytes().into(),
            "PRINTF" => Memory::address(PRINTF).to_le_bytes().into(),
            "%group_id_x" => dwords(&group[..1]),
            "%group_id_y" => dwords(&group[1..2]),
            "%group_id_z" => dwords(&group[2..]),
            "%hw_id" => dwords(&[thread as u32]),
            "%cr0" => dwords(&[0]),
            // The ones stand for fields that a kernel has to mask off or leave alone.
            "%r0" => dwords(&[!0, group[0], !0xff | thread as u32, !0, !0, !0, group[1], group[2]]),
            _ => self.arguments.get(name.strip_prefix("ARG")?.parse::<usize>().ok()?)?.clone(),
        })
    }

    fn run_group(&mut self, group: [u32; 3]) -> Result<(), Error> {
        let program = self.program;
        self.memory.local.forget();
        self.memory.global[PRIVATE].forget();
        let mut threads = Vec::new();
        for (index, lanes) in self.launch.local_ids().chunks(program.declared.lanes).enumerate() {
            let mut thread = Thread::new(program, lanes.len());
            for input in &program.inputs {
                let bytes = self.input(input.name, group, index, lanes);
                let bytes = bytes.ok_or_else(|| {
                    Error::at(program.text, input.line, "the launch gives no such input".into())
                })?;
                thread.registers.file.copy(
                    input.span.start,
                    &Bytes::of(&bytes),
                    0,
                    bytes.len().min(input.span.len),
                );
            }
            threads.push(thread);
        }
        loop {
            let mut statuses = Vec::new();
            for thread in &mut threads {
                statuses.push(thread.run(&mut self.memory, &mut self.fuel).map_err(|why| thread.error(why))?);
            }
            let Some(waiting) = statuses.iter().position(|&status| status == Status::AtBarrier) else {
                return Ok(());
            };
            if statuses.contains(&Status::Ended) {
                return Err(threads[waiting].error("a thread ends while another waits at a barrier".into()));
            }
        }
    }
}
