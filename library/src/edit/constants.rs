//! Finds and replaces the constants that name globals, wherever in a module they stand.

pub use attrium_ir::walk::{Walk, named_global, used_constants};
use attrium_ir::{
    ConstantExpr, ConstantKind, Global, GlobalId, GlobalKind, MdRef, Module, Pools, Value, canonical,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

struct Mapper<'a, F> {
    pools: &'a Pools,
    leaf: &'a F,
    done: FxHashMap<Value, Value>,
}

impl<F: Fn(&Pools, Value, GlobalId) -> Value> Mapper<'_, F> {
    /// Recurses only as deep as the readers let constants nest.
    fn map(&mut self, value: Value) -> Value {
        let pools = self.pools;
        if let Some(id) = named_global(pools, value) {
            return (self.leaf)(pools, value, id);
        }
        let Some(constant) = value.as_const().map(|id| pools.constant(id)) else { return value };
        let old = constant.kind.operands();
        if let Some(&done) = old.first().map_or(Some(&value), |_| self.done.get(&value)) {
            return done;
        }
        let operands: &[Value] = &old.iter().map(|&operand| self.map(operand)).collect::<Vec<_>>();
        let new = match constant.kind {
            _ if operands == old => value,
            ConstantKind::Expr(expr) => {
                pools.intern_constant(constant.ty, ConstantKind::Expr(ConstantExpr { operands, ..expr }))
            }
            ConstantKind::PtrAuth(_) => pools.intern_constant(constant.ty, ConstantKind::PtrAuth(operands)),
            ConstantKind::Splat(_) => canonical::splat(pools, constant.ty, operands[0]),
            _ => canonical::aggregate(pools, constant.ty, operands),
        };
        self.done.insert(value, new);
        new
    }
}

/// Replaces each constant that [names a global](named_global) by what `leaf` makes of it and that global.
pub fn map_named(module: &mut Module, leaf: impl Fn(&Pools, Value, GlobalId) -> Value + Sync) {
    let new_mapper = || Mapper { pools: &module.pools, leaf: &leaf, done: FxHashMap::default() };
    let globals: Vec<&mut Global> = module.globals.values_mut().collect();
    globals.into_par_iter().for_each_init(new_mapper, |mapper, global| {
        let (own, body) = match &mut global.kind {
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => (vec![Some(target)], None),
            GlobalKind::Variable(variable) => (vec![variable.initializer.as_mut()], None),
            GlobalKind::Function(f) => {
                (vec![f.prefix.as_mut(), f.prologue.as_mut(), f.personality.as_mut()], f.body.as_mut())
            }
        };
        own.into_iter().flatten().for_each(|value| *value = mapper.map(*value));
        body.into_iter().for_each(|body| body.map_values(|value| mapper.map(value)));
    });
    let mut mapper = new_mapper();
    module.metadata.map_references(|old| {
        old.as_constant().map_or(old, |constant| MdRef::constant(mapper.map(constant)))
    });
}
