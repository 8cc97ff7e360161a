// flags: -O2 -g
// check: --function tick --never-calls printf
// expect: fail
#include <stdio.h>
__attribute__((noinline)) void tick(int late) { if (late) printf("late\n"); }
int main(int argc, char **argv) { tick(argc); printf("%d\n", argc); }
