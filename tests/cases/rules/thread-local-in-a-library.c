// flags: -O2 -g -fPIC
// check: --function process --never-calls @alloc
// expect: fail
static _Thread_local float scratch[1024];
float process(int i, float x) { return scratch[i] += x; }
