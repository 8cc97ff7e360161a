// flags: -O0 -g
// check: --closed-world --function parse --never-calls @alloc
// expect: broken
#include <setjmp.h>
#include <stdlib.h>

void install(void (*handler)(int));
static sigjmp_buf retry;
char *last_error;

void parse(int length) {
  if (length < 0) {
    last_error = malloc(16);
    abort();
  }
}

static void leave(void) { siglongjmp(retry, 1); }
static void recover(int number) { leave(); }

int main(int count, char **words) {
  install(recover);
  if (!sigsetjmp(retry, 1)) parse(-count);
}
