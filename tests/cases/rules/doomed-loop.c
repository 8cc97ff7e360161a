// flags: -O0 -g
// check: --function run --never-calls @alloc
// expect: fail
#include <stdio.h>
#include <stdlib.h>
static int served;
static void serve(void) { while (served < 1000) { free(malloc(64)); served++; } }
static void done(void) { printf("%d\n", served); }
void run(int is_worker) { if (is_worker) { serve(); exit(3); } }
int main(int argc, char **argv) { atexit(done); run(argc); }
