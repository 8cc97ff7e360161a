//! The functions that belong to a set by their names, whatever their bodies do.

use attrium_attributes::why::Optimised;
use attrium_ir::Module;
use attrium_program::models::{Activities, Models};

use crate::{Name, Pattern};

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

/// Through these, Rust's standard library calls the program's own allocator. An inlined copy of that has their lines.
const INTO_RUST_HEAP: &str =
    "alloc::alloc::alloc alloc::alloc::alloc_zeroed alloc::alloc::realloc* alloc::alloc::dealloc*";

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

/// Knows the functions by name.
pub(super) struct Sets<'s> {
    models: &'s Models,
    panics: Set,
    heaps: Set,
    waits: Set,
    polled_too_often: Set,
}

impl<'s> Sets<'s> {
    pub fn new(module: &Module, models: &'s Models) -> Self {
        let [panics, mut heaps, waits, polled_too_often] =
            [PANICS, HEAPS, WAITS, POLLED_TOO_OFTEN].map(Set::new);
        let is_rust_allocator =
            |id| module.name(id).ends_with(b"__rust_alloc") && Optimised::new(module).may_have_inlined(id);
        if module.globals.keys().any(is_rust_allocator) {
            heaps.0.extend(Set::new(INTO_RUST_HEAP).0);
        }
        Self { models, panics, heaps, waits, polled_too_often }
    }

    pub fn starts_panic(&self, name: &Name) -> bool {
        self.panics.contains(name)
    }

    pub fn is_poller_at_fault(&self, name: &Name) -> bool {
        self.polled_too_often.contains(name)
    }

    /// What a function is there to do, even if the program defines it.
    pub fn activities(&self, name: &Name) -> Option<Activities> {
        // With only line tables, an inlined operator has no symbol.
        let symbol = match name.plain() {
            "operator new" | "operator new[]" if name.is_last_part => "_Znwm",
            "operator delete" | "operator delete[]" if name.is_last_part => "_ZdlPv",
            _ => &name.symbol,
        };
        self.models
            .of_allocator(symbol.as_bytes())
            .or_else(|| self.heaps.contains(name).then_some(Activities::ALLOCATE | Activities::FREE))
            .or_else(|| self.waits.contains(name).then_some(Activities::LOCK))
    }
}
