// flags: -O2
// prints: 12
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
struct hooks { void *(*get)(size_t); };
static volatile size_t huge = (size_t)-1 / 4;
void *volatile kept;
static void *plain(size_t n) { return malloc(n); }
static void *cleared(size_t n) { return calloc(n, 1); }
__attribute__((noinline)) static int reserve(const struct hooks *h, size_t n) {
  errno = 0;
  void *p = h->get(n);
  int seen = errno;
  kept = p;
  return seen;
}
int main(int count, char **words) {
  struct hooks hooks = {count > 1 ? cleared : plain};
  printf("%d\n", reserve(&hooks, huge));
}
