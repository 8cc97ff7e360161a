// flags: -O2
// prints: 3
#include <stdio.h>
#include <stdlib.h>
char wanted[3];
__attribute__((noinline)) int *make(void) { int *p = malloc(1 << 20); if (!p) abort(); p[0] = 7; return p; }
__attribute__((noinline)) void trim(int *p) { if (!wanted[0] && !wanted[1] && !wanted[2]) free(p); }
__attribute__((noinline)) int total(int n) {
  int *p = make(), sum = 0;
  trim(p);
  for (int i = 0; i < n; i++) sum += wanted[i] ? p[0] : 1;
  return sum;
}
int main(int argc, char **argv) { wanted[1] = argc > 1; printf("%d\n", total(argc + 2)); }
