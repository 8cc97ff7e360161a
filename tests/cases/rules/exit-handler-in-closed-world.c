// flags: -O0 -g
// check: --function work --never-calls @network --closed-world
// expect: fail
#include <stdlib.h>

// A closed world does not say what a function without a body does.
void start_library(void);

void work(void) { exit(1); }

int main(void) {
  start_library();
  work();
}
