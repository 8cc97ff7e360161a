/* Makes the mistake that its argument numbers, or none. Each stands next to an access that needs no check. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline)) static

struct pair { long first, second; };
static char table[16];
volatile long sink;

APART void fill(struct pair *p) { p->first = sink; p->second = sink; }
APART void fill_first(struct pair *p, long n) { p->first = n; if (n == 99) p->second = n; }
APART long sum(struct pair *p) { return p->first + p->second; }
APART long get(long *p) { return *p; }
APART void put(long *p, long n) { *p = n; }
APART void release(void *p, int really) { if (really) free(p); }
APART long *leak_slot(long **out) { long slot = sink; *out = &slot; return *out; }
APART long unused_first(long *p, int c) { long old = *p; if (c) sink = old; *p = 7; return 0; }
APART void count(long *p) { for (int i = 0; i < 100; i++) { *p += sink; } }
APART void *worker(void *p) { put(p, 1); return p; }

int main(int argc, char **argv) {
  int bug = argc > 1 ? atoi(argv[1]) : 0;
  struct pair local;
  long alone = 0, *stale = &alone, private = 0;
  long *heap = calloc(2, sizeof(long)), *short_one = malloc(bug == 1 ? sizeof(long) : sizeof local);
  fill(&local);
  fill_first((struct pair *)short_one, 99);                    /* 1: past the heap block, beside a checked field */
  if (bug == 2) fill((struct pair *)&alone);                   /* 2: past a stack slot, in one call of several */
  table[sink & 15] = 1;
  table[(sink + bug * 16) & 16 & -(bug == 3)] = 1;             /* 3: past a global */
  sink = heap[0];
  release(heap, bug == 4);
  sink = get(heap);                                            /* 4: freed between two checks */
  {
    long scoped = sink;
    if (bug == 5) stale = &scoped;
    sink = get(&scoped);
  }
  sink = get(stale);                                           /* 5: after its scope */
  if (bug == 6) sink = get(leak_slot(&stale));                 /* 6: after its function */
  unused_first(heap + (bug == 7 ? 2 : 1), argc > 5);           /* 7: the load that is checked first has no use */
  count(&private);
  pthread_t thread;
  pthread_create(&thread, NULL, worker, bug == 8 ? &alone : heap);
  put(&alone, 2);                                              /* 8: a race on a stack slot */
  pthread_join(thread, NULL);
  sink = sum(&local) + private + table[sink & 3] + short_one[0];
  free(heap);
  free(short_one);
}
