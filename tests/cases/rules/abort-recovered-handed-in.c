// flags: -O0 -g
// check: --function parse --never-calls @alloc
// expect: broken
#include <signal.h>
#include <stdlib.h>

char *last_error;

void parse(int length) {
  if (length < 0) {
    last_error = malloc(16);
    abort();
  }
}

void on_failure(void (*handler)(int)) { signal(SIGABRT, handler); }
