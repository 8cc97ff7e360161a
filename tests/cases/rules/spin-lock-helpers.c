// flags: -O0 -g
// check: --never-calls @lock --function 'take_*'
// expect: fail all
// However its try-lock is written, and whatever else its loop does, a spin lock waits.
#include <stdatomic.h>
struct lock { atomic_int flag; int owner; atomic_int depth; };
struct shared { struct lock *lock; long spins; int cancelled; };
static int try_owned(struct lock *l, int me) { if (atomic_exchange(&l->flag, 1)) return 0; l->owner = me; return 1; }
static int try_counted(struct lock *l) { int was = atomic_exchange(&l->flag, 1); if (!was) atomic_store(&l->depth, 1); return !was; }
void take_owned(struct lock *l, int me) { while (!try_owned(l, me)) {} }
void take_owned_behind_pointer(struct shared *s, int me) { while (!try_owned(s->lock, me)) {} }
void take_counting(struct shared *s) { while (!try_counted(s->lock)) s->spins++; }
void take_unless_cancelled(struct shared *s) { while (atomic_exchange(&s->lock->flag, 1) && !s->cancelled) s->spins++; }
