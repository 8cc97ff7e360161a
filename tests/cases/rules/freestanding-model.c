// flags: -O0 -g -ffreestanding
// check: --function isr --never-calls @lock --never-calls @alloc --never-calls @io
// expect: fail
long clock(void);
long isr(void) { return clock(); }
