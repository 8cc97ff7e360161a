//! The threads that the library works on.

use std::sync::LazyLock;

/// Runs `work` on the caller's pool, or else on one whose stacks are large enough.
pub fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().stack_size(attrium_frontend::limits::STACK_BYTES).build().ok()
    });
    match rayon::current_thread_index().is_none().then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
