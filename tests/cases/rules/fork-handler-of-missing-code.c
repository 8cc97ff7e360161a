// flags: -O0 -g
// check: --function work --never-calls @network
// expect: fail
#include <unistd.h>

// It may give `pthread_atfork` a handler that opens its connection again.
void start_library(void);

void work(void) { fork(); }

int main(void) {
  start_library();
  work();
}
