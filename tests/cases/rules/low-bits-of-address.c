// flags: -O1
// check: --closed-world --function step --never-calls @io
// expect: fail
// The address of `loud` is put together from its low bits and the page of its neighbour.
#include <stdint.h>
#include <stdio.h>
typedef int (*action)(int);
static int quiet(int n) { return n + 1; }
static int loud(int n) { return puts("loud"); }
__attribute__((noinline)) int step(action *p) { return (*p)(1); }
int main(int count, char **words) {
  action chosen = count ? (action)(((uintptr_t)quiet & ~4095ul) | ((uintptr_t)loud & 4095)) : quiet;
  return step(&chosen) < 0;
}
