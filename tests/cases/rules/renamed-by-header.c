// flags: -O0 -g
// check: --function parse --never-calls sscanf
// expect: fail
#include <stdio.h>
int parse(const char *s) { int x = 0; sscanf(s, "%d", &x); return x; }
int main(void) { printf("%d\n", parse("42")); }
