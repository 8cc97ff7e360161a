//! The functions at which a program is entered: `main`, tasks, handlers, and for a library what its users call.

use std::collections::BTreeMap;

use attrium_attributes::why::functions_in;
use attrium_ir::{GlobalId, Module};
use attrium_program::has_operating_system;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Names, Source, public};

/// The functions that run an argument on a stack of its own.
pub(crate) const STARTERS: &str = "pthread_create thrd_create clone CreateThread _beginthreadex xTaskCreate \
    xTaskCreateStatic xTaskCreatePinnedToCore xTaskCreateStaticPinnedToCore xTaskCreateAffinitySet osThreadNew \
    k_thread_create z_impl_k_thread_create _tx_thread_create _txe_thread_create chThdCreateStatic chThdCreateFromHeap \
    rt_thread_create rt_thread_init OSTaskCreate OSTaskCreateExt task_create kthread_create thread_create";

const INSTALLERS: &str = "signal __sysv_signal sysv_signal bsd_signal sigset";

/// Parts of the names of vector tables and of their sections.
const VECTOR_TABLES: [&str; 5] = ["vector", "intvec", "isr", "__interrupts", "__exceptions"];

/// How an entry comes to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The program starts there.
    Main,
    /// A thread or a task starts there, on a stack of its own.
    Task,
    /// It handles an interrupt or a signal, on top of whatever runs.
    Interrupt,
    /// Other code calls it.
    Function,
}

impl Role {
    /// The heading of a list of such entries.
    pub(crate) fn heading(self) -> &'static str {
        match self {
            Self::Main => "Start",
            Self::Task => "Tasks and threads",
            Self::Interrupt => "Interrupt and signal handlers",
            Self::Function => "Functions",
        }
    }
}

/// The definitions that start the program or a task, or that handle an interrupt.
pub(crate) fn roles(source: &Source<'_>) -> BTreeMap<GlobalId, Role> {
    let module = source.module;
    let (mut found, is_firmware) = (Vec::new(), !has_operating_system(module));
    let is_in = |list: &str, id| list.split_whitespace().any(|word| word.as_bytes() == module.name(id));
    for (id, global) in module.globals.iter() {
        let label = || [module.name(id), module.pools.bytes(global.section)].concat().to_ascii_lowercase();
        let is_table = || VECTOR_TABLES.iter().any(|part| String::from_utf8_lossy(&label()).contains(part));
        if let Some(table) =
            global.variable().and_then(|it| it.initializer).filter(|_| is_firmware && is_table())
        {
            found.extend(functions_in(module, table).into_iter().map(|handler| (handler, Role::Interrupt)));
        }
        let Some(body) = global.body() else { continue };
        let name = source.name(id).plain();
        let is_named_handler = is_firmware && (name.ends_with("_Handler") || name.ends_with("IRQHandler"));
        if is_named_handler || attrium_frontend::link::handles_interrupts(module, id) {
            found.push((id, Role::Interrupt));
        }
        // Rust's `main` is called by way of the standard library, which is no use to start from.
        let is_rust_main = source.name(id).is_rust() && name.split("::").skip(1).eq(["main"]);
        if name == "main"
            || is_rust_main
            || is_firmware && matches!(name, "Reset_Handler" | "Reset" | "_start")
        {
            found.push((id, Role::Main));
        }
        for (_, call) in body.calls() {
            let handed = call.args.iter().filter_map(|&argument| module.direct_callee(argument));
            let mut handed = handed.peekable();
            match module.direct_callee(call.callee).filter(|_| handed.peek().is_some()) {
                Some(callee) if is_in(STARTERS, callee) => found.extend(handed.map(|it| (it, Role::Task))),
                Some(callee) if is_in(INSTALLERS, callee) => {
                    found.extend(handed.map(|it| (it, Role::Interrupt)))
                }
                _ => {}
            }
        }
    }
    found.retain(|entry| module[entry.0].body().is_some());
    if found.iter().any(|&(id, role)| role == Role::Main && source.name(id).is_rust()) {
        found.retain(|entry| module.name(entry.0) != b"main");
    }
    // Of a function's roles, the first counts.
    found.sort_by_key(|entry| std::cmp::Reverse(entry.1));
    found.into_iter().collect()
}

/// Those, and the public functions if the program has no start.
pub(crate) fn entries(module: &Module, names: &Names) -> BTreeMap<GlobalId, Role> {
    let mut found = roles(&Source::new(module, names));
    if !found.values().any(|&role| role == Role::Main) {
        public::definitions(module, names)
            .into_iter()
            .for_each(|id| _ = found.entry(id).or_insert(Role::Function));
    }
    found
}
