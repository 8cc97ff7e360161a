// With main.cpp: virtual calls, exceptions, inline functions and local types, across two files.
#include "shapes.h"

#include <stdexcept>

namespace {
struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
};

__attribute__((noinline)) int checked(int side, int limit) {
  if (side > limit) throw std::range_error("too large");
  return side;
}
}  // namespace

std::unique_ptr<Shape> square(int side) { return std::make_unique<Square>(checked(twice(side), 100)); }
