//! Loading, annotating and writing a program.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use attrium_frontend::input::{self, File, LoadError, Role};
use attrium_frontend::{bitcode, text};
use attrium_ir::Module;
use attrium_library::edit::Editor;
use attrium_library::{Error, Options, in_pool, ir};
use attrium_program::Contracts;
use attrium_program::stand_in::StandIn;
use attrium_translator::TargetEnv;

use super::edits::Edits;
use super::facts::Facts;
use crate::rewrites;
use crate::whole_file::{Draft, emit_module};

/// A whole program: LLVM IR that is linked and valid.
///
/// ```
/// use attrium::{Options, Program};
///
/// let source = "define i32 @unused() {\n ret i32 1\n}\ndefine i32 @main() {\n ret i32 0\n}";
/// let mut program = Program::from_bytes("main.ll", source)?;
/// program.close_world(&[])?;
/// assert!(!program.optimize(&Options::default())?.to_text().contains("@unused"));
/// # Ok::<(), attrium::Error>(())
/// ```
// It keeps what its facts borrow besides the module. If they owned that too, they would need a destructor, and a user
// could not change the program while they are in scope.
pub struct Program {
    linked: input::Program,
    contracts: Contracts,
    /// The inline functions of which the inputs have copies that call different functions.
    differing: BTreeSet<Vec<u8>>,
    pub(super) is_closed: bool,
}

impl Program {
    fn link(files: impl FnOnce() -> Result<Vec<File>, LoadError> + Send) -> Result<Self, Error> {
        // The built-ins of OpenCL C 1.2 cannot say how an atomic is ordered.
        let mut options = attrium_translator::Options::default();
        options.target_env = TargetEnv::OpenCl2_0;
        let warnings = Mutex::new(BTreeSet::new());
        let read_spirv = |file: &File| {
            let warn = |warning| _ = warnings.lock().map(|mut all| all.insert(warning));
            attrium_translator::from_spirv_or_warn(file.name(), file.bytes(), &options, warn)
                .map_err(|error| error.in_file(file.name()))
        };
        let link = || {
            let verified = input::parse_with(files()?, read_spirv)?.verify()?;
            let differing = verified.differing_copies(false);
            Ok(Self {
                linked: verified.link()?,
                contracts: Contracts::default(),
                differing,
                is_closed: false,
            })
        };
        let mut program = in_pool(link).map_err(Error::of_loading)?;
        program.linked.warnings.extend(warnings.into_inner().unwrap_or_default());
        Ok(program)
    }

    /// A copy of the module, for work that spoils it.
    pub(super) fn copy(&self) -> Result<Module, Error> {
        let name = String::from_utf8_lossy(self.module().pools.bytes(self.module().source_filename));
        ir::parse(&name, self.to_bitcode().unwrap_or_else(|_| self.to_text().into()))
    }

    /// A copy in which an inline function stands for all its copies, as far as the inputs allow.
    pub(super) fn copy_for_questions(&self) -> Result<Module, Error> {
        let mut copy = self.copy()?;
        let native: BTreeSet<&[u8]> =
            self.linked.native_copies().into_iter().map(|id| self.module().name(id)).collect();
        let ids = || copy.globals.keys();
        let native: Vec<_> = ids().filter(|&id| native.contains(copy.name(id))).collect();
        let differing: Vec<_> = ids().filter(|&id| self.differing.contains(copy.name(id))).collect();
        differing.into_iter().for_each(|id| StandIn::OtherCopy.mark(&mut copy, id));
        attrium_answers::trust_one_definition(&mut copy, &native);
        Ok(copy)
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
        &self.linked.warnings
    }

    /// Says that no other code calls into the program, but through `main`, its like and the symbols in `roots`.
    /// The rest become internal.
    ///
    /// # Errors
    /// [`Error::Name`] if a root is no symbol of the program.
    pub fn close_world(&mut self, roots: &[&str]) -> Result<(), Error> {
        if let Some(root) = roots.iter().find(|root| self.linked.module.find_global(root).is_none()) {
            return Err(Error::Name(format!("the program has no symbol `{}`", root.escape_debug())));
        }
        in_pool(|| self.linked.close(roots));
        self.is_closed = true;
        Ok(())
    }

    /// Says that the program has code of its own for these symbols outside the inputs, as in a native object. A
    /// function of the C or C++ library with such a name then gets no model.
    pub fn define_elsewhere(&mut self, symbols: &[&str]) {
        attrium_frontend::link::mark_replaced(
            &mut self.linked.module,
            symbols.iter().map(|name| name.as_bytes()),
        );
    }

