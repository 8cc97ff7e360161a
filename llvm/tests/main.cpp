#include <cstdio>
#include <exception>

#include "shapes.h"

static int first, second;

// Only Attrium sees that nothing reads either counter.
__attribute__((noinline)) static int count(int *counter, int x) {
  *counter = x;
  return x + 1;
}

int main(int argc, char **) {
  try {
    std::printf("%d\n", square(count(&first, argc))->area());
    square(count(&second, twice(argc)) * 40);
  } catch (const std::exception &error) {
    std::puts(error.what());
  }
}
