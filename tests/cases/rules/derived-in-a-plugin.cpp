// flags: -O0
// input: database
// check: --closed-world --function render --never-calls @io
// expect: fail
#include <dlfcn.h>
struct Effect { virtual int run(int x) = 0; };
struct Gain : Effect { int run(int x) override { return x * 2; } };
int render(Effect *e) { return e->run(1); }
int main() { Gain gain; return render(&gain) + render(((Effect *(*)())dlsym(dlopen("./plugin.so", RTLD_NOW), "make"))()); }
