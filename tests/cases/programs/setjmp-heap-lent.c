// flags: -O2
// prints: 7
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static jmp_buf recover;
static volatile int broken = 1, pick;
static void zero(int *p) { *p = 0; }
static void one(int *p) { *p = 1; }
static void (*const setups[])(int *) = {zero, one};
__attribute__((noinline)) static void step(void) { if (broken) longjmp(recover, 1); }
int main(void) {
  int *count = malloc(sizeof *count);
  setups[pick & 1](count);
  if (setjmp(recover)) { printf("%d\n", *count); return 0; }
  *count = 7;
  step();
  *count = 8;
  printf("%d\n", *count);
}
