// flags: -O2
// check: --function ask --never-calls fail
// expect: fail
// LLVM says that `hand_over` writes only its argument, but another thread answers while it waits.
#include <stdatomic.h>
__attribute__((noinline)) void hand_over(atomic_int *turn, ...) {
  atomic_store(turn, 1);
  while (atomic_load(turn) != 2) {}
}
__attribute__((optnone, noinline)) void ask(atomic_int *turn) {
  extern int answer;
  extern void fail(void);
  answer = 0;
  hand_over(turn);
  if (answer) fail();
}
