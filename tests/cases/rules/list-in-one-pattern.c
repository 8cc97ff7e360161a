// flags: -O0 -g
// check: --function nap --never-calls 'sleep, usleep'
// expect: fail
#include <unistd.h>
void nap(void) { sleep(1); }
