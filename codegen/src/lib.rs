//! Compiles kernels in LLVM IR to SIMD16 vISA for Intel's Xe-HPC GPUs. docs/using/codegen.md is the manual.
//!
//! `lower` turns IR into `mir`, machine operations in SSA form; `optimize` tidies those; `out_of_ssa` decides which
//! values share a variable, and checks that; `emit` prints the text. Intel's finalizer allocates the registers.

mod emit;
mod error;
mod lower;
mod mir;
mod optimize;
mod out_of_ssa;

use attrium_attributes::{Deduction, Facts, Solved};
use attrium_ir::{GlobalId, Module};
use rayon::prelude::*;

pub use error::Error;

use error::Fault;

/// The kinds of fact that the code generator uses.
const USED: [Deduction; 2] = [Deduction::Uniformity, Deduction::Payloads];

/// What to compile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The name of the one kernel to compile; by default, all of them.
    pub kernel: Option<String>,
    /// What to deduce, of the kinds of fact that the code generator uses.
    pub analysis: attrium_attributes::Options,
    /// Merges values whether or not they interfere, to test what should then catch the fault.
    #[doc(hidden)]
    pub skip_interference_check: bool,
    /// Emits code that has not been checked.
    #[doc(hidden)]
    pub skip_checker: bool,
}

/// Something that a kernel expects to find in its registers as it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// `ARG0` and so on for the arguments, or one of the names that the manual lists.
    pub name: String,
    /// Where it starts in the register file, in bytes.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// What it takes to run one compiled kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name in the assembly.
    pub name: String,
    /// The inputs that it uses.
    pub inputs: Vec<Input>,
    /// The bytes at the start of local memory that its variables take.
    pub local_bytes: u64,
    /// The private memory of one lane.
    pub private_bytes: u64,
    /// What the buffer at the input `GLOBALS` holds at first.
    pub globals: Vec<u8>,
}

/// The compiled kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The vISA assembly.
    pub text: String,
    /// The kernels in it, in order.
    pub kernels: Vec<Kernel>,
    /// How many instructions copy a whole payload.
    pub payload_copies: usize,
    /// How many other values are copied because they could not share a variable with their phi.
    pub phi_copies: usize,
    /// The facts that they were compiled with.
    pub facts: Facts,
}

/// Compiles the kernels of a verified module, on rayon's current pool.
pub fn compile(module: &Module, options: &Options) -> Result<Output, Error> {
    let kernels = kernels(module, options).map_err(|fault| fault.spell(module))?;
    let contracts = Default::default();
    let solved = Solved::new(module, &contracts, &options.analysis.clone().keep(&USED));
    let compile =
        |&kernel| compile_kernel(module, &solved, kernel, options).map_err(|fault| fault.at((kernel, None)));
    let mut all = Output {
        text: emit::VERSION.into(),
        kernels: Vec::new(),
        payload_copies: 0,
        phi_copies: 0,
        facts: Facts::default(),
    };
    for output in kernels.par_iter().map(compile).collect::<Vec<_>>() {
        let output = output.map_err(|fault| fault.spell(module))?;
        all.text += &output.text;
        all.kernels.extend(output.kernels);
        all.payload_copies += output.payload_copies;
        all.phi_copies += output.phi_copies;
    }
    Ok(Output { facts: solved.into_facts(), ..all })
}

fn kernels(module: &Module, options: &Options) -> error::Result<Vec<GlobalId>> {
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    if !(triple.is_empty() || ["spir64", "spirv64", "igil"].iter().any(|prefix| triple.starts_with(prefix))) {
        return error::unsupported(format_args!("for the target `{}`: use spir64", triple.escape_debug()));
    }
    if (0..=4).any(|space| module.layout.pointer_bits(space) != 64) {
        return error::unsupported("with a data layout whose pointers do not have 64 bits");
    }
    let is_wanted = |&id: &GlobalId| {
        module[id].function().is_some_and(|function| function.calling_conv.is_entry_point())
            && options.kernel.as_ref().is_none_or(|name| name.as_bytes() == module.name(id))
    };
    let found: Vec<_> = module.definitions().map(|(id, _)| id).filter(is_wanted).collect();
    match &options.kernel {
        _ if !found.is_empty() => Ok(found),
        Some(name) => Err(Fault::new(format!("there is no kernel `{}`", name.escape_debug()))),
        None => Err(Fault::new("there is no kernel: no definition has the convention spir_kernel")),
    }
}

fn compile_kernel(
    module: &Module,
    solved: &Solved<'_>,
    kernel: GlobalId,
    options: &Options,
) -> error::Result<Output> {
    let (functions, description) = lower::lower(module, solved, kernel)?;
    let allocate = |mut function| {
        optimize::optimize(&mut function);
        out_of_ssa::allocate(function, options)
    };
    let functions = functions.into_iter().map(allocate).collect::<error::Result<Vec<_>>>()?;
    let copies = |of_payloads| functions.iter().map(|function| function.copies(of_payloads)).sum();
    let (text, description) = emit::emit(&functions, description)?;
    Ok(Output {
        text,
        kernels: vec![description],
        payload_copies: copies(true),
        phi_copies: copies(false),
        facts: Facts::default(),
    })
}
