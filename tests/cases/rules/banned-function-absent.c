// flags: -O0 -g
// check: --function read_line --never-calls gets --never-calls strcpy
// expect: pass
#include <stdio.h>
#include <string.h>
void read_line(char *to, char *line) { strncpy(to, fgets(line, 80, stdin), 80); }
