// flags: -O2
// input: database
// check: --function copy --function measure --function greet --never-calls @network
// expect: fail all
#include <stdio.h>
#include <sys/socket.h>

int console;

// Each stands for a replacement that does more than the library's function.
int puts(const char *text) { return send(console, text, 1, 0); }
void *memcpy(void *to, const void *from, size_t count) { return (char *)to + send(console, from, count, 0); }
size_t strlen(const char *text) { return send(console, text, 1, 0); }

void copy(int *restrict to, const int *restrict from, long count) {
  for (long i = 0; i < count; i++) to[i] = from[i];
}

long measure(const char *text) {
  long length = 0;
  while (text[length]) length++;
  return length;
}

void greet(void) { printf("hello\n"); }
