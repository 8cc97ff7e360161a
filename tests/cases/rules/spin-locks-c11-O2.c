// flags: -O2
// input: database
// check: --function 'by_*' --never-calls @lock
// expect: fail all
#include "spin-locks-c11.c"
