// flags: -O1 -gline-tables-only
// check: --closed-world --function parse --never-calls system
// expect: pass
// No outside code hands the program a function, and it names no `system`.
#include <stdio.h>
struct parser { int (*step)(struct parser *, int); volatile int stop; int seen; };
static int second(struct parser *p, int c) { return p->seen += c; }
static int first(struct parser *p, int c) { p->step = second; return 0; }
__attribute__((noinline)) int parse(struct parser *p, int c) { return p->stop ? -1 : p->step(p, c); }
int main(void) { struct parser p = {first}; for (int c; (c = getchar()) != EOF;) parse(&p, c); return p.seen; }
