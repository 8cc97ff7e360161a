// flags: -O0 -g
// check: --function parse --never-calls @alloc
// expect: fail
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t retry;
char *volatile last_error;

static void recover(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = retry.uc_mcontext.gregs[REG_RIP];
  registers[REG_RSP] = retry.uc_mcontext.gregs[REG_RSP];
  registers[REG_RBP] = retry.uc_mcontext.gregs[REG_RBP];
}

void parse(int length) {
  if (length < 0) {
    last_error = malloc(16);
    __builtin_trap();
  }
}

int main(int count, char **words) {
  struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO};
  sigaction(SIGILL, &action, NULL);
  getcontext(&retry);
  if (!last_error) parse(-count);
}
