//! Prints a kernel as vISA assembly: declarations, inputs, and the code of each function.

mod across;
mod instructions;
mod jumps;
mod layout;
mod variables;

use std::fmt::Write;

use crate::error::Result;
use crate::globals::Globals;
use crate::kernel::Kernel;
use crate::mir::{Class, Exit, Fixed, Rounding, Shape, Ty};
use crate::out_of_ssa::{Allocated, Step};
use layout::Layout;
use variables::{Variable, Variables};

/// In a binary, the halves of these addresses are constants that the loader replaces. Until then they have these values.
pub const GLOBALS_MARKS: [u32; 2] = [0x6a7d_1c93, 0x5be3_92d7];
pub const STRINGS_MARKS: [u32; 2] = [0x71c9_5ea3, 0x4d37_b1e9];

const SCALAR: &str = "(M1_NM, 1)";

/// Keeps denormals of all three floating-point types.
const KEEP_DENORMALS: &str = "or (M1_NM, 1) %cr0(0,0)<1> %cr0(0,0)<0;1,0> 0x4c0:ud";

struct Emitter<'a> {
    code: &'a Allocated,
    /// The index of the function.
    index: usize,
    layout: Layout,
    variables: Variables,
    /// The text of each routine.
    routines: Vec<String>,
    /// The routines that have been begun and not ended, the current one last.
    open: Vec<usize>,
    /// What the control register says at this point. Between blocks and at calls, that is to nearest.
    rounding: Rounding,
    computes_floats: bool,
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
    fn lanes(&self) -> u32 {
        self.code.function.lanes
    }

    fn masked(&self) -> String {
        format!("(M1, {})", self.lanes())
    }

    fn unmasked(&self) -> String {
        format!("(M1_NM, {})", self.lanes())
    }

    fn execution(&self, class: Class) -> String {
        match class {
            Class::Uniform | Class::Payload => SCALAR.into(),
            Class::Varying | Class::Flag { is_uniform: false } => self.masked(),
            Class::Flag { is_uniform: true } => self.unmasked(),
        }
    }

    fn round(&mut self, rounding: Rounding) {
        let change = (std::mem::replace(&mut self.rounding, rounding) as u32 ^ rounding as u32) << 4;
        if change != 0 {
            put!(self, "xor (M1_NM, 1) %cr0(0,0)<1> %cr0(0,0)<0;1,0> {change:#x}:ud");
        }
    }

    fn append(&mut self, text: &str) {
        self.routines[self.open[self.open.len() - 1]].push_str(text);
    }

    fn begin_routine(&mut self, name: &str) {
        self.open.push(self.routines.len());
        self.routines.push(format!(".function \"{name}\"\n{name}:\n"));
    }

    fn end_routine(&mut self) {
        let lanes = if self.open == [0] { 1 } else { self.lanes() };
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
                // An instruction that ignores the execution mask keeps the finalizer from predicating this block.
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
            self.round(Rounding::Nearest);
            let (taken, otherwise) = jumps.exits[position];
            if let (Some((is_inverted, target)), Exit::Branch(flag, _)) =
                (taken, code.function.blocks[block].exit)
            {
                let guard = self.guard(if is_inverted { flag.negated() } else { flag });
                self.goto(&guard, if flag.is_uniform() { 1 } else { self.lanes() }, target);
            }
            otherwise.into_iter().for_each(|target| self.goto("", 1, target));
        }
        self.end_routine();
    }
}

fn comment_bytes(text: &mut String, label: &str, bytes: &[u8]) {
    for row in bytes.chunks(32) {
        _ = writeln!(
            text,
            "// {label}: {}",
            row.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        );
    }
}

/// What stands before the kernels.
pub fn header(globals: Option<&Globals>) -> String {
    let mut text = String::from(".version 4.1\n");
    if let Some(globals) = globals {
        comment_bytes(&mut text, "globals", &globals.bytes);
        globals.addresses.iter().for_each(|offset| _ = writeln!(text, "// address-in-globals: {offset}"));
    }
    text
}

impl Emitter<'_> {
    /// Sets what the kernel takes for granted.
    fn prologue(&mut self, is_for_binary: bool) -> String {
        let mut text = String::new();
        if self.computes_floats {
            _ = writeln!(text, "    {KEEP_DENORMALS}");
        }
        for first in (0..self.lanes()).step_by(8).filter(|_| self.variables.has(Fixed::Lane)) {
            let (to, counting) = (format!("LANE(0,{first})<1>"), ["0x76543210:uv", "0xfedcba98:uv"]);
            match counting.get(first as usize / 8) {
                Some(lanes) => _ = writeln!(text, "    mov (M1_NM, 8) {to} {lanes}"),
                None => _ = writeln!(text, "    add (M1_NM, 8) {to} LANE(0,{})<1;1,0> 0x10:uw", first - 16),
            }
        }
        for (fixed, marks) in [(Fixed::Globals, GLOBALS_MARKS), (Fixed::Strings, STRINGS_MARKS)] {
            let held = (Variable::Fixed(fixed), Shape::scalar(Class::Uniform, Ty::Q));
            if is_for_binary && self.variables.has(fixed) {
                for (offset, mark) in [0, 4].into_iter().zip(marks) {
                    let to = self.variables.destination(held, Ty::Ud, offset, 1);
                    _ = writeln!(text, "    mov (M1_NM, 1) {to} {mark:#x}:ud");
                }
            }
        }
        text
    }
}

/// Fills in the text and the inputs of a kernel, whose code is the first function.
pub fn emit(functions: &[Allocated], kernel: &mut Kernel, is_for_binary: bool) -> Result<()> {
    let mut emitter = Emitter {
        code: &functions[0],
        index: 0,
        layout: Layout::default(),
        variables: Variables::new(kernel.lanes),
        routines: Vec::new(),
        open: Vec::new(),
        rounding: Rounding::Nearest,
        computes_floats: false,
    };
    for (index, code) in functions.iter().enumerate() {
        (emitter.index, emitter.code, emitter.layout) = (index, code, Layout::new(code));
        emitter.begin_routine(&format!("routine_{index}"));
        emitter.function();
    }
    let prologue = emitter.prologue(is_for_binary);
    emitter.routines[0] = emitter.routines[0].replacen(":\n", &format!(":\n{prologue}"), 1);

    let mut text = format!(".kernel \"{}\"\n// arguments:", kernel.name);
    kernel.arguments.iter().for_each(|argument| _ = write!(text, " {argument}"));
    text += "\n";
    if let Some([x, y, z]) = kernel.group_size {
        _ = writeln!(text, "// local-size: {x},{y},{z}");
    }
    if kernel.private_bytes > 0 {
        _ = writeln!(text, "// private-bytes: {}", kernel.private_bytes);
    }
    comment_bytes(&mut text, "strings", &kernel.strings);
    if is_for_binary {
        emitter.variables.name_all_arguments(&functions[0].function);
    }
    kernel.uses_globals = emitter.variables.has(Fixed::Globals);
    kernel.inputs = emitter.variables.declare(&mut text, is_for_binary)?;
    _ = writeln!(text, ".kernel_attr Target=\"3d\"\n.kernel_attr SimdSize={}", kernel.lanes);
    if kernel.local_bytes > 0 {
        _ = writeln!(text, ".kernel_attr SLMSize={}", kernel.local_bytes.div_ceil(1024));
    }
    text.extend(emitter.routines);
    kernel.text = text;
    Ok(())
}
