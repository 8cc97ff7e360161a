//! Links the math of OpenCL C from libclc, LLVM's library of its built-ins.
//!
//! No build of it is for Intel's GPUs, but that for `nvptx64--` uses nothing of NVIDIA's. Its definitions get a prefix,
//! so that only the ones asked for are used. Each call goes to a small adapter, which applies the scalar function to
//! each element: so a kernel has one copy of it, whatever its vectors.

mod adapter;

use std::path::{Path, PathBuf};

use attrium_attributes::uniformity::source_name;
use attrium_frontend::input;
use attrium_frontend::link::{self, Unit};
use attrium_ir::edit::{BodyEditor, Instruction};
use attrium_ir::{
    BinaryOp, Body, FloatKind, Function, FunctionType, Global, GlobalKind, InstId, Module, Op, Type, Value,
};
use attrium_library::edit::Editor;
use rustc_hash::FxHashMap;

use crate::error::Error;
use adapter::Adapter;

/// What the names of the library's functions and of their adapters start with.
const PREFIX: &str = "libclc.";

/// Ends the refusal of what the library should have had.
pub const ADVICE: &str = ": it needs libclc, so install that, or give its nvptx64--.bc with --libclc";

const FILE: &str = "nvptx64--.bc";
const DIRECTORIES: [&str; 6] = [
    "/usr/lib/clc",
    "/usr/lib64/clc",
    "/usr/share/clc",
    "/usr/local/lib/clc",
    "/usr/local/share/clc",
    "/opt/homebrew/share/clc",
];

const FUNCTIONS: &str = "acospi asinpi atan2 atan2pi cbrt cos cosh cross distance expm1 fast_distance fast_length \
    fast_normalize fmod fract frexp hypot ilogb ldexp length lgamma lgamma_r logb modf nan normalize pow pown powr \
    remainder remquo rootn sin sincos sinh tan tanh tanpi";
/// The code generator has these itself for the narrower types.
const FOR_DOUBLES: &str = "acos acosh asin asinh atan atanh atanpi cospi erf erfc exp exp2 exp10 log log1p log2 log10 \
    sinpi tgamma";

pub fn is_from_library(module: &Module, function: attrium_ir::GlobalId) -> bool {
    module.name(function).starts_with(PREFIX.as_bytes())
}

/// The function of the library that an instruction needs, and its arguments.
pub fn needed<'m>(module: &'m Module, body: &'m Body, inst: InstId) -> Option<(&'m str, &'m [Value])> {
    if body[inst].op == Op::Binary(BinaryOp::FRem) {
        return Some(("fmod", body.operands(inst)));
    }
    let call = body.call(inst).filter(|_| !body[inst].op.is_terminator())?;
    let callee = call.callee.as_global().filter(|&id| module[id].is_declaration())?;
    let name = match source_name(module.name(callee)) {
        (name, "") => name
            .strip_prefix("llvm.")?
            .split('.')
            .next()
            .map(|stem| if stem == "powi" { "pown" } else { stem })?,
        // The hardware's approximations are too rough for these.
        (name, _) => name.strip_prefix("half_").unwrap_or(name),
    };
    let is_in = |list: &str| list.split(' ').any(|known| known == name);
    let is_double =
        *module.pools.ty(module.pools.scalar_type(body[inst].ty)) == Type::Float(FloatKind::Double);
    (is_in(FUNCTIONS) || is_double && is_in(FOR_DOUBLES)).then_some((name, call.args))
}

/// The library, made fit to link with `module`.
fn load(path: &Path, module: &Module) -> Result<Module, Error> {
    let mut library = input::load(&[path]).map_err(Error::new)?.module;
    if !library.pools.bytes(library.triple).starts_with(b"nvptx64") {
        return Err(Error::new(format!("{} is not libclc's {FILE}", path.display())));
    }
    library.triple = library.pools.intern_symbol(module.pools.bytes(module.triple));
    library.layout = attrium_ir::DataLayout::parse(module.layout.text()).unwrap_or_default();
    library.metadata.named.clear();
    for global in library.globals.values_mut().filter(|global| !global.is_declaration()) {
        global.name =
            library.pools.intern_symbol([PREFIX.as_bytes(), library.pools.bytes(global.name)].concat());
    }
    Ok(library)
}

/// Calls that the library has nothing for are left for the lowering to refuse, and so are all if there is no library.
pub fn link(module: &mut Module, path: Option<&Path>) -> Result<(), Error> {
    let mut sites = Vec::new();
    for (id, body) in module.definitions() {
        for (inst, (name, args)) in body.insts().filter_map(|inst| Some((inst, needed(module, body, inst)?)))
        {
            let params = args.iter().map(|&arg| module.type_of(body, arg)).collect();
            let signature = FunctionType { ret: body[inst].ty, params, variadic: false };
            sites.push((id, inst, (name.to_owned(), signature), args.to_vec()));
        }
    }
    let installed =
        || DIRECTORIES.iter().map(|directory| Path::new(directory).join(FILE)).find(|path| path.exists());
    let Some(path) = path.map(PathBuf::from).or_else(installed).filter(|_| !sites.is_empty()) else {
        return Ok(());
    };
    let library = load(&path, module)?;

    let (mut editor, mut adapters, mut text) =
        (Editor::new(module), FxHashMap::default(), adapter::Text::default());
    let mut bodies = FxHashMap::default();
    for (id, inst, wanted, args) in sites {
        let count = adapters.len();
        let adapter = *adapters.entry(wanted).or_insert_with_key(|(name, signature)| {
            let adapter = Adapter::new(&editor.pools, name, signature)?;
            library.find_global(adapter.symbol())?;
            let (pools, kind) = (&editor.pools, GlobalKind::Function(Function::default()));
            let (name, ty) =
                (pools.intern_symbol(format!("{PREFIX}{name}.{count}")), Type::Function(signature.clone()));
            let declared = Global::new(name, pools.ptr_type(0), pools.intern_type(ty), kind);
            let declared = editor.add_global(declared);
            adapter.define(&editor.pools, &editor.display_name(declared), &mut text);
            Some(declared)
        });
        if let Some((adapter, body)) = adapter.zip(editor[id].body()) {
            let body = bodies.entry(id).or_insert_with(|| BodyEditor::new(body));
            body.replace(inst, Instruction::call(&editor, adapter, &args));
        }
    }
    editor.set_bodies(bodies.into_iter().collect());

    let mut adapters =
        attrium_frontend::text::parse("adapters", text.finish().as_bytes()).map_err(Error::new)?;
    adapters.release = module.release;
    let mut library = Unit::new(path.display().to_string(), library);
    library.is_library = true;
    let units =
        vec![Unit::new("the program", std::mem::take(module)), Unit::new("adapters", adapters), library];
    *module = link::link(units).map_err(Error::new)?.module;
    Ok(())
}
