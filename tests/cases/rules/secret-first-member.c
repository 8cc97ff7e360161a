// flags: -O0 -g
// check: --closed-world --function log_packet --never-receives secret
// expect: fail
#include <stdio.h>
struct header { int kind; };
struct login { struct header header; int pin __attribute__((annotate("secret"))); };
void log_packet(const struct header *h) { if (h->kind == 1) printf("%d\n", ((const int *)h)[1]); }
int main(void) { struct login l; l.header.kind = 1; l.pin = 1234; log_packet(&l.header); }
