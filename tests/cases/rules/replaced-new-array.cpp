// flags: -O0 -g
// check: --closed-world --function make --never-calls @io
// expect: fail
#include <cstdlib>
#include <unistd.h>
void *operator new(std::size_t n) { write(1, "new\n", 4); return std::malloc(n); }
void operator delete(void *p) noexcept { std::free(p); }
int *make(int n) { return new int[n]; }
int main(int argc, char **) { return !make(argc); }
