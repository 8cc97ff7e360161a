// flags: -O1 -gline-tables-only -D_FILE_OFFSET_BITS=64
// check: --function load --never-calls fopen
// expect: fail
#include <stdio.h>
int load(const char *path) { FILE *f = fopen(path, "r"); if (!f) return -1; int c = fgetc(f); fclose(f); return c; }
