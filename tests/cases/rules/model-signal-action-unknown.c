// flags: -O2 -gline-tables-only
// check: --function ask --never-calls @alloc
// expect: fail
#include <signal.h>
void fill(struct sigaction *);
void ask(void) { struct sigaction action = {0}; fill(&action); sigaction(SIGTERM, &action, 0); raise(SIGTERM); }
