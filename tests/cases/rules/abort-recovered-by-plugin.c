// flags: -O0 -g
// check: --function parse --never-calls @alloc
// expect: fail
#include <dlfcn.h>
#include <stdlib.h>

char *last_error;

void parse(int length) {
  if (length < 0) {
    last_error = malloc(16);
    abort();
  }
}

int main(int count, char **words) {
  dlopen(words[1], RTLD_NOW);
  parse(-count);
}
