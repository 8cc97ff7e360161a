//! The facts that no attribute can say and that only a rewrite can use.

use attrium_ir::{BlockId, ConstantKind, TypeId, Value};
use attrium_program::models::Activities;

use crate::facts::Simplifications;
use crate::framework::Scope;
use crate::values::Values;

impl Simplifications {
    pub(super) fn of(scope: Scope<'_>, values: Option<&Values<'_>>, frame_may_repeat: bool) -> Self {
        let (program, view, id) = (&*scope.stage.program, scope.view, scope.function.id);
        let (module, pools) = (program.module, &program.module.pools);
        let Some(body) = module[id].body() else { return Self::default() };

        let by_range = values.into_iter().flat_map(|values| &values.locals[scope.node].constants);
        let by_range = by_range.filter_map(|&(value, bits)| match module.type_of(&view.body, value) {
            TypeId::PTR => (!scope.function.null_is_valid).then(|| (value, pools.zero(TypeId::PTR))),
            ty => pools.int_bits(ty).map(|_| (value, pools.intern_constant(ty, ConstantKind::Int(bits)))),
        });
        let original = |(value, constant): (Value, Value)| {
            let value = value.as_inst().map_or(Some(value), |inst| view.original(inst).map(Value::from))?;
            (module.constant_type(constant) == Some(module.type_of(body, value))).then_some((value, constant))
        };
        let by_sets = scope.stage.constants.get(scope.node).into_iter().flatten().copied();
        let mut constants: Vec<(Value, Value)> = by_sets.chain(by_range).filter_map(original).collect();
        constants.sort_by_key(|entry| entry.0);
        constants.dedup_by_key(|entry| entry.0);

        let running = body.blocks().filter(|&block| scope.reach.is_live(view.body.terminator(block)));
        let mut dead_edges: Vec<(BlockId, BlockId)> = running
            .flat_map(|from| view.cfg.successors(from).iter().map(move |&to| (from, to)))
            .filter(|&(from, to)| !scope.reach.is_taken(view, from, to))
            .collect();
        dead_edges.sort_unstable();
        dead_edges.dedup();

        let heap_calls = body.calls().filter(|(_, call)| {
            let does =
                call.callee.as_global().and_then(|callee| program.library.activities_at(id, call, callee));
            does.is_some_and(|does| does.intersects(Activities::ALLOCATE | Activities::FREE))
        });
        let flags = scope.stage.flags.get(scope.node).into_iter().flatten();
        Self {
            constants,
            dead_edges,
            flags: flags.filter_map(|&(inst, flags)| Some((view.original(inst)?, flags))).collect(),
            unread_writes: program.points_to.usage.unread_writes[id].clone(),
            heap_calls: heap_calls.map(|entry| entry.0).collect(),
            frame_may_repeat,
        }
    }
}
