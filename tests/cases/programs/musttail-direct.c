// flags: -O2
// prints: 4 1001
#include <stdio.h>
#define N __attribute__((noinline)) static
struct walk { int status; long steps; };
N int right(struct walk *w, long n);
N int left(struct walk *w, long n) { w->steps++; if (!n) return w->status; __attribute__((musttail)) return right(w, n - 1); }
N int right(struct walk *w, long n) { w->steps++; __attribute__((musttail)) return left(w, n - 1); }
int main(int count, char **words) { struct walk w = {4, 0}; int r = left(&w, 1000L * count); printf("%d %ld\n", r, w.steps); }
