//! Takes globals out of a module. That shifts the ids of later ones, in constants and metadata too.

use std::sync::atomic::{AtomicUsize, Ordering};

use attrium_ir::{
    ConstantExpr, ConstantKind, EntityRef, Global, GlobalId, GlobalKind, MdRef, Module, Pools, Value,
    ValueKind,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Removes these globals, given in order, and passes the uses of each to its successor.
/// One that has uses and no successor stays, at the end; the new ids of those are returned.
pub(super) fn retire(module: &mut Module, retired: &[(GlobalId, Option<GlobalId>)]) -> Vec<GlobalId> {
    let mut is_retired = vec![false; module.globals.len()];
    retired.iter().for_each(|(id, _)| is_retired[id.index()] = true);
    let mut order: Vec<GlobalId> = module.globals.keys().filter(|id| !is_retired[id.index()]).collect();
    let kept = order.len();
    order.extend(retired.iter().filter(|(_, successor)| successor.is_none()).map(|(id, _)| id));
    let mut new_ids = vec![GlobalId::new(0); module.globals.len()];
    order.iter().enumerate().for_each(|(new, old)| new_ids[old.index()] = GlobalId::new(new));
    for (id, successor) in retired.iter().filter_map(|&(id, successor)| Some((id, successor?))) {
        new_ids[id.index()] = new_ids[successor.index()];
    }

    let mut old: Vec<Option<Global>> =
        std::mem::take(&mut module.globals).into_iter().map(|g| Some(g.1)).collect();
    let mut globals: Vec<Global> = order.iter().filter_map(|id| old[id.index()].take()).collect();
    let needed = AtomicUsize::new(kept);
    let mapper =
        || Mapper { pools: &module.pools, new_ids: &new_ids, kept, needed: &needed, done: <_>::default() };
    globals.par_iter_mut().for_each_init(mapper, Mapper::global);
    let mut mapper = mapper();
    module.metadata.map_references(|reference| match reference.as_constant() {
        Some(constant) => MdRef::constant(mapper.value(constant)),
        None => reference,
    });
    globals.truncate(needed.into_inner());
    module.globals = globals.into_iter().collect();
    (kept..module.globals.len()).map(GlobalId::new).collect()
}

struct Mapper<'a> {
    pools: &'a Pools,
    new_ids: &'a [GlobalId],
    kept: usize,
    /// One more than the largest new id in use, and at least `kept`.
    needed: &'a AtomicUsize,
    done: FxHashMap<Value, Value>,
}

impl Mapper<'_> {
    fn global(&mut self, global: &mut Global) {
        let mut map = |value: &mut Value| *value = self.value(*value);
        match &mut global.kind {
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => map(target),
            GlobalKind::Variable(variable) => variable.initializer.iter_mut().for_each(map),
            GlobalKind::Function(f) => {
                [&mut f.prefix, &mut f.prologue, &mut f.personality].into_iter().flatten().for_each(map);
                f.body.iter_mut().for_each(|body| body.map_values(|value| self.value(value)));
            }
        }
    }

    fn id(&self, old: GlobalId) -> GlobalId {
        let new = self.new_ids[old.index()];
        if new.index() >= self.kept {
            self.needed.fetch_max(new.index() + 1, Ordering::Relaxed);
        }
        new
    }

    /// Recurses only as deep as the readers let constants nest.
    fn value(&mut self, value: Value) -> Value {
        let constant = match value.kind() {
            ValueKind::Global(id) => return self.id(id).into(),
            ValueKind::Const(id) => self.pools.constant(id),
            _ => return value,
        };
        let operands: Vec<Value>;
        let kind = match constant.kind {
            ConstantKind::BlockAddress(id, block) => ConstantKind::BlockAddress(self.id(id), block),
            ConstantKind::DsoLocalEquivalent(id) => ConstantKind::DsoLocalEquivalent(self.id(id)),
            ConstantKind::NoCfi(id) => ConstantKind::NoCfi(self.id(id)),
            kind if kind.operands().is_empty() => return value,
            kind => {
                if let Some(&done) = self.done.get(&value) {
                    return done;
                }
                operands = kind.operands().iter().map(|&operand| self.value(operand)).collect();
                match kind {
                    ConstantKind::Expr(expr) => {
                        ConstantKind::Expr(ConstantExpr { operands: &operands, ..expr })
                    }
                    ConstantKind::PtrAuth(_) => ConstantKind::PtrAuth(&operands),
                    ConstantKind::Splat(_) => ConstantKind::Splat(operands[0]),
                    _ => ConstantKind::Aggregate(&operands),
                }
            }
        };
        let new = if kind == constant.kind { value } else { self.pools.intern_constant(constant.ty, kind) };
        self.done.insert(value, new);
        new
    }
}
