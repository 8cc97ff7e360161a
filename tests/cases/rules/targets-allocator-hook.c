// flags: -O1 -gline-tables-only
// check: --closed-world --function unpack_end --never-calls @io
// expect: pass
// Each call of the hook has a block of its own.
#include <stdio.h>
#include <stdlib.h>
struct stream { void *(*get)(size_t); void (*put)(void *); struct state *state; };
struct state { struct stream *stream; unsigned char *window; };
static void *plain_get(size_t n) { return calloc(1, n); }
static void plain_put(void *p) { free(p); }
__attribute__((noinline)) void unpack_begin(struct stream *s) {
  if (!s->get) s->get = plain_get;
  if (!s->put) s->put = plain_put;
  s->state = s->get(sizeof *s->state); s->state->stream = s; s->state->window = s->get(256);
}
__attribute__((noinline)) int unpack_byte(struct stream *s, int at, int c) { unsigned char *w = s->state->window; w[at & 255] = c; return w[at * 7 & 255]; }
__attribute__((noinline)) void unpack_end(struct stream *s) { s->put(s->state->window); s->put(s->state); }
int main(int argc, char **argv) { struct stream s = {0}; unpack_begin(&s); putchar(unpack_byte(&s, argc, getchar())); unpack_end(&s); }
