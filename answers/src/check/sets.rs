//! The functions that belong to a set by their names, whatever their bodies do.

use aho_corasick::AhoCorasick;
use attrium_attributes::why::{Optimised, Ruling, functions_in};
use attrium_ir::{GlobalId, Module};
use attrium_program::models::{Activities, Hazards, Models};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::own::Owner;
use crate::{Name, Names, Pattern, Source};

/// The ways into a Rust panic. `nounwind` says nothing of them, since with `panic=abort` all code has it.
const PANICS: &str = "core::panicking::* *rust_begin_unwind std::panicking::begin_panic* std::panicking::panic_with_hook \
    std::panicking::rust_panic* std::panicking::resume_unwind std::panic::resume_unwind std::panic::panic_any";

/// The heaps of Rust, of real-time systems and kernels, and the common replacements for `malloc`.
const HEAPS: &str = "*GlobalAlloc>::alloc *GlobalAlloc>::alloc_zeroed *GlobalAlloc>::realloc *GlobalAlloc>::dealloc \
    pvPortMalloc* pvPortCalloc vPortFree* k_malloc k_calloc k_realloc k_aligned_alloc k_free k_heap_*alloc k_heap_free \
    sys_heap_*alloc sys_heap_free sys_multi_heap_*alloc sys_multi_heap_free z_thread_malloc z_thread_aligned_alloc \
    tx_byte_allocate tx_byte_release _tx_byte_allocate _tx_byte_release chHeapAlloc* \
    chHeapFree rt_malloc rt_calloc rt_realloc rt_free heap_caps_*alloc heap_caps_free kmm_*alloc kmm_free kmalloc \
    __kmalloc* kzalloc krealloc kfree vmalloc vfree _malloc_r _calloc_r _realloc_r _memalign_r _free_r tlsf_malloc \
    tlsf_realloc tlsf_memalign tlsf_free je_malloc je_calloc je_realloc je_free mi_malloc* mi_zalloc* mi_calloc* \
    mi_realloc* mi_free tc_malloc tc_calloc tc_realloc tc_free";

/// Where locks are taken and threads wait. Rust's do so by a bare system call, which no model could tell from any other.
const WAITS: &str = "std::sys::*::futex_wait std::sys::sync::*_contended std::sys::sync::*::park* \
    std::sys::sync::once::*::call xQueueSemaphoreTake xQueueTakeMutexRecursive xQueueReceive xQueuePeek xQueueGenericSend \
    xEventGroupWaitBits xEventGroupSync ulTask*NotifyTake xTask*NotifyWait xStreamBufferSend xStreamBufferReceive \
    *k_mutex_lock *k_sem_take *k_condvar_wait *k_msgq_get *k_msgq_put *k_queue_get *k_thread_join *k_event_wait* k_spin_lock \
    *k_poll *k_stack_pop *k_pipe_get *k_pipe_put *k_pipe_read *k_pipe_write k_mbox_get k_mbox_put *k_futex_wait \
    *k_timer_status_sync k_work_flush k_sched_lock sys_mutex_lock sys_sem_take z_pend_curr vTaskSuspendAll \
    vTaskEnterCritical vPortEnterCritical xPortEnterCritical* xQueueSelectFromSet \
    osMutexAcquire osMutexWait osSemaphoreAcquire osSemaphoreWait osMessageQueueGet osEventFlagsWait osThreadFlagsWait \
    *tx_mutex_get *tx_semaphore_get *tx_queue_receive chMtxLock chSemWait* chCondWait* rt_mutex_take rt_sem_take \
    nxmutex_lock nxsem_wait* __malloc_lock __retarget_lock_acquire*";

/// Those of the waits that only keep other tasks out, and put none to sleep.
const CRITICAL_SECTIONS: &str =
    "k_sched_lock k_spin_lock vTaskSuspendAll v*EnterCritical xPortEnterCritical* __malloc_lock";

