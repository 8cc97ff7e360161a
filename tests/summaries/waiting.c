// A loop that waits for another thread may be in one library, and what it polls in another.
// fails: --function locks --never-calls @lock => spins
// fails: --function retries --never-calls @lock => spins
// fails: --function waits_below --never-calls @lock => spins
// fails: --function waits_above --never-calls @lock => spins
// holds: --function counts --never-calls @lock --never-calls @block
// holds: --function drains --never-calls @lock
// broken: --function counts --require nosync => waiting.c:21: count
// broken: --function blinks --never-calls @io => register
// fails: --function traps --never-calls @alloc => assembly
// broken: --function scales --require nofloat
// holds: --function counts --require nofloat
#include <stdatomic.h>
int try_lock(void), is_ready(void), is_done(void), scale(int), take(int *);
void lock(void), count(void), await_ready(void), await_done(void), blink(void), enter_kernel(void), drain(int *);

#if PART == 2
static atomic_int held, total, ready;
int try_lock(void) { return !atomic_exchange(&held, 1); }
void lock(void) { while (atomic_exchange(&held, 1)) {} }
void count(void) { atomic_fetch_add(&total, 1); }
void set_ready(void) { ready = 1; }
int is_ready(void) { return ready; }
int take(int *left) { return (*left)--; }
void blink(void) { *(volatile int *)0x40001000 = 1; }
void enter_kernel(void) { __asm__ volatile("call *%%rax" ::: "memory"); }
int scale(int x) { return x * 1.5; }
#elif PART == 1
void await_ready(void) { while (!is_ready()) {} }
void await_done(void) { while (!is_done()) {} }
void drain(int *left) { while (take(left)) {} }
#else
atomic_int done;
int is_done(void) { return done; }
void locks(void) { lock(); }
void retries(void) { while (!try_lock()) {} }
void waits_below(void) { await_ready(); }
void waits_above(void) { await_done(); }
void counts(void) { count(); }
void drains(int *left) { drain(left); }
void blinks(void) { blink(); }
void traps(void) { enter_kernel(); }
int scales(int x) { return scale(x); }
#endif
