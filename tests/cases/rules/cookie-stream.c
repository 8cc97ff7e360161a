// flags: -O0 -g
// check: --closed-world --function report --never-calls uart_send
// expect: fail
#define _GNU_SOURCE
#include <stdio.h>
static int sent;
void uart_send(const char *p, size_t n) { sent += n; }
static ssize_t put(void *c, const char *p, size_t n) { uart_send(p, n); return n; }
void report(FILE *f, int x) { fprintf(f, "%d\n", x); fflush(f); }
int main(void) {
  report(fopencookie(0, "w", (cookie_io_functions_t){.write = put}), 7);
  printf("uart %d\n", sent);
}
