// flags: -O0 -g
// check: --function parse --never-calls @io
// expect: fail
#include <csetjmp>
#include <cstdio>
#include <exception>

static std::jmp_buf retry;
static void recover() { std::longjmp(retry, 1); }
void (*volatile handler)() = recover;

void parse(int length) {
  if (length < 0) {
    std::puts("bad length");
    std::terminate();
  }
}

int main(int count, char **) {
  std::set_terminate(handler);
  if (!setjmp(retry)) parse(-count);
}
