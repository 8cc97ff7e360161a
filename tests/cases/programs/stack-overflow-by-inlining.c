// flags: -O2 -Xclang -disable-llvm-passes
// prints: 488895
#include <stdio.h>
#include <stdlib.h>
static int digits(int n) {
  char *label = malloc(512);
  int length = snprintf(label, 512, "%d", n);
  free(label);
  return length;
}
static long walk(int n) { return n ? digits(n) + walk(n - 1) % 1000003 : 0; }
int main(int argc, char **argv) { printf("%ld\n", walk(100000 * argc)); }
