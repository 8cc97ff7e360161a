// flags: -O0 -g -fstack-protector-strong
// check: --function fill --never-calls __stack_chk_fail
// expect: fail
int fill(int n) { char bytes[64]; for (int i = 0; i < 64; i++) bytes[i] = i; return bytes[n]; }
