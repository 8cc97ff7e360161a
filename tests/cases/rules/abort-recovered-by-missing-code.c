// flags: -O0 -g
// check: --function parse --never-calls @alloc
// expect: fail
#include <stdlib.h>

// Another file may run it with a handler for SIGABRT that jumps out.
void run_guarded(void (*function)(int), int argument);
char *last_error;

void parse(int length) {
  if (length < 0) {
    last_error = malloc(16);
    abort();
  }
}

int main(int count, char **words) { run_guarded(parse, -count); }
