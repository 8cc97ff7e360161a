//! Turns a kernel and the functions that it calls into machine operations.
//!
//! A value of the IR becomes a list of parts, one for each scalar in it. A pointer is a 64-bit integer.

mod atomics;
mod block;
mod builtins;
mod calls;
mod cells;
mod control;
mod elementary;
mod float;
mod group;
mod instruction;
mod integer;
mod library;
mod math;
mod memory;
mod neighbours;
mod payload;
mod pointer;
mod printf;
mod promotion;
mod ranges;
mod storage;
mod subgroup;
mod values;
mod work_item;

use attrium_attributes::Solved;
use attrium_attributes::payload::{FunctionPayloads, Payloads};
use attrium_attributes::uniformity::{FunctionUniformity, Uniformity};
use attrium_ir::{BlockId, Body, GlobalId, Module, Value};
use rustc_hash::FxHashMap;

use crate::error::{Result, unsupported};
use crate::globals::{Globals, LOCAL};
use crate::kernel::{Argument, Kernel};
use crate::mir::{Builder, Class, Fixed, Function, Shape, Src, Ty};
use crate::modes::{Modes, check_function};
use crate::options::Options;
use pointer::Cells;
use storage::Storage;

/// The address space of constant memory.
const CONSTANT: u32 = 2;

/// The scalars of one value.
type Parts = Vec<Src>;

/// What is known of the kernel before any of it is lowered.
#[derive(Clone, Copy)]
struct Context<'a> {
    module: &'a Module,
    uniformity: &'a Uniformity,
    payloads: &'a Payloads,
    globals: &'a Globals,
    modes: &'a Modes,
    /// The least and the greatest that an integer of a function can be.
    ranges: &'a FxHashMap<(GlobalId, Value), [i64; 2]>,
}

/// What the routines of a kernel share.
struct Shared {
    storage: Storage,
    /// The kernel, and then the functions that have become subroutines.
    routines: Vec<GlobalId>,
}

/// The lowering of one body, as a routine or in the place of a call.
struct Lowering<'a, 'b> {
    cx: Context<'a>,
    shared: &'b mut Shared,
    b: &'b mut Builder,
    id: GlobalId,
    body: &'a Body,
    lanes: &'a FunctionUniformity,
    payloads: Option<&'a FunctionPayloads>,
    /// The calls that this body stands in the place of.
    depth: usize,
    /// The variable that numbers the payloads of the routine as they are made.
    serial: usize,
    block: BlockId,
    values: FxHashMap<Value, Parts>,
    /// For the values that lanes use after leaving a loop at different times, a copy for each lane.
    kept: FxHashMap<Value, Parts>,
    /// The pointers to the start of private variables that are in registers.
    in_registers: FxHashMap<Value, Cells>,
    /// For each payload's name, the variables of its fields and of its number.
    held: FxHashMap<Value, [usize; 2]>,
    /// The constants that were computed, with the block that did it.
    constants: FxHashMap<Value, (usize, Parts)>,
}

/// The kernel and its subroutines, and what they need of memory.
pub fn lower(
    module: &Module,
    solved: &Solved<'_>,
    globals: &Globals,
    kernel: GlobalId,
    options: &Options,
) -> Result<(Vec<Function>, Kernel)> {
    let modes = Modes::of(module, kernel, options.subgroup_size.unwrap_or(16))?;
    let (uniformity, payloads) = (solved.uniformity(kernel), solved.payloads(kernel));
    let reached = module.definitions().map(|(id, _)| id).filter(|&id| uniformity.function(id).is_some());
    let ranges = reached
        .flat_map(|id| solved.ranges(id).into_iter().map(move |(value, range)| ((id, value), range)))
        .collect();
    let cx = Context {
        module,
        uniformity: &uniformity,
        payloads: &payloads,
        globals,
        modes: &modes,
        ranges: &ranges,
    };
    let mut shared = Shared { storage: Storage::plan(cx, kernel)?, routines: vec![kernel] };
    let (mut functions, mut arguments) = (Vec::new(), Vec::new());
    while let Some(&id) = shared.routines.get(functions.len()) {
        let mut b = Builder::new((id, None), modes.lanes);
        b.has_partial_groups = options.finalizer.is_some() && !modes.has_uniform_groups;
        let serial = b.variable(Shape::scalar(Class::Uniform, Ty::D));
        b.put(serial, Src::int(0, Ty::D));
        let mut lowering = Lowering::new(cx, &mut shared, &mut b, id, serial, 0)?;
        match functions.len() {
            0 => lowering.kernel().map(|taken| arguments = taken),
            index => lowering.subroutine(index),
        }
        .map_err(|fault| fault.at((id, None)))?;
        functions.push(b.finish());
    }
    let Storage { local_bytes, private_bytes, strings, .. } = shared.storage;
    let (name, Modes { lanes, group_size, .. }) = (assembly_name(module.name(kernel)), modes);
    Ok((
        functions,
        Kernel {
            name,
            lanes,
            group_size,
            arguments,
            local_bytes,
            private_bytes,
            strings,
            ..Kernel::default()
        },
    ))
}

