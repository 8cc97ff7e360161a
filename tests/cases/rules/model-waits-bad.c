// flags: -O0 -g
// check: --function 'ask_*' --never-calls @lock --allow @alloc
// expect: fail all
#include <pthread.h>
#include <sched.h>
#include <threads.h>
struct wide { long words[4]; };
void ask_atomic(struct wide *from, struct wide *to) { __atomic_load(from, to, __ATOMIC_SEQ_CST); }
void ask_barrier(pthread_barrier_t *barrier) { pthread_barrier_wait(barrier); }
void ask_mutex(mtx_t *mutex) { mtx_lock(mutex); }
void ask_yield(void) { sched_yield(); }
