// flags: -O2
// input: database
// check: --function log_fixed --never-calls @alloc
// expect: pass
// A loop and a lookup fill a table in a struct, and leave the flag after it alone.
#include <stdlib.h>
struct text { char escapes[64], slack; int is_fixed; char *data; };
static const unsigned char special[] = {'"', '&', '<'};
void append(struct text *t, char c) {
  if (!t->is_fixed) t->data = realloc(t->data, 2);
  t->data[0] = t->escapes[c & 63] ? '?' : c;
}
void log_fixed(char *out, char c) {
  struct text t;
  t.is_fixed = 1, t.data = out;
  for (int i = 0; i < 64; i++) t.escapes[i] = 0;
  for (int i = 0; i < 3; i++) t.escapes[special[i]] = 1;
  append(&t, c);
}
