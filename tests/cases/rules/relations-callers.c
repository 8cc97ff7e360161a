// flags: -O1 -gline-tables-only
// check: --function safe_* --never-calls @abort
// expect: pass
// Each check fails for some caller, or on some path that these functions do not take.
#include <assert.h>
#include <stddef.h>
#include <stdlib.h>
#define OUT __attribute__((noinline))
struct slice { unsigned char *data; size_t length; };
OUT unsigned char at(const struct slice *s, size_t i) { assert(i < s->length); return s->data[i]; }
OUT static int has_payload(const struct slice *s) { return s->length >= 2 && s->data[1] + 2u <= s->length; }
OUT static size_t position(const struct slice *s, int byte) {
  for (size_t i = 0; i < s->length; i++) if (s->data[i] == byte) return i;
  return -1;
}
OUT static struct slice first_half(struct slice s) { s.length /= 2; return s; }
int safe_guard(struct slice *s, size_t i) { return i < s->length ? at(s, i) : 0; }
int safe_validated(struct slice *s) { return has_payload(s) ? at(s, s->data[1] + 1u) : 0; }
int safe_found(struct slice *s) { size_t i = position(s, ':'); return i == -1 ? 0 : at(s, i); }
int safe_stride(struct slice *s) { int sum = 0; for (size_t i = 0; i < s->length / 4; i++) sum += at(s, 4 * i + 3); return sum; }
int safe_backward(struct slice *s) { int sum = 0; for (size_t i = s->length; i > 0;) sum += at(s, --i); return sum; }
int safe_remainder(struct slice *s, size_t hash) { return s->length ? at(s, hash % s->length) : 0; }
int safe_result(struct slice s, size_t i) { return i < first_half(s).length ? at(&s, 2 * i + 1) : 0; }
int safe_compacting(struct slice *s) {
  size_t kept = 0;
  for (size_t i = 0; i < s->length; i++) if (at(s, i)) kept += at(s, kept) != 7;
  return kept;
}
