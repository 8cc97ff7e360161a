// flags: -O2
// check: --function tick --never-calls slow_path
// expect: fail
#include <stdio.h>
int slow;
void slow_path(void) { slow++; }
__attribute__((noinline)) void tick(int x) { if (x) slow_path(); }
int main(int argc, char **argv) { tick(argc); printf("%d\n", slow); }
