// flags: -O0 -g
// check: --function parse --never-calls @alloc
// expect: broken
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

static sigjmp_buf retry;
char *last_error;

static void recover(int number) { siglongjmp(retry, 1); }
static void install(int number) { signal(number, recover); }

void parse(int length) {
  if (length < 0) {
    last_error = malloc(16);
    abort();
  }
}

int main(int count, char **words) {
  install(SIGINT);
  install(SIGABRT);
  if (!sigsetjmp(retry, 1)) parse(-count);
  return last_error == NULL;
}
