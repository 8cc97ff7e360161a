//! Runs a GPU kernel on given buffers: the reference for whatever rewrites or compiles one.
//!
//! Unlike its parent it checks no attributes and follows no provenance, and in exchange knows every
//! type and many work-items. Each work-item runs alone until it has to meet others, at a barrier or
//! a subgroup operation. Poison is exact, bit by bit in memory. All that the LangRef leaves open,
//! such as `undef`, padding and the bits of a NaN, is filled with zeros in one run and ones in another.

mod atomic;
mod block;
mod builtin;
mod compute;
mod integer;
mod intrinsic;
mod maths;
mod memory;
mod opencl;
mod step;
mod subgroup;
mod value;

use std::cell::Cell;
use std::fmt;

use attrium_ir::{AttrKind, GlobalId, Module, Value};
use rustc_hash::FxHashMap;

use crate::launch::{Argument, Buffers, LANES, Launch};
use builtin::Status;
use memory::{Image, Memory};
use step::Item;
use value::Datum;

/// Instructions for all the work-items of a launch.
const FUEL: u64 = 50_000_000;

/// Why a kernel has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its behaviour is undefined.
    Undefined(String),
    /// It uses something that the interpreter does not know, or runs for too long.
    Unsupported(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(what) => write!(f, "undefined behaviour: {what}"),
            Self::Unsupported(what) => write!(f, "not interpreted: {what}"),
        }
    }
}

impl std::error::Error for Fault {}

type Flow<T = ()> = Result<T, Fault>;

fn require(condition: bool, otherwise: &str) -> Flow {
    if condition { Ok(()) } else { Err(Fault::Undefined(otherwise.into())) }
}

fn unsupported(what: impl Into<String>) -> Fault {
    Fault::Unsupported(what.into())
}

struct Device<'m> {
    module: &'m Module,
    launch: &'m Launch,
    group: [u32; 3],
    memory: Memory,
    constants: FxHashMap<Value, Datum>,
    /// What fills the bits that are left open, and whether there have been any.
    filler: bool,
    filled: Cell<bool>,
    fuel: u64,
}

/// The buffers after one of the executions that the kernel allows. Only poison is `None`.
pub fn run(module: &Module, launch: &Launch) -> Result<Buffers, Fault> {
    Device::new(module, launch, true).run()
}

/// As [`run`], but a byte is also `None` if another execution is seen to give another value.
pub fn expect(module: &Module, launch: &Launch) -> Result<Buffers, Fault> {
    let mut device = Device::new(module, launch, false);
    let mut buffers = device.run()?;
    if device.filled.get() {
        let others = run(module, launch)?;
        for (byte, other) in buffers.0.iter_mut().flatten().zip(others.0.iter().flatten()) {
            *byte = byte.filter(|_| byte == other);
        }
    }
    Ok(buffers)
}

impl<'m> Device<'m> {
    fn new(module: &'m Module, launch: &'m Launch, filler: bool) -> Self {
        let (memory, constants, filled) = Default::default();
        Self { module, launch, group: [0; 3], memory, constants, filler, filled, fuel: FUEL }
    }

    /// Makes a choice that the semantics leave open.
    fn choose(&self) -> bool {
        self.filled.set(true);
        self.filler
    }

    fn run(&mut self) -> Flow<Buffers> {
        let (module, launch) = (self.module, self.launch);
        let kernel = module.find_global(&launch.kernel).ok_or_else(|| unsupported("a missing kernel"))?;
        if module.layout.big_endian {
            return Err(unsupported("a big-endian layout"));
        }
        self.load_globals()?;
        let arguments = self.pass_arguments(kernel)?;
        for group in launch.group_ids() {
            self.group = group;
            self.memory.forget_local();
            let mut items = Vec::new();
            for (index, id) in launch.local_ids().into_iter().enumerate() {
                let mut item = Item::new(index, id);
                self.enter(&mut item, kernel, arguments.clone())?;
                items.push(item);
            }
            self.run_group(&mut items)?;
        }
        let buffers =
            launch.arguments.iter().zip(&arguments).filter(|pair| matches!(pair.0, Argument::Buffer(_)));
        buffers.map(|(_, address)| self.contents(address.bits()?)).collect::<Flow<_>>().map(Buffers)
    }

    fn pass_arguments(&mut self, kernel: GlobalId) -> Flow<Vec<Datum>> {
        let types = self.module[kernel].body().ok_or_else(|| unsupported("a missing kernel"))?.arg_types();
        if types.len() != self.launch.arguments.len() {
            return Err(unsupported("a launch with the wrong number of arguments"));
        }
        let mut data = Vec::new();
        for (position, (&ty, argument)) in types.iter().zip(&self.launch.arguments).enumerate() {
            let by_value = self.parameter(kernel, position).has(AttrKind::ByVal);
            data.push(match (argument, self.module.pools.address_space(ty)) {
                (Argument::Buffer(bytes), Some(space)) => {
                    self.memory.allocate(Image::of(bytes), 64, space)?
                }
                (Argument::Value(bytes), Some(space)) if by_value => {
                    self.memory.allocate(Image::of(bytes), 64, space)?
                }
                (Argument::Local(size), Some(space)) => {
                    self.memory.allocate(Image::unset(*size), 64, space)?
                }
                (Argument::Value(bytes), _) if bytes.len() >= self.store_size(ty)? => {
                    self.decode(ty, &Image::of(bytes), 0)?
                }
                _ => return Err(unsupported(format!("argument {position}, which does not fit its type"))),
            });
        }
        Ok(data)
    }

    fn run_group(&mut self, items: &mut [Item<'m>]) -> Flow {
        loop {
            for subgroup in items.chunks_mut(LANES) {
                loop {
                    subgroup.iter_mut().try_for_each(|item| self.advance(item))?;
                    let Some(first) = subgroup.iter().position(|item| item.status == Status::AtSubgroup)
                    else {
                        break;
                    };
                    self.meet(subgroup).map_err(|fault| self.locate(fault, &subgroup[first]))?;
                }
            }
            let Some(first) = items.iter().find(|item| item.status == Status::AtBarrier) else {
                return Ok(());
            };
            require(items.iter().all(|item| item.is_with(first)), "only some work-items reach a barrier")
                .map_err(|fault| self.locate(fault, first))?;
            items.iter_mut().for_each(|item| item.resume(Datum::Poison));
        }
    }
}
