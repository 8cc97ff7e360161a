// flags: -O1 -gline-tables-only
// check: --function near_* --never-calls @abort
// expect: fail all
// Each is one slip away from a function of relations-callers.c.
#include <assert.h>
#include <stddef.h>
#include <stdlib.h>
#define OUT __attribute__((noinline))
struct slice { unsigned char *data; size_t length; };
OUT unsigned char at(const struct slice *s, size_t i) { assert(i < s->length); return s->data[i]; }
OUT static int has_payload(const struct slice *s) { return s->length >= 2 && s->data[1] + 2u <= s->length; }
OUT static void shrink(struct slice *s) { s->length--; }
struct slice *current;
OUT static void shrink_current(void) { current->length--; }
int near_guard(struct slice *s, size_t i) { return i <= s->length ? at(s, i) : 0; }
int near_wrapping(struct slice *s, size_t i) { return i + 1 <= s->length ? at(s, i) : 0; }
int near_narrow(struct slice *s, size_t i) { return (unsigned)i < s->length ? at(s, i) : 0; }
int near_validated(struct slice *s) { return has_payload(s) ? at(s, s->data[1] + 2u) : 0; }
int near_stride(struct slice *s) { int sum = 0; for (size_t i = 0; i < s->length; i += 4) sum += at(s, i + 3); return sum; }
int near_callee_writes(struct slice *s, size_t i) { if (i >= s->length) return 0; shrink(s); return at(s, i); }
int near_alias(struct slice *s, struct slice *t, size_t i) { if (i >= s->length) return 0; t->length = 0; return at(s, i); }
int near_escaped(struct slice s, size_t i) { current = &s; if (i >= s.length) return 0; shrink_current(); return at(&s, i); }
int near_later_turn(struct slice *s, size_t i, int n) {
  int sum = 0;
  if (i < s->length) while (n--) { sum += at(s, i); if (sum == 5) shrink(s); }
  return sum;
}
int near_earlier_turn(struct slice *s, int n) {
  size_t table[9] = {0};
  int sum = 0;
  if (s->length) for (int i = 0; i < (n & 7); i++) { sum += at(s, table[i]); table[i + 1] = s->length; }
  return sum;
}
