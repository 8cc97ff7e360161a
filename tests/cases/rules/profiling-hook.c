// flags: -O2 -finstrument-functions
// input: database
// check: --closed-world --function square --never-calls @io
// expect: fail
#include <stdio.h>

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *caller) {
  printf("%p\n", function);
}

int square(int x) { return x * x; }
int main(int count, char **words) { return square(count); }
