// flags: -O0 -g
// check: --closed-world --function quit --never-calls save_state
// expect: fail
#include <stdio.h>
#include <stdlib.h>
void save_state(void) { puts("saved"); }
void quit(int now) { if (now) exit(0); }
int main(int argc, char **argv) { atexit(save_state); quit(argc); return 1; }
