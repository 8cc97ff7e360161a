// flags: -O0 -g
// check: --function ask --never-calls @alloc --allow @io
// expect: fail
#include <ftw.h>
#include <string.h>
char *last;
static int visit(const char *path, const struct stat *status, int kind) { return !(last = strdup(path)); }
int ask(void) { return ftw(".", visit, 9); }
