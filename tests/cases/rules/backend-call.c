// flags: -O2 -g --target=thumbv7m-none-eabi
// check: --function isr --never-calls '__aeabi_d*'
// expect: fail
int isr(int x) { return x * 0.37; }
