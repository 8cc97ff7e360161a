// flags: -O2 -gline-tables-only
// check: --function on_interrupt --never-calls @alloc --never-calls @lock --never-calls @io
// expect: pass
#include <signal.h>
static volatile sig_atomic_t stop;
static void on_stop(int number) { stop = number; }
void set_up(void) { struct sigaction action = {.sa_handler = on_stop}; sigaction(SIGTERM, &action, 0); }
void on_interrupt(int number) {
  struct sigaction action = {.sa_handler = SIG_DFL};
  sigemptyset(&action.sa_mask);
  sigprocmask(SIG_SETMASK, &action.sa_mask, 0);
  sigaction(number, &action, 0);
  raise(number);
}
