#include <memory>

struct Shape {
  virtual ~Shape() = default;
  virtual int area() const = 0;
};

std::unique_ptr<Shape> square(int side);

inline int twice(int x) {
  struct Local {
    int value;
  } local = {x};
  return [=] { return local.value * 2; }();
}
