// flags: -O0 -g
// check: --function 'ask_*' --never-calls @alloc
// expect: fail all
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
void *kept;
static void on_stop(int number) { kept = malloc(number); }
void set_up(void) { struct sigaction action = {0}; action.sa_handler = on_stop; sigaction(SIGTERM, &action, 0); }
void ask_raise(void) { raise(SIGTERM); }
void ask_kill(void) { kill(getpid(), SIGTERM); }
char *ask_name(int number) { return strsignal(number); }
