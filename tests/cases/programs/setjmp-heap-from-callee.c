// flags: -O2
// prints: 7
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static jmp_buf recover;
static volatile int broken = 1;
static int *last;
static void remember(int *p) { last = p; }
static void forget(int *p) { (void)p; }
static void (*hook)(int *) = remember;
void quiet(void) { hook = forget; }
static int *make(void) { int *p = calloc(1, sizeof *p); hook(p); return p; }
__attribute__((noinline)) static void step(void) { if (broken) longjmp(recover, 1); }
int main(void) {
  int *count = make();
  if (setjmp(recover)) { printf("%d\n", *count); return 0; }
  *count = 7;
  step();
  *count = 8;
  printf("%d\n", *count);
}
