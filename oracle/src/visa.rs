//! Executes vISA text for Xe-HPC at SIMD16. docs/internals/simulator.md says what that shows.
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
mod program;
mod registers;
mod storage;

use std::fmt;

use crate::launch::{Argument, Buffers, LANES, Launch};
use control::{Status, Thread};
use program::Program;
use storage::{Bytes, Memory};

/// Instructions for all the threads of a launch.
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

/// Runs the kernel in `text`, and returns its buffers.
pub fn simulate(text: &str, launch: &Launch) -> Result<Buffers, Error> {
    let program = Program::parse(text)?;
    let mut device = Device::new(&program, launch);
    launch.group_ids().try_for_each(|group| device.run_group(group))?;
    let buffers = &device.memory.global[..device.buffer_count];
    Ok(Buffers(buffers.iter().map(Bytes::contents).collect()))
}

/// The part of the driver: it lays memory out, and starts threads.
struct Device<'p> {
    program: &'p Program<'p>,
    launch: &'p Launch,
    memory: Memory,
    arguments: Vec<Vec<u8>>,
    buffer_count: usize,
    /// The addresses of the module's variables and of private memory.
    globals: u64,
    private: u64,
    fuel: u64,
}

impl<'p> Device<'p> {
    fn new(program: &'p Program<'p>, launch: &'p Launch) -> Self {
        let (mut memory, mut local_end) = (Memory::default(), program.local_bytes);
        let pass = |argument: &Argument| match argument {
            Argument::Buffer(bytes) => memory.add(Bytes::of(bytes)).to_le_bytes().into(),
            Argument::Value(bytes) => bytes.clone(),
            Argument::Local(size) => {
                let offset = local_end.next_multiple_of(64);
                local_end = offset + size;
                (offset as u32).to_le_bytes().into()
            }
        };
        let arguments = launch.arguments.iter().map(pass).collect();
        let (buffer_count, lanes) = (memory.global.len(), launch.local_ids().len().next_multiple_of(LANES));
        let globals = memory.add(Bytes::of(&program.globals));
        let private = memory.add(Bytes::unset(lanes * program.private_bytes));
        memory.local = Bytes::unset(local_end);
        Self { program, launch, memory, arguments, buffer_count, globals, private, fuel: FUEL }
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
            "GLOBAL_OFFSET" => dwords(&[0; 3]),
            "LOCAL_SIZE" | "ENQUEUED_LOCAL_SIZE" => dwords(&local),
            "GLOBAL_SIZE" => dwords(&[0, 1, 2].map(|axis| local[axis] * groups[axis])),
            "GROUP_COUNT" => dwords(&groups),
            "WORK_DIM" => dwords(&[self.launch.dimensions()]),
            "PRIVATE" => self.private.to_le_bytes().into(),
            "GLOBALS" => self.globals.to_le_bytes().into(),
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
        self.memory.global[self.buffer_count + 1].forget();
        let mut threads = Vec::new();
        for (index, lanes) in self.launch.local_ids().chunks(LANES).enumerate() {
            let mut thread = Thread::new(program, lanes.len());
            for input in &program.inputs {
                let bytes = self.input(input.name, group, index, lanes);
                let bytes =
                    bytes.ok_or_else(|| Error::at(program.text, input.line, "no such input".into()))?;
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
