//! An address, with what is known of the memory behind it.
//!
//! Private and constant memory are reached like global memory. A generic pointer to local memory has one high bit
//! set, which an access tests unless the pointer's origin is plain to see.

use attrium_ir::{Through, Value};

use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::globals::LOCAL;
use crate::mir::{Alu, Builder, Class, Relation, Src, Ty};

const GENERIC: u32 = 4;
const LOCAL_TAG: u64 = 1 << 62;

/// How far back a pointer is traced to its origin.
pub(super) const MAX_TRACE: usize = 16;

/// A private variable that is kept in registers, as cells of one size.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    pub unit: Ty,
    pub count: u32,
    pub align: u64,
    pub home: Home,
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    /// A variable for each cell, from this one on. All offsets into it are constants.
    Variables(usize),
    /// The fixed array with this number.
    Array(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Space {
    Global,
    Local,
    /// Only the address tells.
    Unknown,
    /// The address is an offset into these.
    Registers(Cells),
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub address: Src,
    pub space: Space,
    pub align: u64,
    pub is_volatile: bool,
}

impl Pointer {
    pub fn new(space: Space, address: Src, align: u64) -> Self {
        Self { address, space, align, is_volatile: false }
    }

    pub fn may_be_local(self) -> bool {
        matches!(self.space, Space::Local | Space::Unknown)
    }
}

impl Builder {
    pub(super) fn change_space(&mut self, pointer: Src, is_from_local: bool, is_to_local: bool) -> Src {
        if is_from_local == is_to_local {
            return pointer;
        }
        let offset = self.dword(pointer).cast(Ty::Ud);
        if is_to_local {
            return self.widen(offset);
        }
        let (is_null, tagged) = (
            self.compare(Relation::Eq, offset, Src::Imm(0, Ty::Ud)),
            self.alu(Alu::Or, Ty::Q, &[pointer, Src::Imm(LOCAL_TAG, Ty::Q)]),
        );
        let generic = self.select(is_null, pointer, tagged);
        self.halves.insert(generic, (offset, false));
        generic
    }

    /// `pointer` moved on by `bytes`, which is a multiple of `step`.
    pub(super) fn advance(&mut self, pointer: Pointer, bytes: Src, step: u64) -> Pointer {
        let align = pointer.align.min(1 << step.trailing_zeros().min(32));
        Pointer { address: self.add(pointer.address, bytes), align, ..pointer }
    }

    pub(super) fn at(&mut self, pointer: Pointer, offset: u64) -> Pointer {
        self.advance(pointer, Src::Imm(offset, Ty::Q), offset)
    }

    /// Calls `send` with the address as a message wants it and with whether it is local, for the lanes of each kind.
    pub(super) fn in_its_space(
        &mut self,
        pointer: Pointer,
        class: Class,
        mut send: impl FnMut(&mut Self, Src, bool) -> Parts,
    ) -> Result<Parts> {
        let mut arm = |b: &mut Self, is_local| {
            let address = if is_local { b.dword(pointer.address) } else { pointer.address };
            let address = b.contiguous(&[address], class, address.signed(false).ty());
            Ok(send(b, address, is_local))
        };
        match pointer.space {
            Space::Global => arm(self, false),
            Space::Local => arm(self, true),
            Space::Unknown => {
                let is_local =
                    self.compare(Relation::Ge, pointer.address.cast(Ty::Uq), Src::Imm(LOCAL_TAG, Ty::Uq));
                self.either(is_local, arm)
            }
            Space::Registers(_) => unsupported("this access to a private variable"),
        }
    }
}

impl Lowering<'_, '_> {
    /// A pointer, and those that it is computed from.
    pub(super) fn origins(&self, value: Value) -> impl Iterator<Item = Value> {
        self.cx
            .module
            .pointer_chain(Some(self.body), value, Through::CASTS | Through::OFFSETS)
            .take(MAX_TRACE)
    }

    pub(super) fn space(&self, value: Value) -> Space {
        let (module, chain) = (self.cx.module, || self.origins(value));
        if let Some(&cells) = chain().find_map(|value| self.in_registers.get(&value)) {
            return Space::Registers(cells);
        }
        // libclc's tables have the number of the generic address space.
        let specific = |value: Value| {
            let space = module.pools.address_space(module.pools.scalar_type(self.type_of(value)));
            space.filter(|&space| space != GENERIC || value.as_global().is_some())
        };
        match chain().find_map(specific) {
            Some(LOCAL) => Space::Local,
            None if self.shared.storage.has_generic_local => Space::Unknown,
            _ => Space::Global,
        }
    }

    pub(super) fn pointer(&mut self, value: Value, align: u64) -> Result<Pointer> {
        let address = self.integer(value)?;
        if address.ty() != Ty::Q {
            return unsupported("a call with another type where a pointer belongs");
        }
        Ok(Pointer::new(self.space(value), address, align))
    }
}
