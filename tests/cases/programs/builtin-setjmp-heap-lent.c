// flags: -O2
// prints: 20
#include <stdio.h>
#include <stdlib.h>
static void *buffer[5]; static volatile int fail = 1, pick;
static void ten(int *p) { *p = 10; } static void nine(int *p) { *p = 9; }
static void (*const fills[])(int *) = {ten, nine};
__attribute__((noinline)) static void risky(void) { if (fail) __builtin_longjmp(buffer, 1); }
int main(void) { int *v = malloc(4); fills[pick & 1](v); if (!__builtin_setjmp(buffer)) { *v = 20; risky(); *v = 30; } printf("%d\n", *v); free(v); }
