// flags: -O2 -g
// input: database
// check: --function set --never-calls unsafe_store
// expect: fail
#include <stdio.h>
int cell;
void unsafe_store(int x) { cell = x; }
__attribute__((noinline)) void set(int fast, int a, int b) { if (fast) unsafe_store(a); else cell = b; }
int main(int argc, char **argv) { set(argc, 7, 8); printf("%d\n", cell); }
