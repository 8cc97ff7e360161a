// flags: -O2 -gline-tables-only
// input: database
// check: --function spell --never-calls strcpy
// expect: fail
#include <string.h>
void spell(char *out, int truth) { if (truth) strcpy(out, "yes"); else strcpy(out, "no"); }
void other(char *a, const char *b) { strcpy(a, b); }
