// flags: -O0 -g
// check: --function tick --never-calls flush_cahce
// expect: fail
#include <stdio.h>
int flushed;
void flush_cache(void) { flushed++; }
void tick(void) { flush_cache(); }
int main(void) { tick(); printf("%d\n", flushed); }
