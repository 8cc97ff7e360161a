// flags: -O0 -g
// check: --function sort --never-calls @lock
// expect: fail
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
int data[4096];
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
void sort(void) { qsort(data, 4096, sizeof *data, order); }
int main(void) { size_t n = mallinfo2().arena; sort(); n = mallinfo2().arena - n; printf("%d\n", n > 0); }
