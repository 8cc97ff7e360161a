// flags: -O2 -g --target=thumbv7em-none-eabihf -mcpu=cortex-m4
// check: --function isr --never-calls '__aeabi_*'
// expect: pass
int isr(int x, int n) { return x * 0.37f / n; }
