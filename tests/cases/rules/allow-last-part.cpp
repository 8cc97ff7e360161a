// flags: -O2 -gline-tables-only
// check: --function render --never-calls @alloc --allow Arena::take
// expect: fail
#include <cstdio>
#include <cstdlib>
struct Arena { char *top; void *take(int n) { return top += n; } } arena;
struct Queue { void *spare; void take() { spare = std::malloc(32); } } queue;
__attribute__((noinline)) void render() { arena.take(8); queue.take(); }
int main() { static char room[16]; arena.top = room; render(); std::printf("%d\n", queue.spare != nullptr); }
