// flags: -O0
// check: --function read_line --never-calls gets
// expect: pass
// `gets` is a function of the C library, and so no slip for `fgets`.
#include <stdio.h>
char *read_line(char *line) { return fgets(line, 80, stdin); }
