// flags: -O2 -gline-tables-only -D_FORTIFY_SOURCE=2
// check: --function ask --include-exits --never-calls abort --never-calls @io
// expect: fail all
#include <string.h>
size_t ask(const char *from) { char text[32]; strcpy(text, from); return strspn(text, from + 1); }
