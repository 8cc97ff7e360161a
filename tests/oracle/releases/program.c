// Numbers of every format, atomics, assembly, jumps and local debug info.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__asm__(".pushsection .rodata\n.globl motto\nmotto: .asciz \"from assembly\"\n.popsection");
extern const char motto[];

float floats[] = {0.1f, 1.0f / 3, 1e-40f, INFINITY, -INFINITY, NAN, __builtin_nansf("5"), -0.0f};
double doubles[] = {0.1, 1.0 / 3, 5e-324, -NAN, __builtin_nan("0x123")};
long double longs[] = {0.1L, 1.0L / 3, INFINITY, 1e4000L};
__float128 quads[] = {0.1Q, 1.0Q / 3};

static void dump(const void *start, size_t count, size_t stride, size_t size) {
  for (size_t i = 0; i < count; i++, putchar(' '))
    for (size_t j = size; j-- > 0;) printf("%02x", ((const unsigned char *)start)[i * stride + j]);
  putchar('\n');
}
#define DUMP(array, size) dump(array, sizeof array / sizeof *array, sizeof *array, size)

struct pair { long key; double value; };
union word { void *pointer; long number; };

__attribute__((noinline)) static double mean(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = 0;
  for (int i = 0; i < count; i++) sum += va_arg(list, double);
  va_end(list);
  return sum / count;
}

__attribute__((noinline)) static int count_calls(int (*step)(int), const struct pair *pair) {
  static int calls;
  enum { FIRST = 1 } first = FIRST;
  struct local { int depth; } local = {step(first)};
  return calls += local.depth + pair->key;
}
static int twice(int x) { return 2 * x; }
static int thrice(int x) { return 3 * x; }

__attribute__((flatten)) static float scaled(unsigned whole, int part) {
#pragma float_control(precise, off)
  return (float)whole + (float)part;
}

static jmp_buf escape;
__attribute__((noinline)) static void leave(int code) { longjmp(escape, code); }

static int by_key(const void *a, const void *b) {
  return ((const struct pair *)a)->key - ((const struct pair *)b)->key;
}

int main(int argc, char **argv) {
  DUMP(floats, 4), DUMP(doubles, 8), DUMP(longs, 10), DUMP(quads, 16);
  printf("%s %g %g %d\n", motto, mean(3, 1.5, 2.5, 0.1), scaled(argc, -7), __builtin_return_address(0) != 0);

  struct pair *pairs = malloc(16 * sizeof *pairs);
  for (int i = 0; i < 16; i++) pairs[i] = (struct pair){i * 7 % 16 + argc, sqrt(i)};
  qsort(pairs, 16, sizeof *pairs, by_key);
  int total = 0;
  for (int i = 0; i < 16; i++) total += count_calls(twice, pairs + i) - count_calls(thrice, pairs);
  union word from = {.pointer = pairs}, to;
  memcpy(&to, &from, sizeof to);
  printf("%d %.6f\n", total, ((struct pair *)to.pointer)[3].value);
  free(pairs);

  static _Atomic int counter;
  atomic_fetch_add(&counter, argc);
  if (!setjmp(escape)) leave(atomic_load(&counter));
  printf("%d\n", counter);
}
