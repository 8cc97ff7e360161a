//! A hardware thread: its execution mask, branches and subroutines.
//!
//! Lanes that a `goto` parts from the rest wait at a later instruction, and join when execution gets
//! there. When no lane is left, it goes on at the first place where some wait.

use super::instruction::{Action, Instruction};
use super::program::Program;
use super::registers::{Registers, each};
use super::storage::Memory;
use super::{Error, Flow, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    AtBarrier,
    Ended,
}

/// A call under way.
struct Frame {
    /// The subroutine, the instruction after the call, and the lanes that go on there.
    callee: usize,
    resume: usize,
    lanes: u64,
    /// The caller's lanes that wait.
    waiting: Vec<(usize, u64)>,
}

pub struct Thread<'p> {
    program: &'p Program<'p>,
    pub registers: Registers,
    /// The instruction that ran last, and the next.
    current: usize,
    next: usize,
    dispatched: u64,
    active: u64,
    /// Lanes that are off, each set with the instruction that turns it on.
    waiting: Vec<(usize, u64)>,
    calls: Vec<Frame>,
}

impl<'p> Thread<'p> {
    pub fn new(program: &'p Program<'p>, lanes: usize) -> Self {
        let (registers, active) = (Registers::new(&program.declared), (1 << lanes) - 1);
        Self {
            program,
            registers,
            current: 0,
            next: 0,
            dispatched: active,
            active,
            waiting: Vec::new(),
            calls: Vec::new(),
        }
    }

    pub fn error(&self, message: String) -> Error {
        Error::at(self.program.text, self.program.instructions[self.current].line, message)
    }

    /// Runs to the end, or to just after the next barrier.
    pub fn run(&mut self, memory: &mut Memory, fuel: &mut u64) -> Flow<Status> {
        loop {
            if self.active == 0 {
                if let Some(first) = self.waiting.iter().map(|waiting| waiting.0).min() {
                    self.next = first;
                } else if let Some(frame) = self.calls.pop() {
                    (self.next, self.active, self.waiting) = (frame.resume, frame.lanes, frame.waiting);
                } else {
                    return Ok(Status::Ended);
                }
            }
            let next = self.next;
            self.active |=
                self.waiting.extract_if(.., |waiting| waiting.0 == next).fold(0, |all, w| all | w.1);
            let entered = self.calls.last().map_or(0, |frame| frame.callee);
            let strayed = next != entered && self.program.functions.contains(&next);
            let instruction = self.program.instructions.get(next).filter(|_| !strayed);
            let instruction = instruction.ok_or("execution runs off the end of a function")?;
            *fuel = fuel.checked_sub(1).ok_or("the kernel does not end")?;
            (self.current, self.next) = (next, next + 1);
            self.step(instruction, memory)?;
            if let Action::Barrier = instruction.action {
                return Ok(Status::AtBarrier);
            }
        }
    }

    /// The channels that the execution mask leaves on.
    fn unmasked(&self, instruction: &Instruction) -> u64 {
        let channels = instruction.channels;
        channels.all() & if channels.no_mask { !0 } else { self.active >> channels.offset }
    }

    /// Those of `among` that the predicate leaves on.
    fn predicated(&self, instruction: &Instruction, among: u64) -> Flow<u64> {
        self.registers
            .holds(instruction.guard, instruction.channels)
            .map(|bits| bits & among)
            .known("the predicate")
    }

    /// The lanes that take a branch. With one channel, all decide as one.
    fn taking(&self, instruction: &Instruction) -> Flow<u64> {
        match instruction.channels.count {
            1 => Ok(self.predicated(instruction, 1)? * self.active),
            count if count == self.program.declared.lanes => self.predicated(instruction, self.active),
            _ => Err("a branch is for neither one lane nor all".into()),
        }
    }

    /// Turns some lanes off until execution reaches `place`.
    fn park(&mut self, lanes: u64, place: usize) {
        self.active &= !lanes;
        if lanes != 0 {
            self.waiting.push((place, lanes));
        }
    }

    fn step(&mut self, instruction: &Instruction, memory: &mut Memory) -> Flow {
        let (channels, labels) = (instruction.channels, &self.program.labels);
        match &instruction.action {
            Action::Alu(alu) => {
                let holds = self.registers.holds(instruction.guard, channels);
                self.registers.execute(alu, channels, self.unmasked(instruction), holds)?;
            }
            Action::Message(message) => {
                let enabled = self.predicated(instruction, self.unmasked(instruction))?;
                self.registers.send(message, channels, enabled, memory)?;
            }
            &Action::Address { first, variable, bytes, offset } => {
                for channel in each(self.predicated(instruction, self.unmasked(instruction))?) {
                    let offset = self.registers.read(&offset, channels, channel)?.known("the offset").ok();
                    let address =
                        offset.map(|offset| (variable, bytes.wrapping_add(offset as i64) as i16 as i64));
                    self.registers.addresses[first + channel] = address;
                }
            }
            Action::Goto(label) => match (labels[label], self.taking(instruction)?) {
                (_, 0) => {}
                (target, taking) if target > self.current => self.park(taking, target),
                (target, taking) => {
                    self.park(self.active & !taking, self.next);
                    self.next = target;
                }
            },
            Action::Jump(label) if self.taking(instruction)? != 0 => {
                self.next = labels[label];
                require(
                    self.waiting.iter().all(|waiting| waiting.0 >= self.next),
                    "a jump passes waiting lanes",
                )?;
            }
            Action::Call(label) if self.taking(instruction)? != 0 => {
                let (callee, taking) = (labels[label], self.taking(instruction)?);
                require(self.calls.iter().all(|frame| frame.callee != callee), "a subroutine is recursive")?;
                let waiting = std::mem::take(&mut self.waiting);
                self.calls.push(Frame { callee, resume: self.next, lanes: self.active, waiting });
                (self.next, self.active) = (callee, taking);
            }
            Action::Return => {
                self.active &= !self.taking(instruction)?;
                let strands = channels.count == 1 && self.active == 0 && !self.waiting.is_empty();
                require(!strands, "a return leaves waiting lanes behind")?;
            }
            Action::Barrier => require(self.active == self.dispatched, "only some lanes reach a barrier")?,
            Action::Jump(_) | Action::Call(_) | Action::Fence => {}
        }
        Ok(())
    }
}
