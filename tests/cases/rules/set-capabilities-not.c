// flags: -O1 -g
// check: --never-calls @file --never-calls @network --never-calls @process --never-calls @environment --function '*'
// expect: pass
// Each set goes by what the caller asks for, and a function of the program's own by its body.
#include <pwd.h>
#include <stdio.h>
#include <time.h>
__attribute__((noinline)) static int connect(int a, int b) { return a * b; }
int prints(int n) { return printf("%d\n", connect(n, n)); }
void *looks_up(void) { return getpwnam("root"); }
void *tells_time(time_t *now) { return localtime(now); }
