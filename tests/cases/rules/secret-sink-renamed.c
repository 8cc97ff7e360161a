// flags: -O2 -g
// check: --closed-world --function printf --never-receives secret
// expect: fail
#include <stdio.h>
int main(int argc, char **argv) {
  __attribute__((annotate("secret"))) char password[8] = "hunter2";
  printf("%s\n", password);
  printf("%d\n", argc);
}
