// flags: -O0 -g
// check: --function work --never-calls @network
// expect: pass
#include <stdlib.h>

// All the code is here, and it installs no handler.
void work(void) { exit(1); }

int main(void) { work(); }
