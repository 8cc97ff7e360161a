// flags: -O2 -gline-tables-only
// input: database
// check: --function scale --never-calls @alloc
// expect: fail
#include <stdlib.h>
static inline void *scale(const size_t *n) { return malloc(*n * *n); }
void *make(const size_t *n, int square) {
  if (square)
    return scale(n);
  else
    return malloc(n[1]);
}
