// flags: -O0 -g
// check: --function parse --never-calls @alloc --never-calls @io
// expect: pass
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static sigjmp_buf prompt;

static void interrupt(int number) { siglongjmp(prompt, 1); }
static void install(int number) { signal(number, interrupt); }

static void report(int number, siginfo_t *info, void *context) {
  write(2, "crashed\n", 8);
  if (number == SIGILL) _exit(3);
  signal(number, SIG_DFL);
  raise(number);
}

void parse(int length) { assert(length >= 0); }

int main(int count, char **words) {
  struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO};
  sigaction(SIGABRT, &action, NULL);
  sigaction(SIGILL, &action, NULL);
  install(SIGINT);
  install(SIGTERM);
  if (!sigsetjmp(prompt, 1)) parse(count);
}
