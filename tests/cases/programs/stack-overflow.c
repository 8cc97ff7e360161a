// flags: -O2
// prints: 488895
#include <stdio.h>
#include <stdlib.h>
long walk(int n) {
  if (!n) return 0;
  char *label = malloc(128);
  int length = snprintf(label, 128, "%d", n);
  free(label);
  return walk(n - 1) % 1000003 + length;
}
int main(int argc, char **argv) { printf("%ld\n", walk(100000 * argc)); }
