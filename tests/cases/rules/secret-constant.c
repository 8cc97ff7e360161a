// flags: -O0 -g
// check: --closed-world --function log_number --never-receives secret
// expect: fail
#include <stdio.h>
__attribute__((annotate("secret"))) const int pin = 1234;
void log_number(int n) { printf("%d\n", n); }
int main(void) { log_number(pin); }
