// flags: -O1
// check: --function make --never-calls @alloc
// expect: broken
// Whichever function the pointer holds, it allocates.
#include <stdlib.h>
static void *small(void) { return malloc(8); }
static void *large(void) { return calloc(8, 99); }
static void *(*maker)(void) = small;
void prefer_large(void) { maker = large; }
void *make(void) { return maker(); }
