// flags: -O2
// prints: 41
#include <stdio.h>
extern char __start_boot_code[];
__attribute__((section("boot_code"), noinline)) int boot(int n) { return n * 4 + 1; }
static volatile int ten = 10;
int main(void) { printf("%d\n", ((int (*)(int))__start_boot_code)(ten)); }
