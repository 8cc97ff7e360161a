// flags: -O2
// input: database
// check: --function '*' --never-calls memset --never-calls memcpy --never-calls puts
// expect: pass
#include <stdio.h>

long total;

void count(const long *values, long length) {
  for (long i = 0; i < length; i++) total += values[i];
}

void send(volatile char *port, const char *text) {
  while (*text) *port = *text++;
}

void reset(long *first, long *second) { *first = *second = 0; }

void show(int number) { printf("%d\n", number); }

__attribute__((no_builtin)) void clear(char *bytes, long length) {
  for (long i = 0; i < length; i++) bytes[i] = 0;
}
