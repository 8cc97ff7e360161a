//! Picks the members of libraries that a linker would take, in the order in which it would take them.
//!
//! A member is taken, whole, if it is the first to define a symbol that the program needs and does not have.
//! A weak reference needs nothing, and a weak definition is enough. As in lld, a member can also be taken
//! for a need that arises after its library was passed.

use std::sync::Arc;

use attrium_ir::{Linkage, Module};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Native, Unit, assembly, names};

/// One file's part in the choice.
#[derive(Default)]
struct Member<'a> {
    /// Its modules, by their indices.
    units: Vec<usize>,
    defined: Vec<&'a [u8]>,
    needed: Vec<&'a [u8]>,
    is_optional: bool,
}

impl<'a> Member<'a> {
    fn of_native(native: &'a Native) -> Self {
        let list = |names: &'a [Box<[u8]>]| names.iter().map(|name| &**name).collect();
        // A shared library is taken to come after the static ones, so it stands in the way of none.
        let defined = if native.is_shared { Vec::new() } else { list(&native.defined) };
        Self { units: Vec::new(), defined, needed: list(&native.needed), is_optional: native.is_library }
    }

    fn of_unit(index: usize, Unit { module, is_library, .. }: &'a Unit) -> Self {
        let mut member = Self {
            units: vec![index],
            defined: assembly::definitions(module).collect(),
            needed: assembly::words(module).into_iter().collect(),
            is_optional: *is_library && !is_crate(module),
        };
        // The order of a hash set must not decide that of the members.
        member.needed.sort_unstable();
        for (id, global) in module.globals.iter().filter(|(_, global)| !global.linkage.is_local()) {
            let name = names::plain(module.name(id));
            match global.linkage {
                Linkage::ExternWeak | Linkage::Appending => {}
                Linkage::AvailableExternally => member.needed.push(name),
                _ if !global.is_declaration() => member.defined.push(name),
                // The code generator turns `llvm.memcpy.p0.p0.i64` into a call of `memcpy`.
                _ => member.needed.push(match name.strip_prefix(b"llvm.") {
                    Some(intrinsic) => {
                        let stem = intrinsic.split(|&byte| byte == b'.').next();
                        stem.filter(|stem| names::is_in_c_library(stem)).unwrap_or(name)
                    }
                    None => name,
                }),
            }
        }
        member
    }
}

/// Whether rustc made the module. It links each crate that a program names, for its `#[used]` statics.
pub(super) fn is_crate(module: &Module) -> bool {
    let idents = module.metadata.named_nodes(&module.pools, "llvm.ident").iter();
    let mut producers = idents.filter_map(|&ident| module.metadata.tuple(ident)?.first()?.as_string());
    producers.any(|producer| module.pools.bytes(producer).starts_with(b"rustc "))
}

#[derive(Clone, Copy)]
enum State {
    Needed,
    /// This member would define it.
    Offered(usize),
    Defined,
}

struct Choice<'a> {
    members: &'a [Member<'a>],
    symbols: FxHashMap<&'a [u8], State>,
    is_taken: Vec<bool>,
    /// The units that were taken, in order.
    order: Vec<usize>,
}

impl<'a> Choice<'a> {
    /// Takes a member, and returns what it needs with the first need last.
    fn take(&mut self, index: usize) -> Vec<&'a [u8]> {
        let member = &self.members[index];
        if std::mem::replace(&mut self.is_taken[index], true) {
            return Vec::new();
        }
        self.order.extend(&member.units);
        self.symbols.extend(member.defined.iter().map(|&name| (name, State::Defined)));
        member.needed.iter().rev().copied().collect()
    }

    /// Meets the needs from the members that have been offered, depth first.
    fn meet(&mut self, mut needs: Vec<&'a [u8]>) {
        while let Some(name) = needs.pop() {
            if let State::Offered(index) = *self.symbols.entry(name).or_insert(State::Needed) {
                needs.extend(self.take(index));
            }
        }
    }

    fn offer(&mut self, index: usize) {
        for &name in &self.members[index].defined {
            if let State::Needed = self.symbols.entry(name).or_insert(State::Offered(index)) {
                let needs = self.take(index);
                return self.meet(needs);
            }
        }
    }
}

/// The program's units, and then those that it takes from libraries. `roots` are needed from outside.
pub(super) fn choose(units: Vec<Unit>, natives: &[Native], roots: &[&[u8]]) -> Vec<Unit> {
    if units.iter().all(|unit| !unit.is_library) {
        return units;
    }
    let of_units: Vec<_> =
        units.par_iter().enumerate().map(|(index, unit)| Member::of_unit(index, unit)).collect();
    let (mut members, mut natives): (Vec<Member>, _) = (Vec::new(), natives.iter().peekable());
    for (index, member) in of_units.into_iter().enumerate() {
        members
            .extend(std::iter::from_fn(|| natives.next_if(|n| n.position <= index)).map(Member::of_native));
        // The modules of one file share their name, and not just its spelling.
        let is_same_file = |unit: &usize| Arc::ptr_eq(&units[*unit].name, &units[index].name);
        match members.last_mut().filter(|last| last.units.iter().any(is_same_file)) {
            Some(last) => {
                last.units.extend(member.units);
                last.defined.extend(member.defined);
                last.needed.extend(member.needed);
            }
            None => members.push(member),
        }
    }
    members.extend(natives.map(Member::of_native));

    let is_taken = vec![false; members.len()];
    let mut choice = Choice { members: &members, symbols: FxHashMap::default(), is_taken, order: Vec::new() };
    let (optional, fixed): (Vec<usize>, _) =
        (0..members.len()).partition(|&index| members[index].is_optional);
    let mut needs = roots.to_vec();
    needs.extend(units.iter().flat_map(|unit| names::entry_points(&unit.module)).map(|name| name.as_bytes()));
    needs.extend(fixed.into_iter().flat_map(|index| choice.take(index)));
    choice.meet(needs);
    optional.into_iter().for_each(|index| choice.offer(index));

    let order = choice.order;
    let mut units: Vec<_> = units.into_iter().map(Some).collect();
    let mut taken: Vec<Unit> = order.into_iter().filter_map(|index| units[index].take()).collect();
    taken.sort_by_key(|unit| unit.is_library);
    taken
}
