// flags: -O2
// prints: 2
#include <csetjmp>
#include <cstdio>
static std::jmp_buf out; static volatile int fail = 1, pick;
[[gnu::noinline]] static void risky() { if (fail) std::longjmp(out, 1); }
static int guarded() {
  static int phase;
  phase = 1;
  if (setjmp(out)) return phase;
  phase = 2;
  risky();
  phase = 3;
  return 0;
}
static int idle() { return -1; }
static int (*const jobs[])() = {guarded, idle};
int main() { std::printf("%d\n", jobs[pick & 1]()); }
