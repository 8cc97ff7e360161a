// flags: -O1 -gline-tables-only
// check: --closed-world --assume types --function step --never-calls @io
// expect: fail
// The program takes a function from outside.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
struct reader { long id; int (*next)(int); };
struct writer { int (*put)(int); };
static int quiet(int n) { return n + 1; }
static int loud(int n) { return printf("%d", n); }
void keep(void *);
__attribute__((noinline)) int step(struct reader *r) { return r->next(1); }
int main(int argc, char **argv) {
  struct reader *r = malloc(sizeof *r);
  struct writer *w = malloc(sizeof *w);
  r->next = quiet, w->put = loud;
  if (argc > 1) r->next = (int (*)(int))dlsym(0, argv[1]);
  keep(r), keep(w);
  return step(r) + w->put(2);
}
