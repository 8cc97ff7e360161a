//! From paths to one program: opens files, finds the IR in them, then parses, upgrades, verifies and links it.
//!
//! [`load`] does it all. The stages are public for callers that add files of their own or time each stage.

mod file;
mod kind;
mod paths;
mod unpack;
mod violations;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use attrium_engine::meter;
use attrium_ir::{GlobalId, Module};
use rayon::prelude::*;

use crate::link::{self, Image, Native, Unit};
use crate::{Error, bitcode, text, upgrade};
pub use file::{File, Role};
pub use kind::Kind;
pub use paths::open;
pub use unpack::decode_utf16;

/// Why a program could not be loaded.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadError {
    /// A file or directory could not be read.
    Io(PathBuf, io::Error),
    /// The inputs are at fault in these ways, of which there is at least one.
    Invalid(Vec<Error>),
}

impl LoadError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io(path.into(), error)
    }
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Invalid(vec![error])
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(path, error) => write!(f, "{}: error: cannot read it: {error}", path.display()),
            Self::Invalid(errors) => {
                f.write_str(&errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

impl std::error::Error for LoadError {}

/// All the values, or else the first I/O error, or else the faults of all the inputs.
fn gather<T>(results: Vec<Result<T, LoadError>>) -> Result<Vec<T>, LoadError> {
    let (mut values, mut faults) = (Vec::with_capacity(results.len()), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(LoadError::Invalid(errors)) => faults.extend(errors),
            Err(error) => return Err(error),
        }
    }
    if faults.is_empty() { Ok(values) } else { Err(LoadError::Invalid(faults)) }
}

/// A linked program.
#[non_exhaustive]
pub struct Program {
    /// Its IR, which is valid.
    pub module: Module,
    /// What is odd about the inputs, short of an error.
    pub warnings: Vec<String>,
    natives: Vec<Native>,
}

impl Program {
    /// Makes internal what neither the `roots` nor a native input names, as [`link::close`] describes.
    /// Returns how many symbols that was.
    pub fn close(&mut self, roots: &[impl AsRef<[u8]>]) -> usize {
        let mut named = link::named_by(&self.natives);
        named.extend(roots.iter().map(AsRef::as_ref));
        link::close(&mut self.module, |name| named.contains(name))
    }

    /// The symbols for which a linker may take a native object's definition in place of the module's.
    pub fn native_copies(&self) -> Vec<GlobalId> {
        let defined =
            self.natives.iter().filter(|native| !native.is_shared).flat_map(|native| &native.defined);
        let defined: rustc_hash::FxHashSet<&[u8]> = defined.map(|name| &**name).collect();
        self.module.globals.keys().filter(|&id| defined.contains(self.module.name(id))).collect()
    }
}

/// Reads files, directories and `@response` files as one program.
pub fn load(paths: &[impl AsRef<Path>]) -> Result<Program, LoadError> {
    Ok(parse(open(paths, Role::Program)?)?.verify()?.link()?)
}

/// Modules that have been read and upgraded, each beside the file that it came from.
pub struct Parsed {
    modules: Vec<(File, Module)>,
    natives: Vec<Native>,
    images: Vec<Image>,
}

/// Valid modules, not yet linked.
pub struct Verified {
    units: Vec<Unit>,
    natives: Vec<Native>,
    images: Vec<Image>,
}

/// Unpacks, parses and upgrades the files, in parallel. At least one must hold IR.
pub fn parse(files: Vec<File>) -> Result<Parsed, LoadError> {
    parse_with(files, |file| Err(Error::new(file.name(), kind::foreign_message("a SPIR-V module"))))
}

/// Like [`parse`], with a reader for the files that are SPIR-V. What that returns must be valid: it is not
/// verified again.
pub fn parse_with(
    files: Vec<File>,
    read_spirv: impl Fn(&File) -> Result<Module, Error> + Sync,
) -> Result<Parsed, LoadError> {
    let first = files.first().map_or_else(|| "attrium".into(), |file| file.name.clone());
    let others = if files.len() > 1 { ", nor does any other input" } else { "" };
    let unpack::Contents { ir, mut natives, images } = unpack::all(files)?;
    let are_several = ir.len() > 1;
    let read = |file: File| {
        let mut modules = match file.kind() {
            Kind::SpirV => read_spirv(&file).map(|module| vec![(file, module)])?,
            _ => parse_file(file)?,
        };
        modules.iter_mut().filter(|_| are_several).for_each(|entry| entry.1.pools.compact());
        Ok(modules)
    };
    let modules = gather(ir.into_par_iter().with_max_len(1).map(meter::each(read)).collect())?;
    // A file may hold several modules.
    let ends = modules.iter().scan(0, |count, modules| {
        *count += modules.len();
        Some(*count)
    });
    let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
    natives.iter_mut().for_each(|native| native.position = starts[native.position]);
    let modules: Vec<_> = modules.into_iter().flatten().collect();
    if modules.is_empty() {
        let hint = "compile with clang's -flto, -emit-llvm or -fembed-bitcode, or give compile_commands.json";
        return Err(Error::new(&*first, format!("this holds no LLVM IR{others}; {hint}")).into());
    }
    Ok(Parsed { modules, natives, images })
}

fn parse_file(file: File) -> Result<Vec<(File, Module)>, Error> {
    let _span = tracing::debug_span!("parse", file = &*file.name).entered();
    if file.kind() == Kind::Bitcode {
        let modules = bitcode::read(&file.name, file.bytes())?;
        return Ok(modules.into_iter().map(|module| (file.without_bytes(), module)).collect());
    }
    let parsed = text::parse(&file.name, file.bytes());
    let mut module = parsed.map_err(|error| kind::source_code_error(&file.name).unwrap_or(error))?;
    upgrade::upgrade(&mut module);
    Ok(vec![(file, module)])
}

impl Parsed {
    /// How many modules there are.
    pub fn module_count(&self) -> usize {
        self.modules.len()
    }

    /// Checks every module, and reports all that is wrong with any.
    pub fn verify(self) -> Result<Verified, LoadError> {
        let unit = |(file, module): (File, Module)| {
            let errors =
                if file.kind() == Kind::SpirV { Vec::new() } else { violations::errors(&file, &module) };
            let unit = Unit { is_library: file.role == Role::Library, ..Unit::new(file.name, module) };
            if errors.is_empty() { Ok(unit) } else { Err(LoadError::Invalid(errors)) }
        };
        let units = gather(self.modules.into_par_iter().with_max_len(1).map(meter::each(unit)).collect())?;
        Ok(Verified { units, natives: self.natives, images: self.images })
    }
}

impl Verified {
    /// The modules.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.units.iter().map(|unit| &unit.module)
    }

    /// The symbols that native code defines, other than the run-time libraries.
    pub fn native_definitions(&self) -> impl Iterator<Item = &[u8]> {
        let own = self.natives.iter().filter(|native| !native.is_runtime);
        own.flat_map(|native| &native.defined).map(|name| &**name)
    }

    /// Adds the modules of `other` after its own.
    pub fn extend(&mut self, other: Self) {
        self.units.extend(other.units);
    }

    /// Adds native code with these symbols, after all other inputs.
    pub fn add_shared_library<'n>(
        &mut self,
        defined: impl Iterator<Item = &'n [u8]>,
        needed: impl Iterator<Item = &'n [u8]>,
    ) {
        let (defined, needed) = (defined.map(Box::from).collect(), needed.map(Box::from).collect());
        self.natives.push(Native {
            defined,
            needed,
            is_shared: true,
            position: usize::MAX,
            ..Native::default()
        });
    }

    /// The inline functions whose copies call different functions, of which linking keeps only one.
    /// `are_unoptimised` tells whether all the modules are known to be so.
    pub fn differing_copies(&self, are_unoptimised: bool) -> std::collections::BTreeSet<Vec<u8>> {
        link::differing_copies(&self.units, are_unoptimised)
    }

    /// Links the modules into one.
    pub fn link(self) -> Result<Program, Error> {
        self.link_for(&[])
    }

    /// The same, and takes from the libraries what defines the `roots`, as a linker's `-u` does.
    pub fn link_for(mut self, roots: &[&[u8]]) -> Result<Program, Error> {
        let (parts, mut warnings): (Vec<_>, Vec<_>) =
            link::native_parts(&self.images, &self.units).into_iter().unzip();
        self.natives.extend(parts);
        let link::Linked { module, warnings: more } = link::link_beside(self.units, &self.natives, roots)?;
        warnings.extend(more);
        Ok(Program { module, warnings, natives: self.natives })
    }
}
