// flags: -O2
// input: database
// check: --function log_fixed --never-calls @alloc
// expect: pass
// A caller's own struct picks the callback, and sets the flag that keeps a shared helper from growing.
#include <stdlib.h>
struct text { char *data; size_t used, room; int is_fixed; void (*when_full)(struct text *); };
static void drop(struct text *t) { t->used = 0; }
void append(struct text *t, char c) {
  if (t->used == t->room) t->when_full(t);
  if (!t->is_fixed) t->data = realloc(t->data, ++t->room);
  t->data[t->used++] = c;
}
void log_fixed(char *out, size_t room, const char *words) {
  struct text t = {out, 0, room, 1, drop};
  while (*words) append(&t, *words++);
}
