//! `spirv` and `codegen`, as calls.

use attrium_library::{Deduction, Error, Options, facts, in_pool};
pub use attrium_translator::{Options as SpirvOptions, Version as SpirvVersion};

use super::program::Program;

/// Which kernels [`Program::codegen`] compiles for Intel Xe-HPC, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CodegenOptions {
    /// The name of the one kernel to compile; by default, all of them.
    pub kernel: Option<String>,
    /// The size of the subgroups of a kernel that asks for none: 16, which is the default, or 32.
    pub subgroup_size: Option<u32>,
    /// libclc's `nvptx64--.bc`, for OpenCL's math; by default, the installed one.
    pub libclc: Option<std::path::PathBuf>,
    /// Intel's finalizer, `GenX_IR`. With it, the result is a binary for a driver, and not vISA.
    pub finalizer: Option<std::path::PathBuf>,
}

fn unsupported(error: impl ToString) -> Error {
    Error::Unsupported(error.to_string())
}

impl Program {
    /// Translates the program to the words of a SPIR-V module, as `attrium spirv` does.
    ///
    /// ```
    /// let source = "target triple = \"spir64\"\ndefine spir_kernel void @k() {\n ret void\n}";
    /// let program = attrium::Program::from_bytes("k.ll", source)?;
    /// assert_eq!(program.to_spirv(&Default::default(), &Default::default())?[0], 0x0723_0203);
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Unsupported`] if SPIR-V cannot express it.
    pub fn to_spirv(&self, spirv: &SpirvOptions, options: &Options) -> Result<Vec<u32>, Error> {
        // These cost much, and give little that SPIR-V can state.
        let options =
            options.clone().skip(Deduction::Callees).skip(Deduction::Initializes).skip(Deduction::Liveness);
        let mut module = self.copy()?;
        in_pool(|| {
            let narrowed = attrium_rewrite::narrow_address_spaces(&mut module, options.clone());
            narrowed.map_err(|fault| Error::Internal(fault.to_string()))?;
            let facts = facts::prove(&module, &options)?;
            attrium_translator::to_spirv(&mut module, Some(&facts), spirv).map_err(unsupported)
        })
    }

    /// Compiles the kernels, as `attrium codegen` does. The result is the contents of the file that it would write.
    ///
    /// ```
    /// let source = "target triple = \"spir64\"\ndefine spir_kernel void @k() {\n ret void\n}";
    /// let visa = attrium::Program::from_bytes("k.ll", source)?.codegen(&Default::default(), &Default::default())?;
    /// assert!(String::from_utf8_lossy(&visa).contains(".kernel \"k\""));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Unsupported`] if there is no kernel, or one cannot be compiled.
    pub fn codegen(&self, codegen: &CodegenOptions, options: &Options) -> Result<Vec<u8>, Error> {
        if codegen.subgroup_size.is_some_and(|size| size != 16 && size != 32) {
            return Err(unsupported("a subgroup has 16 or 32 lanes"));
        }
        let mut all = attrium_codegen::Options::default();
        CodegenOptions {
            kernel: all.kernel,
            subgroup_size: all.subgroup_size,
            libclc: all.libclc,
            finalizer: all.finalizer,
        } = codegen.clone();
        all.analysis = options.0.clone();
        let mut module = self.copy()?;
        let compiled = in_pool(|| {
            attrium_codegen::prepare(&mut module, &all).and_then(|()| attrium_codegen::compile(&module, &all))
        });
        compiled.map(|compiled| compiled.binary.unwrap_or(compiled.text.into())).map_err(unsupported)
    }
}