/// A name that stays one word in the assembly, and of which the finalizer can make a file's name.
fn assembly_name(name: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("${byte:02x}"),
    };
    if name.is_empty() { "$".into() } else { name.iter().map(spell).collect() }
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(
        cx: Context<'a>,
        shared: &'b mut Shared,
        b: &'b mut Builder,
        id: GlobalId,
        serial: usize,
        depth: usize,
    ) -> Result<Self> {
        let (Some(body), Some(lanes)) = (cx.module[id].body(), cx.uniformity.function(id)) else {
            return unsupported("a function without a body");
        };
        check_function(cx.module, id).map_err(|fault| fault.at((id, None)))?;
        let payloads = cx.payloads.function(id);
        if let Some(escaped) = payloads.and_then(|payloads| payloads.escaped().first()) {
            let fault = unsupported("a pointer to a payload that goes through memory or unknown code");
            return fault.map_err(|fault| fault.at((id, escaped.as_inst())));
        }
        let (values, kept, held, constants) = Default::default();
        Ok(Self {
            cx,
            shared,
            b,
            id,
            body,
            lanes,
            payloads,
            depth,
            serial,
            in_registers: FxHashMap::default(),
            block: BlockId::ENTRY,
            values,
            kept,
            held,
            constants,
        })
    }

    /// Takes the arguments from the kernel's inputs, and lowers its body.
    fn kernel(&mut self) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        for (position, &ty) in self.body.arg_types().iter().enumerate() {
            let arg = Value::arg(position as u32);
            let mut input = |ty: Ty, components: usize| {
                arguments.push(match self.cx.module.pools.address_space(self.body.arg_types()[position]) {
                    Some(LOCAL) => Argument::Local,
                    Some(CONSTANT) if ty == Ty::Q => Argument::Constant,
                    Some(_) if ty == Ty::Q => Argument::Global,
                    _ => Argument::Value(ty.bytes() * components as u32),
                });
                let first = self.b.fixed(
                    Fixed::Argument(position),
                    Shape { class: Class::Uniform, ty, components: components as u32 },
                );
                self.b.components(first, ty, components)
            };
            let parts = if let Some((size, _)) = promotion::copied(self.cx.module, self.id, position) {
                let unit = if size % 4 == 0 { Ty::D } else { Ty::B };
                let contents = input(unit, (size / u64::from(unit.bytes())).max(1) as usize);
                let slot = self.private_variable(arg);
                self.b.store_run(slot, &contents[..contents.len().min(size as usize)])?;
                vec![slot.address]
            } else if self.cx.module.pools.address_space(ty) == Some(LOCAL) {
                let offset = input(Ty::Ud, 1)[0];
                vec![self.b.widen(offset)]
            } else {
                match values::scalars(self.cx.module, ty)?[..] {
                    [only] if only.bits == 1 => {
                        let byte = input(Ty::B, 1)[0];
                        vec![self.b.resize(byte, 8, 1, false)]
                    }
                    ref all @ [first, ..] if first.bits >= 8 && all.iter().all(|scalar| *scalar == first) => {
                        input(first.ty, all.len())
                    }
                    _ => {
                        return unsupported(format_args!(
                            "argument {position} of the kernel: pass such a type `byval`"
                        ));
                    }
                }
            };
            self.values.insert(arg, parts);
        }
        self.blocks().map(|_| arguments)
    }
}
