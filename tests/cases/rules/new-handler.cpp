// flags: -O0 -g
// check: --closed-world --function grow --never-calls drop_caches
// expect: fail
#include <cstdio>
#include <new>
void drop_caches() { std::puts("dropped"); std::set_new_handler(nullptr); }
char *grow(std::size_t n) { return new (std::nothrow) char[n]; }
int main(int argc, char **) { std::set_new_handler(drop_caches); return grow(std::size_t(argc) << 60) != nullptr; }
