// flags: -O2
// input: database
// check: --function log_fixed --never-calls @alloc
// expect: broken
// One index of the lookup lies beyond the table, in the flag.
#include <stdlib.h>
struct text { char escapes[64], slack; int is_fixed; char *data; };
static const unsigned char special[] = {'"', '&', 68};
void append(struct text *t, char c) {
  if (!t->is_fixed) t->data = realloc(t->data, 2);
  t->data[0] = t->escapes[c & 63] ? '?' : c;
}
void log_fixed(char *out, char c) {
  struct text t;
  t.is_fixed = 1, t.data = out;
  for (int i = 0; i < 64; i++) t.escapes[i] = 0;
  for (int i = 0; i < 3; i++) ((char *)&t)[special[i]] = 0;
  append(&t, c);
}
