// flags: -O2
// prints: reached stage 1
#include <setjmp.h>
#include <stdio.h>
static jmp_buf recover;
static volatile int broken = 1;
__attribute__((noinline)) static void step(void) { if (broken) longjmp(recover, 1); }
__attribute__((noinline)) static void attempt(int *stage) {
  if (setjmp(recover)) return;
  *stage = 1;
  step();
  *stage = 2;
}
int main(void) {
  int stage = 0;
  attempt(&stage);
  printf("reached stage %d\n", stage);
}
