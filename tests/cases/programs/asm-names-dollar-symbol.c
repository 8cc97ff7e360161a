// flags: -O2
// prints: 6
#include <stdio.h>
int sys$ticks = 5;
int main(void) {
  __asm__ volatile("incl sys$ticks(%%rip)" ::: "memory", "cc");
  printf("%d\n", sys$ticks);
}