    /// The program as tables.
    pub fn module(&self) -> &Module {
        &self.linked.module
    }

    /// Proves facts. They are the same for any number of threads.
    pub fn solve(&self, options: &Options) -> Facts<'_> {
        in_pool(|| Facts::new(&self.linked.module, &self.contracts, options))
    }

    /// Proves facts, and adds them as attributes and metadata. The code keeps its shape, but for empty inline
    /// assembly in the few places where LLVM would otherwise misuse a fact, such as before a call of `setjmp`.
    pub fn annotate(&mut self, options: &Options) {
        in_pool(|| {
            let facts = attrium_attributes::analyze(&self.linked.module, &options.0);
            attrium_rewrite::annotate(&mut self.linked.module, &facts);
        });
    }

    /// Rewrites the code with the facts, as `attrium optimize` does, and adds those that hold of the result.
    ///
    /// # Errors
    /// [`Error::Internal`] if Attrium has caught a fault of its own. The program is then given up.
    pub fn optimize(self, options: &Options) -> Result<Self, Error> {
        self.optimize_with(&rewrites::Options::default().analysis(options.clone()))
            .map(|(program, _)| program)
    }

    /// The same with a choice of rewrites, and with a report of what they did.
    ///
    /// ```
    /// use attrium::Program;
    /// use attrium::rewrites::{Options, Rewrite};
    ///
    /// let program = Program::from_bytes("f.ll", "define internal void @unused() {\n ret void\n}")?;
    /// let (_, report) = program.optimize_with(&Options::default().disable(Rewrite::Specialize).remarks(true))?;
    /// assert_eq!(report.remarks[0].to_string(), "@unused: is unused, and was removed [dead-globals]");
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Self::optimize`].
    pub fn optimize_with(mut self, options: &rewrites::Options) -> Result<(Self, rewrites::Report), Error> {
        let report = in_pool(|| attrium_rewrite::optimize(&mut self.linked.module, options));
        let report = report.map_err(|fault| Error::Internal(fault.to_string()))?;
        Ok((Self { contracts: Contracts::default(), ..self }, report))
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
        let mut edits = Edits::new(&self.linked.module);
        let result = plan(&self.solve(options), &mut edits);
        in_pool(|| edits.apply(&mut self.linked.module)).map(|()| result)
    }

    /// Lets `change` do anything with the [editor](crate::edit): add instructions, blocks and functions, clone, and
    /// change signatures. It is for `change` to keep the program's meaning, and its attributes true.
    ///
    /// ```
    /// use attrium::Program;
    ///
    /// let program = Program::from_bytes("f.ll", "define i8 @f() {\n ret i8 1\n}")?;
    /// let program = program.edit(|editor| {
    ///     let f = editor.find_global("f").unwrap();
    ///     editor.clone_function(f, "copy");
    ///     Ok(())
    /// })?;
    /// assert!(program.to_text().contains("define internal i8 @f.copy()"));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// That of `change`, or [`Error::Edit`] if the result is not valid. The program is then given up.
    pub fn edit(
        mut self,
        change: impl FnOnce(&mut Editor<'_>) -> Result<(), Error> + Send,
    ) -> Result<Self, Error> {
        in_pool(|| change(&mut Editor::new(&mut self.linked.module)))?;
        ir::verify(self.module()).map(|()| Self { contracts: Contracts::default(), ..self })
    }

    /// Writes bitcode if `path` ends in `.bc`, and text otherwise.
    ///
    /// # Errors
    /// [`Error::Io`] if that fails. An earlier file of that name is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let begin = || Draft::begin(path, |temporary| std::fs::File::create_new(temporary));
        in_pool(|| begin()?.finish(|out| emit_module(&self.linked.module, path, out)))
            .map_err(|source| Error::of_loading(LoadError::Io(path.into(), source)))
    }

    /// The program as text.
    pub fn to_text(&self) -> String {
        in_pool(|| text::to_string(&self.linked.module))
    }

    /// The program as bitcode of LLVM 22, or of LLVM 23 if an input came from that.
    ///
    /// # Errors
    /// [`Error::Io`] if it has something that bitcode cannot hold.
    pub fn to_bitcode(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let written = in_pool(|| bitcode::write(&self.linked.module, &mut bytes));
        written.map(|()| bytes).map_err(|source| Error::of_loading(LoadError::Io("bitcode".into(), source)))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("globals", &self.linked.module.globals.len()).finish_non_exhaustive()
    }
}
