//! Prints a kernel as vISA assembly: declarations, inputs, and the code of each function.

mod instructions;
mod jumps;
mod variables;

use std::fmt::Write;

use crate::Kernel;
use crate::error::Result;
use crate::mir::{Class, Exit, Fixed, LANES, Shape, Ty};
use crate::out_of_ssa::{Allocated, Step};
use variables::Variables;

pub const VERSION: &str = ".version 4.1\n";

/// Keeps denormals of all three floating-point types.
const KEEP_DENORMALS: &str = "or (M1_NM, 1) %cr0(0,0)<1> %cr0(0,0)<0;1,0> 0x4c0:ud";

struct Emitter<'a> {
    code: &'a Allocated,
    /// The index of the function.
    index: usize,
    variables: Variables,
    /// The text of each routine.
    routines: Vec<String>,
    /// The routines that have been begun and not ended, the current one last.
    open: Vec<usize>,
}

/// Appends a line of code.
macro_rules! put {
    ($emitter:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $emitter.append(&format!("    {text}\n"));
    }};
}
use put;

impl Emitter<'_> {
    fn append(&mut self, text: &str) {
        self.routines[self.open[self.open.len() - 1]].push_str(text);
    }

    fn begin_routine(&mut self, name: &str) {
        self.open.push(self.routines.len());
        self.routines.push(format!(".function \"{name}\"\n{name}:\n"));
    }

    fn end_routine(&mut self) {
        let lanes = if self.open == [0] { 1 } else { LANES };
        put!(self, "ret (M1, {lanes})");
        self.open.pop();
    }

    fn goto(&mut self, guard: &str, lanes: u32, block: usize) {
        put!(self, "{guard}goto (M1, {lanes}) L{}_{block}", self.index);
    }

    fn function(&mut self) {
        let code = self.code;
        let jumps = jumps::Jumps::new(code);
        for (position, &block) in jumps.kept.iter().enumerate() {
            if jumps.is_target[block] {
                self.append(&format!("L{}_{block}:\n", self.index));
            }
            if jumps.is_far_arm[block] {
                // What ignores the mask cannot be predicated.
                let scratch = self.variables.scratch(Shape::scalar(Class::Uniform, Ty::D));
                let to = self.variables.destination(scratch, Ty::D, 0, 1);
                put!(self, "mov (M1_NM, 1) {to} 0x0:d");
            }
            for &step in &code.steps[block] {
                match step {
                    Step::Move(copy) => self.copy(copy.to, copy.from),
                    Step::Inst(index) => self.instruction(&code.function.blocks[block].insts[index]),
                }
            }
            let (taken, otherwise) = jumps.exits[position];
            if let (Some((is_inverted, target)), Exit::Branch(flag, _)) =
                (taken, code.function.blocks[block].exit)
            {
                let guard = self.guard(if is_inverted { flag.negated() } else { flag });
                self.goto(&guard, if flag.is_uniform() { 1 } else { LANES }, target);
            }
            otherwise.into_iter().for_each(|target| self.goto("", 1, target));
        }
        self.end_routine();
    }
}

/// The text of a kernel, whose code is the first function, and its description with the inputs filled in.
pub fn emit(functions: &[Allocated], mut kernel: Kernel) -> Result<(String, Kernel)> {
    let mut emitter = Emitter {
        code: &functions[0],
        index: 0,
        variables: Variables::default(),
        routines: Vec::new(),
        open: Vec::new(),
    };
    for (index, code) in functions.iter().enumerate() {
        (emitter.index, emitter.code) = (index, code);
        emitter.begin_routine(&format!("routine_{index}"));
        emitter.function();
    }

    let mut prologue = String::new();
    if emitter.variables.has_floats() {
        _ = writeln!(prologue, "    {KEEP_DENORMALS}");
    }
    if emitter.variables.has(Fixed::Lane) {
        prologue +=
            "    mov (M1_NM, 8) LANE(0,0)<1> 0x76543210:uv\n    mov (M1_NM, 8) LANE(0,8)<1> 0xfedcba98:uv\n";
    }
    emitter.routines[0] = emitter.routines[0].replacen(":\n", &format!(":\n{prologue}"), 1);

    let mut text = format!(".kernel \"{}\"\n", kernel.name);
    if kernel.private_bytes > 0 {
        _ = writeln!(text, "// private-bytes: {}", kernel.private_bytes);
    }
    for row in kernel.globals.chunks(32) {
        _ = writeln!(
            text,
            "// globals: {}",
            row.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        );
    }
    kernel.inputs = emitter.variables.declare(&mut text)?;
    _ = writeln!(text, ".kernel_attr Target=\"3d\"\n.kernel_attr SimdSize={LANES}");
    if kernel.local_bytes > 0 {
        _ = writeln!(text, ".kernel_attr SLMSize={}", kernel.local_bytes.div_ceil(1024));
    }
    text.extend(emitter.routines);
    Ok((text, kernel))
}
