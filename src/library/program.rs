//! Loading, annotating and writing a program.

use std::path::Path;

use attrium_frontend::input::{self, File, LoadError, Role};
use attrium_frontend::{bitcode, text};
use attrium_program::Contracts;

use super::edits::Edits;
use super::error::Error;
use super::facts::Facts;
use super::options::Options;
use super::pool::in_pool;
use crate::whole_file::{Draft, emit_module};

/// A whole program: LLVM IR that is linked and valid.
// It keeps what its facts borrow besides the module. If they owned that too, they would need a destructor, and a user
// could not change the program while they are in scope.
pub struct Program(input::Program, Contracts);

impl Program {
    fn link(files: impl FnOnce() -> Result<Vec<File>, LoadError> + Send) -> Result<Self, Error> {
        let read_spirv = |file: &File| {
            attrium_translator::from_spirv(file.name(), file.bytes(), &Default::default())
                .map_err(|error| error.in_file(file.name()))
        };
        in_pool(|| Ok(input::parse_with(files()?, read_spirv)?.verify()?.link()?))
            .map(|program| Self(program, Contracts::default()))
            .map_err(Error::of_loading)
    }

    /// Reads IR as text or bitcode, SPIR-V, objects and archives with IR in them, and directories of those.
    ///
    /// # Errors
    /// [`Error::Io`] if one cannot be read, and [`Error::Invalid`] if they are not valid or do not link.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        Self::link(|| input::open(&paths, Role::Program))
    }

    /// Reads one input from memory. Errors call it `name`.
    ///
    /// ```
    /// let Err(attrium::Error::Invalid(faults)) = attrium::Program::from_bytes("bad.ll", "\noops") else {
    ///     panic!("it is not valid");
    /// };
    /// assert_eq!((faults[0].file(), faults[0].position()), ("bad.ll", Some((2, 1))));
    /// ```
    ///
    /// # Errors
    /// [`Error::Invalid`] if it is not valid.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let file = File::new(name, bytes.into(), Role::Program);
        Self::link(|| Ok(vec![file]))
    }

    /// What is odd about the inputs, short of an error.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// Says that no other code calls into the program, but through `main`, its like and the symbols in `roots`.
    /// The rest become internal.
    ///
    /// # Errors
    /// [`Error::Name`] if a root is no symbol of the program.
    pub fn close_world(&mut self, roots: &[&str]) -> Result<(), Error> {
        if let Some(root) = roots.iter().find(|root| self.0.module.find_global(root).is_none()) {
            return Err(Error::Name(format!("the program has no symbol `{}`", root.escape_debug())));
        }
        in_pool(|| self.0.close(roots));
        Ok(())
    }

    /// Proves facts. They are the same for any number of threads.
    pub fn solve(&self, options: &Options) -> Facts<'_> {
        in_pool(|| Facts::new(&self.0.module, &self.1, options))
    }

    /// Proves facts, and adds them as attributes and metadata. The code keeps its shape, but for empty inline
    /// assembly in the few places where LLVM would otherwise misuse a fact, such as before a call of `setjmp`.
    pub fn annotate(&mut self, options: &Options) {
        in_pool(|| {
            let facts = attrium_attributes::analyze(&self.0.module, &options.0);
            attrium_rewrite::annotate(&mut self.0.module, &facts);
        });
    }

    /// Rewrites the code with the facts, as `attrium optimize` does, and adds those that hold of the result.
    ///
    /// # Errors
    /// [`Error::Internal`] if Attrium has caught a fault of its own. The program is then given up.
    pub fn optimize(mut self, options: &Options) -> Result<Self, Error> {
        let options = attrium_rewrite::Options::default().analysis(options.0.clone());
        let report = in_pool(|| attrium_rewrite::optimize(&mut self.0.module, &options));
        report.map(|_| Self(self.0, Contracts::default())).map_err(|fault| Error::Internal(fault.to_string()))
    }

    /// Proves facts, lets `plan` list edits, and makes them all. It is for `plan` to keep the program's meaning.
    ///
    /// ```
    /// use attrium::{Options, Program};
    ///
    /// let mut program = Program::from_bytes("f.ll", "define i8 @f(i8 %x) {\n %same = or i8 %x, %x\n ret i8 %same\n}")?;
    /// program.rewrite(&Options::default(), |facts, edits| {
    ///     for inst in facts.functions().flat_map(|function| function.instructions()) {
    ///         if let ("or", [left, right]) = (inst.opcode(), &inst.operands()[..]) && left == right {
    ///             edits.replace_uses(inst, *left);
    ///             edits.remove(inst);
    ///         }
    ///     }
    /// })?;
    /// assert!(program.to_text().contains("{\n  ret i8 %x\n}"));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Edit`] if the result would not be valid. The program is then as it was.
    pub fn rewrite<T>(
        &mut self,
        options: &Options,
        plan: impl FnOnce(&Facts<'_>, &mut Edits) -> T,
    ) -> Result<T, Error> {
        let mut edits = Edits::new(&self.0.module);
        let result = plan(&self.solve(options), &mut edits);
        in_pool(|| edits.apply(&mut self.0.module)).map(|()| result)
    }

    /// Writes bitcode if `path` ends in `.bc`, and text otherwise.
    ///
    /// # Errors
    /// [`Error::Io`] if that fails. An earlier file of that name is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let begin = || Draft::begin(path, |temporary| std::fs::File::create_new(temporary));
        in_pool(|| begin()?.finish(|out| emit_module(&self.0.module, path, out)))
            .map_err(|source| Error::Io { path: path.into(), source })
    }

    /// The program as text.
    pub fn to_text(&self) -> String {
        in_pool(|| text::to_string(&self.0.module))
    }

    /// The program as bitcode of LLVM 22, or of LLVM 23 if an input came from that.
    ///
    /// # Errors
    /// [`Error::Io`] if it has something that bitcode cannot hold.
    pub fn to_bitcode(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let written = in_pool(|| bitcode::write(&self.0.module, &mut bytes));
        written.map(|()| bytes).map_err(|source| Error::Io { path: "bitcode".into(), source })
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("globals", &self.0.module.globals.len()).finish_non_exhaustive()
    }
}
