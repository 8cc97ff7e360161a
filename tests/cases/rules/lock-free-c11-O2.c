// flags: -O2
// input: database
// check: --function 'free_*' --never-calls @lock
// expect: pass
#include "lock-free-c11.c"
