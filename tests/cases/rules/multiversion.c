// flags: -O0 -g
// check: --function mix --never-calls @alloc
// expect: fail
#include <stdio.h>
#include <stdlib.h>
float *scratch;
__attribute__((target("default"))) void mix(void) {}
__attribute__((target("sse2"))) void mix(void) { scratch = malloc(16); }
int main(void) { mix(); printf("%d\n", scratch != 0); }
