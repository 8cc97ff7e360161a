//! The sets that go by what a caller asks of a library: files, the network, sleeping and their like.

use attrium_ir::walk::globals_in;
use attrium_ir::{GlobalId, InstId, Module, Through};
use attrium_program::contract::Traits;
use attrium_program::models::{Hazards, Models};

use super::libraries::{aborts, inner_calls};
use crate::control::nounwind::throws;
use crate::framework::{LiveCall, Scope};

/// Each set, with the words for a call of a member, and of a function that may be one.
const TEXTS: [(Hazards, &str, &str); 7] = [
    (Hazards::BLOCK, "calls {}, which blocks", "calls {}, which may block"),
    (Hazards::ABORT, "calls {}, which aborts", "calls {}, which may abort"),
    (Hazards::FILE, "calls {}, which uses a file by its name", "calls {}, which may use a file by its name"),
    (Hazards::NETWORK, "calls {}, which uses the network", "calls {}, which may use the network"),
    (
        Hazards::PROCESS,
        "calls {}, which starts or signals a process",
        "calls {}, which may start or signal a process",
    ),
    (Hazards::ENVIRONMENT, "calls {}, which uses the environment", "calls {}, which may use the environment"),
    (
        Hazards::SIGNAL_UNSAFE,
        "calls {}, which is not async-signal-safe",
        "calls {}, which is not known to be async-signal-safe",
    ),
];

/// The words for a call of a function in one of these sets, and `is_certain`.
pub(super) fn text(sets: Hazards, is_certain: bool) -> Option<(&'static str, bool)> {
    let &(_, surely, possibly) = TEXTS.iter().find(|entry| sets.contains(entry.0))?;
    Some((if is_certain { surely } else { possibly }, is_certain))
}

/// What is wrong with a call of the library function `name`, if the `wanted` sets are forbidden.
pub(super) fn of_function(models: &Models, name: &[u8], wanted: Hazards) -> Option<(&'static str, bool)> {
    let mut sets = models.membership(name);
    sets.surely |= if aborts(name) { Hazards::ABORT } else { Hazards::empty() };
    text(sets.surely & wanted, true).or_else(|| text(sets.possibly & wanted, false))
}

/// The same for a panic. That it may read `RUST_BACKTRACE` and open files is not what its caller asks for.
pub(super) fn of_panic(wanted: Hazards) -> Option<&'static str> {
    match () {
        () if wanted.contains(Hazards::ABORT) => Some("calls {}, which panics, and so may abort"),
        () if wanted.intersects(Hazards::BLOCK | Hazards::SIGNAL_UNSAFE) => {
            Some("calls {}, which panics, and so may allocate, lock and print")
        }
        () => None,
    }
}

/// Whether a call may throw where nothing can catch, as in code that is compiled without exceptions.
pub(super) fn throws_in_vain(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let (module, library) = (scope.stage.program.module, &scope.stage.program.library);
    let may_throw = |callee| {
        let (name, does) = (module.name(callee), library.activities(callee).unwrap_or_default());
        module[callee].is_declaration()
            && (throws(name) || inner_calls(name, does).any(|inner| inner == "__cxa_throw"))
    };
    let is_unprepared = match scope.function.outline {
        Some(_) => scope.marks_at(call).has("in-vain"),
        None => {
            scope.function.contract.has(Traits::NO_UNWIND)
                && scope.view.call(call.site).destinations.is_empty()
        }
    };
    is_unprepared && call.site.callee.is_some_and(may_throw)
}

/// `environ` under each of its names, and the variables that start with its address.
pub(super) fn environment_variables(module: &Module) -> Vec<GlobalId> {
    let mut found: Vec<GlobalId> =
        ["environ", "_environ", "__environ"].iter().filter_map(|name| module.find_global(name)).collect();
    found.retain(|&id| !module[id].linkage.is_local());
    let holds_one = |id: &GlobalId| {
        let initializer = module[*id].variable().and_then(|it| it.initializer);
        globals_in(&module.pools, initializer).iter().any(|id| found.contains(id))
    };
    let holders: Vec<GlobalId> =
        module.globals.keys().filter(|_| !found.is_empty()).filter(holds_one).collect();
    found.extend(holders);
    found
}

/// Whether an operand of an instruction points into one of the `variables`.
pub(super) fn names_any(scope: Scope<'_>, inst: InstId, variables: &[GlobalId]) -> bool {
    let module = scope.stage.program.module;
    let base = |&operand| module.pointer_base(None, operand, Through::CASTS | Through::OFFSETS).as_global();
    let constants = || scope.view.body.operands(inst).iter().filter(|operand| operand.is_constant());
    !variables.is_empty() && constants().filter_map(base).any(|id| variables.contains(&id))
}
