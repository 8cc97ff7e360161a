// flags: -O2 -g
// check: --function log_number --never-receives secret
// expect: fail
#include <stdio.h>
int journal;
void log_number(int n) { journal = n; }
static void show(void) { printf("%d\n", journal); }
int main(int argc, char **argv) { __attribute__((annotate("secret"))) int pin = 1234 + argc; log_number(pin); show(); }
