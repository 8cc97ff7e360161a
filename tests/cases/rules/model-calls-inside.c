// flags: -O2 -gline-tables-only -D_FORTIFY_SOURCE=2 -D_GNU_SOURCE
// check: --function 'ask_*' --never-calls getline
// expect: fail all
#include <stdio.h>
long ask_line(char **line, size_t *size) { return getline(line, size, stdin); }
