// input: database
// flags: -O2
// check: --never-calls @recursion --function 'deep_*'
// expect: fail all
// The source recurses even where an optimiser would make a loop of it.
#include <stdlib.h>
void elsewhere(void);
static int odd(int n);
static int even(int n) { return n ? odd(n - 1) : 1; }
static int odd(int n) { return n ? even(n - 1) : 0; }
static int visit(int n);
static int (*const steps[])(int) = {abs, visit};
static int visit(int n) { return steps[n & 1](n / 2); }
static int compare(const void *a, const void *b) { qsort(*(void **)a, 2, 8, compare); return 0; }
static int apply(int (*step)(int), int n) { return step(n); }
static int inner(int n) { return apply(abs, n); }
int deep_mutual(int n) { return even(n); }
int deep_by_table(int n) { return visit(n); }
void deep_by_callback(void *all) { qsort(all, 2, 8, compare); }
int deep_helper_entered_twice(int n) { return apply(inner, n); }
void deep_unknown(void) { elsewhere(); }