/// Where the tasks of real-time systems sleep for a time.
const SLEEPS: &str = "vTaskDelay ?TaskDelayUntil vTaskSuspend *k_sleep *k_msleep *k_usleep osDelay osDelayUntil \
    *tx_thread_sleep chThdSleep* rt_thread_delay rt_thread_mdelay OSTimeDly*";

/// Through these, Rust's standard library calls the program's own allocator. An inlined copy of that has their lines.
const INTO_RUST_HEAP: &str =
    "alloc::alloc::alloc alloc::alloc::alloc_zeroed alloc::alloc::realloc* alloc::alloc::dealloc*";

/// Where Rust's standard library starts a process. What it does to that end, such as making a pair of sockets, is not
/// what its caller asks for.
const SPAWNS: &str = "std::sys::process::*::Command::spawn std::sys::process::*::Command::exec";

/// What an `async fn` does if it is polled after its end, which is the fault of whoever polls it.
const POLLED_TOO_OFTEN: &str = "core::panicking::panic_const::panic_const_async_fn_resumed*";

struct Set(Vec<Pattern>);

impl Set {
    fn new(patterns: &str) -> Self {
        Self(patterns.split_whitespace().map(Pattern::new).collect())
    }

    fn contains(&self, name: &Name) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

/// What a function is there to do, even if the program defines it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Purpose {
    starts_panic: bool,
    is_poller_at_fault: bool,
    blocks: bool,
    spawns: bool,
    drops_error: bool,
    activities: Option<Activities>,
}

/// Knows the program's functions by name.
pub(super) struct Sets<'s> {
    pub models: &'s Models,
    /// By symbol, for those that have any.
    purposes: FxHashMap<String, Purpose>,
}

/// The destructors in the program's tables for `dyn Error`.
pub(super) fn error_destructors(module: &Module, names: &Names) -> Vec<GlobalId> {
    let has_errors = names.of_functions().any(|(name, _)| name.whole().contains("core::error::Error"));
    let tables =
        module.globals.values().filter(|_| has_errors).filter_map(|global| global.variable()?.initializer);
    let is_of_error =
        |table: &Vec<GlobalId>| table.iter().any(|&id| names[id].whole().contains("core::error::Error"));
    let mut found: Vec<GlobalId> =
        tables.map(|table| functions_in(module, table)).filter(is_of_error).flatten().collect();
    // A destructor may have been merged with any function that has its code, so the methods are what is left out.
    found.retain(|&id| {
        !["core::error::Error", "core::fmt::"].iter().any(|part| names[id].whole().contains(part))
            || names[id].plain().ends_with("drop_in_place")
    });
    found.sort_unstable();
    found.dedup();
    found
}

