// flags: -O0 -g
// check: --function work --never-calls @network
// expect: fail
#include <stdlib.h>

// It may give `atexit` a handler that sends a report.
void start_library(void);

void work(void) { exit(1); }

int main(void) {
  start_library();
  work();
}
