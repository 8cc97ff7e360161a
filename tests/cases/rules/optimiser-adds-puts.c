// flags: -O2 -D_FORTIFY_SOURCE=2
// input: database
// check: --function 'say_*' --never-calls puts
// expect: fail all
#include <stdio.h>

void say_constant(void) { printf("done\n"); }
void say_line(const char *line) { printf("%s\n", line); }
