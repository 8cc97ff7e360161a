//! Decides which identified structs of the inputs are the same type.
//!
//! Two are the same if they have the same fields and the same name, a numeric suffix aside. An opaque one
//! becomes the first of its name that has fields, unless another struct contains it: then two inputs could
//! each complete the other's opaque struct, and the result would contain itself.

use attrium_ir::{EntityRef, Pools, StructBody, Symbol, Type, TypeId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::mover::{IdMap, Tables, map_type};
use super::{Namer, Unit};

/// Gives every identified struct of every unit its type in `pools`.
pub(super) fn merge(units: &[Unit], tables: &[Tables], pools: &Pools) {
    let structs: Vec<_> = units.par_iter().map(|unit| structs_by_name(&unit.module.pools)).collect();
    let mut merger = Merger {
        to: pools,
        known: FxHashMap::default(),
        first: FxHashMap::default(),
        namer: Namer::default(),
    };
    for opaque in [false, true] {
        for ((unit, tables), structs) in units.iter().zip(tables).zip(&structs) {
            let from = &unit.module.pools;
            for &ty in structs.iter().filter(|&&ty| from.struct_body(ty).is_none() == opaque) {
                merger.ty(from, &tables.types, ty, opaque);
            }
        }
    }
}

/// Sorted, because the order of their ids depends on the schedule. Those with no name come last.
fn structs_by_name(pools: &Pools) -> Vec<TypeId> {
    let named = |ty| match *pools.ty(ty) {
        Type::Named(name) => Some((name.is_empty(), pools.bytes(name), ty)),
        _ => None,
    };
    let mut structs: Vec<_> = (0..pools.type_count()).map(TypeId::new).filter_map(named).collect();
    structs.sort_unstable();
    structs.into_iter().map(|entry| entry.2).collect()
}

/// `struct.a` for `struct.a.12`.
fn stem(name: &[u8]) -> &[u8] {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    match name[..name.len() - digits].strip_suffix(b".") {
        Some(stem) if digits > 0 && !stem.is_empty() => stem,
        _ => name,
    }
}

struct Merger<'a> {
    to: &'a Pools,
    known: FxHashMap<(Symbol, Option<StructBody>), TypeId>,
    /// The first struct with fields, by stem.
    first: FxHashMap<Symbol, TypeId>,
    namer: Namer,
}

impl Merger<'_> {
    fn ty(&mut self, from: &Pools, ids: &IdMap, ty: TypeId, may_complete: bool) -> TypeId {
        if let Some(id) = ids.get(ty.index()) {
            return TypeId::from_u32(id);
        }
        let to = self.to;
        let mut part = |part| self.ty(from, ids, part, false);
        let merged = if let Type::Named(name) = *from.ty(ty) {
            let body = from.struct_body(ty).map(|body| StructBody {
                fields: body.fields.iter().copied().map(&mut part).collect(),
                packed: body.packed,
            });
            self.named(from.bytes(name), body, may_complete)
        } else {
            map_type(from, to, ty, part)
        };
        ids.set(ty.index(), merged.as_u32());
        merged
    }

    fn named(&mut self, name: &[u8], body: Option<StructBody>, may_complete: bool) -> TypeId {
        let stem = self.to.intern_symbol(stem(name));
        if let Some(&complete) = self.first.get(&stem).filter(|_| may_complete && !stem.is_empty()) {
            return complete;
        }
        *self.known.entry((stem, body)).or_insert_with_key(|(_, body)| {
            let ty = self.to.new_named_struct(self.namer.unique(self.to, self.to.intern_symbol(name)));
            if let Some(body) = body {
                self.to.set_struct_body(ty, body.clone());
                self.first.entry(stem).or_insert(ty);
            }
            ty
        })
    }
}
