// A callback counts for the caller that hands it over, and one that the library keeps counts wherever it is run.
// holds: --function sums --never-calls @alloc --require nounwind --require memory(read) --require willreturn
// holds: --function adds --never-calls @alloc --require nofree
// broken: --function keeps --never-calls @alloc => list_each calls keep through a pointer
// broken: --function reserves --never-calls @alloc => callbacks.c:19: grow calls realloc
// broken: --function reserves --never-calls grow
// holds: --function reserves --never-calls @alloc --allow grow
// broken: --function reserves --require nofree => callbacks.c:19: grow calls realloc
// undecided: --function fires --never-calls @alloc
// broken: --closed-world --function fires --never-calls @alloc => keep calls malloc
// holds: --closed-world --function fires --never-calls @io
// holds: --closed-world --function steps --never-calls @alloc
// broken: --closed-world --function stops --never-calls @alloc => stop calls free
#include <stdlib.h>
#define APART __attribute__((noinline))
struct machine;

#if PART == 1
APART static int *grow(int *p, int n) { return realloc(p, n * sizeof *p); }
int *list_reserve(int *p, int n) { return grow(p, n + 1); }
int list_sum(const int *p, unsigned n) { int s = 0; for (unsigned i = 0; i < n; i++) s += p[i]; return s; }
void list_each(const int *p, int n, void (*f)(int)) { while (n--) f(p[n]); }

static void (*kept)(int);
void on_event(void (*f)(int)) { kept = f; }
void fire(int v) { kept(v); }

struct operations { void (*step)(struct machine *), (*stop)(struct machine *); };
struct machine { int count; const struct operations *operations; };
static void step(struct machine *m) { m->count++; }
static void stop(struct machine *m) { free(m); }
static const struct operations operations = { step, stop };
struct machine *machine_new(void) { struct machine *m = calloc(1, sizeof *m); m->operations = &operations; return m; }
void machine_step(struct machine *m) { m->operations->step(m); }
void machine_stop(struct machine *m) { m->operations->stop(m); }
#else
int *list_reserve(int *, int), list_sum(const int *, unsigned);
void list_each(const int *, int, void (*)(int)), on_event(void (*)(int)), fire(int);
struct machine *machine_new(void);
void machine_step(struct machine *), machine_stop(struct machine *);
int total;
void *volatile last;
static void add(int v) { total += v; }
static void keep(int v) { last = malloc(v); }
APART int sums(int *p) { return list_sum(p, 4); }
APART int *reserves(int *p) { return list_reserve(p, 4); }
APART void adds(int *p) { list_each(p, 4, add); }
APART void keeps(int *p) { list_each(p, 4, keep); }
APART void fires(void) { fire(1); }
APART void steps(struct machine *m) { machine_step(m); }
APART void stops(struct machine *m) { machine_stop(m); }
int main(void) {
  struct machine *m = machine_new();
  on_event(keep), fires(), steps(m), stops(m);
}
#endif
