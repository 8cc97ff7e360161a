// flags: -O2 -g -fPIE
// check: --function process --never-calls @alloc
// expect: pass
static _Thread_local float scratch[1024];
float process(int i, float x) { return scratch[i] += x; }
