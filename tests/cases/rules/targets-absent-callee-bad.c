// flags: -O1 -gline-tables-only
// check: --closed-world --function parse --never-calls system
// expect: fail
// The pointer is looked up by name.
#include <dlfcn.h>
struct parser { int (*step)(const char *); volatile int stop; };
__attribute__((noinline)) int parse(struct parser *p, const char *text) { return p->stop ? -1 : p->step(text); }
int main(void) { struct parser p = {(int (*)(const char *))dlsym((void *)0, "system")}; return parse(&p, "true"); }
