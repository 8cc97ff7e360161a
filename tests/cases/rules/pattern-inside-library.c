// flags: -O0 -g
// check: --function keep --never-calls malloc
// expect: fail
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
char *keep(const char *s) { return strdup(s); }
int main(void) { void *p = malloc(1); size_t n = mallinfo2().uordblks; keep("x"); n = mallinfo2().uordblks - n; printf("%d\n", n > 0); }
