// Each `case_` takes its stack in a way that a bound could miss, and writes all that it takes.
#include <stdarg.h>
#include <stddef.h>

#include "paint.h"

#define APART __attribute__((noinline))
#define FRAME(bytes)           \
  volatile char frame[bytes];  \
  for (int at = 0; at < bytes; at++) frame[at] = (char)one

volatile int one = 1, sink;
volatile long long wide = 1234567890123;
volatile double real = 1.5;

APART static int leaf(void) { FRAME(700); return frame[one]; }
APART static int small(void) { FRAME(40); return frame[one]; }

// On x86-64 this is all in the red zone.
void case_red_zone(void) { FRAME(112); }

// Likewise, but the lowest address shows in no instruction.
void case_red_zone_downward(void) {
  volatile char frame[112];
  for (volatile char *at = frame + 112, *end = at - 112 * one; at > end;) *--at = 1;
}

// Its size fits no instruction's immediate, and it may be probed page by page.
void case_large(void) { FRAME(70000); sink = leaf() + frame[one]; }

void case_aligned(void) {
  _Alignas(64) volatile char frame[1024];
  for (int at = 0; at < 1024; at++) frame[at] = 1;
  sink = leaf() + frame[one];
}

APART int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l) {
  return leaf() + a + b + c + d + e + f + g + h + i + j + k + l;
}
void case_pushed_arguments(void) { sink = many(one, 2, 3, 4, 5, 6, 7, 8, 9, one, 11, 12) + 1; }

struct block { int words[200]; } block;
APART int by_value(struct block copy) { return leaf() + copy.words[one]; }
void case_copied_argument(void) { sink = by_value(block) + 1; }

APART static int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = leaf() + va_arg(list, int);
  va_end(list);
  return total;
}
void case_variadic(void) { sink = sum(one, 2, 3) + 1; }

// The frame of what is inlined must be counted once, though the function has a copy of its own too.
int inlined(void) { FRAME(1500); return leaf() + frame[one]; }
__attribute__((flatten)) void case_inlined(void) { sink = inlined() + 1; }

APART void tail(void) { sink = leaf() + 1; }
void case_tail_call(void) { tail(); }

static int (*const table[])(void) = {small, leaf};
static inline int dispatch(int index) { return table[index & 1](); }
void case_table(void) { FRAME(300); sink = dispatch(one) + frame[one]; }

// An optimiser may set the frame up only in the one case that needs it.
APART int choose(int which) {
  switch (which) {
    case 0: return sink * 3;
    case 1: { FRAME(900); return leaf() + frame[one]; }
    case 2: return sink ^ 77;
    case 3: return small() + 2;
    case 4: return sink << 4;
    case 5: sink = 9; return 1;
    case 6: sink--; return 8;
    default: return 0;
  }
}
void case_switch(void) { sink = choose(one) + 1; }

// GCC makes a copy for the constant, and moves the rare branch to another section.
APART __attribute__((cold)) static int rare(void) { return leaf() + 1; }
APART static int special(int mode) { FRAME(200); return one == mode ? rare() + frame[one] : frame[2]; }
void case_cold_copy(void) { sink = special(1) + 1; }

// GCC may fold these two into one.
APART static int tiny(void) { return one; }
APART static int run_one(int (*step)(void)) { return step() + 1; }
APART static int run_two(int (*step)(void)) { return step() + 1; }
void case_folded_one(void) { sink = run_one(one ? small : tiny) + leaf(); }
void case_folded_two(void) { sink = run_two(one ? leaf : tiny) + 1; }

void case_assembly(void) {
  FRAME(600);
  sink = small();
#if defined(__x86_64__)
  __asm__ volatile("sub $512, %rsp; movq $0, (%rsp); add $512, %rsp");
#elif defined(__aarch64__)
  __asm__ volatile("str xzr, [sp, #-256]!; add sp, sp, #256");
#elif defined(__arm__)
  __asm__ volatile("sub sp, #256; push {r0, r1}; add sp, #264");
#else
  __asm__ volatile("addi sp, sp, -256; sw zero, 0(sp); addi sp, sp, 256");
#endif
}

// The code generator calls the library for these.
void case_hidden_calls(void) {
  FRAME(1200);
  struct block copy = block;
  __asm__ volatile("" : : "r"(&copy) : "memory");
#ifndef WITHOUT_LIBC
  sink = wide / (one + 6) + real * real;
#endif
}

int main(void) {
  MEASURE(case_hidden_calls);
  MEASURE(case_red_zone);
  MEASURE(case_red_zone_downward);
  MEASURE(case_large);
  MEASURE(case_aligned);
  MEASURE(case_pushed_arguments);
  MEASURE(case_copied_argument);
  MEASURE(case_variadic);
  MEASURE(case_inlined);
  MEASURE(case_tail_call);
  MEASURE(case_table);
  MEASURE(case_switch);
  MEASURE(case_cold_copy);
  MEASURE(case_folded_one);
  MEASURE(case_folded_two);
  MEASURE(case_assembly);
  return 0;
}
