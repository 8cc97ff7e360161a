// flags: -O2 -gline-tables-only -fdebug-info-for-profiling
// check: --function tick --never-calls @alloc
// expect: pass
struct Log { int *last; void tick() { last = new int(1); } };
void tick(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= 0.5f; }
void idle(Log &log) { log.tick(); }
