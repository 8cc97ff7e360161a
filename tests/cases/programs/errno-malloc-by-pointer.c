// flags: -O2
// prints: 12
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
struct hooks { void *(*get)(size_t); void (*put)(void *); };
static volatile size_t huge = (size_t)-1 / 4;
void *volatile kept;
__attribute__((noinline)) static void install(struct hooks *h) { h->get = malloc; h->put = free; }
__attribute__((noinline)) static int reserve(struct hooks *h, size_t n) {
  errno = 0;
  void *p = h->get(n);
  int seen = errno;
  kept = p;
  h->put(p);
  return seen;
}
int main(void) {
  struct hooks hooks;
  install(&hooks);
  printf("%d\n", reserve(&hooks, huge));
}
