// flags: -O2
// prints: 30
#include <stdio.h>
#pragma clang section data = "settings"
int width = 10;
int height = 20;
#pragma clang section data = ""
extern int __start_settings[], __stop_settings[];
int main(void) {
  int sum = 0;
  for (int *p = __start_settings; p != __stop_settings; p++) sum += *p;
  printf("%d\n", sum);
}