/// The functions outside the standard library that a panic may run, with `None` for a hook that the program sets.
pub(super) fn run_by_panics(module: &Module, names: &Names) -> Vec<Option<GlobalId>> {
    let (source, mut found) = (Source::new(module, names), Vec::new());
    let is_hook_setter = |id: GlobalId| {
        matches!(names[id].plain(), "std::panicking::set_hook" | "std::panicking::update_hook")
    };
    for (id, body) in module
        .definitions()
        .filter(|entry| names[entry.0].is_rust() || names[entry.0].plain() == "rust_begin_unwind")
    {
        let name = names[id].whole();
        let formats = name.ends_with(">::fmt") && name.contains("core::fmt::");
        let sets_hook =
            || body.calls().filter_map(|(_, call)| module.direct_callee(call.callee)).any(is_hook_setter);
        if source.owner(id) != Owner::System {
            found.extend((formats || name.ends_with("rust_begin_unwind")).then_some(Some(id)));
            found.extend(sets_hook().then_some(None));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

impl<'s> Sets<'s> {
    pub fn new<'n>(
        module: &Module,
        models: &'s Models,
        names: impl ParallelIterator<Item = &'n Name> + Clone,
    ) -> Self {
        let [panics, mut heaps, waits, critical_sections, sleeps, polled_too_often] =
            [PANICS, HEAPS, WAITS, CRITICAL_SECTIONS, SLEEPS, POLLED_TOO_OFTEN].map(Set::new);
        let is_rust_allocator =
            |id| module.name(id).ends_with(b"__rust_alloc") && Optimised::new(module).may_have_inlined(id);
        if module.globals.keys().any(is_rust_allocator) {
            heaps.0.extend(Set::new(INTO_RUST_HEAP).0);
        }
        // `pre_exec` has the child run a closure of the program's.
        let runs_closures =
            names.clone().any(|name| name.plain().ends_with("Command::pre_exec") && name.is_instance);
        let spawns = Set::new(if runs_closures { "" } else { SPAWNS });
        // Most names have no part of any pattern, which one pass over them shows.
        let patterns = [&panics, &heaps, &waits, &sleeps, &spawns].into_iter().flat_map(|set| &set.0);
        let parts = AhoCorasick::new(patterns.map(Pattern::telling_part)).expect("the patterns are few");
        let purpose = |name: &Name| {
            let may_match = name.spellings().any(|spelling| parts.is_match(spelling));
            let is_in = |set: &Set| may_match && set.contains(name);
            // With only line tables, an inlined operator has no symbol.
            let symbol = match name.plain() {
                "operator new" | "operator new[]" if name.is_last_part => "_Znwm",
                "operator delete" | "operator delete[]" if name.is_last_part => "_ZdlPv",
                _ => &name.symbol,
            };
            let (starts_panic, is_wait) = (is_in(&panics), is_in(&waits));
            let purpose = Purpose {
                starts_panic,
                is_poller_at_fault: starts_panic && polled_too_often.contains(name),
                blocks: is_wait && !critical_sections.contains(name) || is_in(&sleeps),
                spawns: is_in(&spawns),
                drops_error: name.plain() == "core::ptr::drop_in_place"
                    && ["Error>", "Custom>"]
                        .iter()
                        .any(|end| name.whole().ends_with(&format!("<std::io::error::{end}"))),
                activities: (models.of_allocator(symbol.as_bytes()))
                    .or_else(|| is_in(&heaps).then_some(Activities::ALLOCATE | Activities::FREE))
                    .or(is_wait.then_some(Activities::LOCK)),
            };
            (purpose != Purpose::default()).then(|| (name.symbol.clone(), purpose))
        };
        Self { models, purposes: names.filter_map(purpose).collect() }
    }

    fn purpose(&self, name: &Name) -> Purpose {
        self.purposes.get(&name.symbol).copied().unwrap_or_default()
    }

    pub fn starts_panic(&self, name: &Name) -> bool {
        self.purpose(name).starts_panic
    }

    pub fn is_poller_at_fault(&self, name: &Name) -> bool {
        self.purpose(name).is_poller_at_fault
    }

    pub fn activities(&self, name: &Name) -> Option<Activities> {
        self.purpose(name).activities
    }

    /// Whether a function is in one of these sets, even if the program defines it.
    pub fn has_hazard(&self, name: &Name, wanted: Hazards) -> bool {
        wanted.contains(Hazards::BLOCK) && self.purpose(name).blocks
            || wanted.contains(Hazards::PROCESS) && self.purpose(name).spawns
            || wanted.contains(Hazards::SIGNAL_UNSAFE) && self.activities(name).is_some()
    }

    /// What a rule against these sets says of a function of Rust's standard library.
    pub fn of_standard(&self, name: &Name, forbidden: Hazards) -> Option<Ruling> {
        match self.purpose(name) {
            it if it.spawns
                && forbidden.intersects(Hazards::FILE | Hazards::NETWORK | Hazards::ENVIRONMENT) =>
            {
                Some(Ruling::Allowed)
            }
            it => (it.drops_error && !forbidden.is_empty()).then_some(Ruling::DropsError),
        }
    }

    /// Whether a function of a library is there for one of these sets.
    pub fn is_listed(&self, name: &Name, wanted: Hazards) -> bool {
        let symbol = name.symbol.as_bytes();
        self.models.membership(symbol).surely.intersects(wanted)
            || wanted.contains(Hazards::ABORT) && attrium_attributes::why::aborts(symbol)
    }
}
