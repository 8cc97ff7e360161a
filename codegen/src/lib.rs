//! Compiles kernels in LLVM IR to vISA for Intel's Xe-HPC GPUs. docs/using/codegen.md is the manual.
//!
//! `prepare` links the built-ins and applies the facts; `lower` turns IR into `mir`, machine operations in SSA form;
//! `optimize` tidies those; `out_of_ssa` decides which values share a variable, and checks that; `emit` prints the
//! text. Intel's finalizer allocates the registers, and `zebin` packs what it makes for a driver.

mod emit;
mod error;
mod globals;
mod kernel;
mod libclc;
mod lower;
mod mir;
mod modes;
mod optimize;
mod options;
mod out_of_ssa;
mod prepare;
mod zebin;

use attrium_attributes::{Deduction, Facts, Solved};
use attrium_ir::{GlobalId, Module};
use rayon::prelude::*;

pub use error::Error;
pub use kernel::{Argument, Input, Kernel};
pub use options::Options;
pub use prepare::prepare;

use error::Fault;
use globals::Globals;

/// The kinds of fact that the lowering uses.
const USED: [Deduction; 4] =
    [Deduction::Uniformity, Deduction::Payloads, Deduction::Range, Deduction::NoUndef];

/// The compiled kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The vISA assembly.
    pub text: String,
    /// Under [`Options::finalizer`], the binary.
    pub binary: Option<Vec<u8>>,
    /// The kernels, in order.
    pub kernels: Vec<Kernel>,
    /// How many instructions copy a whole payload.
    pub payload_copies: usize,
    /// How many other values are copied because they could not share a variable with their phi.
    pub phi_copies: usize,
    /// The facts that they were compiled with.
    pub facts: Facts,
}

/// Compiles the kernels of a verified module, on rayon's current pool. It has most of OpenCL's math only after [`prepare`].
pub fn compile(module: &Module, options: &Options) -> Result<Output, Error> {
    compile_with(module, options, out_of_ssa::allocate)
}

/// Takes a function out of SSA form.
type Allocator = fn(mir::Function) -> error::Result<out_of_ssa::Allocated>;

fn compile_with(module: &Module, options: &Options, allocate: Allocator) -> Result<Output, Error> {
    let kernels = kernels(module, options).map_err(|fault| fault.spell(module))?;
    let (globals, contracts) = (Globals::new(module), Default::default());
    let solved = Solved::new(module, &contracts, &options.analysis.clone().keep(&USED).keep_ranges());
    let compile = |&kernel| {
        compile_kernel(module, &solved, &globals, kernel, options, allocate)
            .map_err(|fault| fault.at((kernel, None)))
    };
    let compiled: Vec<_> = kernels.par_iter().map(compile).collect();
    let compiled =
        compiled.into_iter().collect::<error::Result<Vec<_>>>().map_err(|fault| fault.spell(module))?;
    let (kernels, copies): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
    let globals = kernels.iter().any(|kernel| kernel.uses_globals).then_some(&globals);
    let binary = options.finalizer.as_deref().map(|finalizer| zebin::write(finalizer, &kernels, globals));
    let [payload_copies, phi_copies] = [0, 1].map(|kind| copies.iter().map(|copies| copies[kind]).sum());
    Ok(Output {
        text: kernels.iter().fold(emit::header(globals), |text, kernel| text + &kernel.text),
        binary: binary.transpose()?,
        kernels,
        payload_copies,
        phi_copies,
        facts: solved.into_facts(),
    })
}

fn kernels(module: &Module, options: &Options) -> error::Result<Vec<GlobalId>> {
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    if !(triple.is_empty() || ["spir64", "spirv64", "igil"].iter().any(|prefix| triple.starts_with(prefix))) {
        return error::unsupported(format_args!("for the target `{}`: use spir64", triple.escape_debug()));
    }
    if (0..=4).any(|space| module.layout.pointer_bits(space) != 64) {
        return error::unsupported("with a data layout whose pointers do not have 64 bits");
    }
    let constructors = module.find_global("llvm.global_ctors").map(|id| module[id].value_type);
    if constructors.is_some_and(|list| module.pools.element_count(list) != Some(0)) {
        return error::unsupported(
            "a program with constructors in `llvm.global_ctors`, which nothing would run",
        );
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

/// The kernel, and how many payloads and other values it copies.
fn compile_kernel(
    module: &Module,
    solved: &Solved<'_>,
    globals: &Globals,
    id: GlobalId,
    options: &Options,
    allocate: Allocator,
) -> error::Result<(Kernel, [usize; 2])> {
    let (functions, mut kernel) = lower::lower(module, solved, globals, id, options)?;
    let finish = |mut function| {
        optimize::optimize(&mut function);
        allocate(function)
    };
    let functions = functions.into_iter().map(finish).collect::<error::Result<Vec<_>>>()?;
    let copies = |of_payloads| functions.iter().map(|function| function.copies(of_payloads)).sum();
    emit::emit(&functions, &mut kernel, options.finalizer.is_some())?;
    Ok((kernel, [true, false].map(copies)))
}
