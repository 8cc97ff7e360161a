// Virtual calls, lambdas and templates, whose symbols GCC and clang may spell differently.
#include "paint.h"

volatile int one = 1, sink;

template <int Bytes> __attribute__((noinline)) int take() {
  volatile char frame[Bytes];
  for (int at = 0; at < Bytes; at++) frame[at] = 1;
  return frame[one];
}

struct Shape { virtual int area() const = 0; };
struct Dot : Shape { int area() const override { return take<50>() + 1; } };
struct Ring : Shape { int area() const override { return take<2000>() + 1; } };
static Dot dot;
static Ring ring;
static Shape *const shapes[] = {&dot, &ring};

extern "C" void case_virtual() { sink = shapes[one & 1]->area() + 1; }

__attribute__((noinline)) static int run(int (*hook)()) { return hook() + 1; }
extern "C" void case_lambda() {
  sink = run(one ? +[] { return take<3000>() + 1; } : take<10>) + 1;
}

template <class Step> static int thunk(void *step) { return (*static_cast<Step *>(step))() + 1; }
__attribute__((noinline)) static int run_erased(int (*call)(void *), void *step) { return call(step) + 1; }
extern "C" void case_erased_lambda() {
  auto step = [] { return take<1500>() + 1; };
  auto other = [] { return take<20>(); };
  sink = run_erased(one ? thunk<decltype(step)> : thunk<decltype(other)>, &step) + 1;
}

int main() {
  MEASURE(case_virtual);
  MEASURE(case_lambda);
  MEASURE(case_erased_lambda);
}
