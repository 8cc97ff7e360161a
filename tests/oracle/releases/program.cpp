// Destructors, exceptions, virtual calls, objects passed by value, and a coroutine.
#include <coroutine>
#include <cstdio>
#include <memory>
#include <stdexcept>

namespace units { int scale = 3; }

struct Shape {
  virtual ~Shape() { std::puts("gone"); }
  virtual double area() const = 0;
};

struct Square : Shape {
  double side;
  explicit Square(double side) : side(side) {}
  double area() const override { return side * side; }
};

// The destructor of the first member writes outside it, where the second can still see it.
struct Tally {
  struct Part {
    int *count;
    __attribute__((noinline)) ~Part() { ++*count; }
  };
  struct Report {
    int count = 0;
    ~Report() { std::printf("parts %d\n", count); }
  };
  Report report;
  Part part{&report.count};
};

struct Numbers {
  struct promise_type {
    int current;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int value) { return current = value, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
};

__attribute__((noinline)) static Numbers squares(std::unique_ptr<Shape> shape, int count) {
  using namespace units;
  for (int i = 1; i <= count; i++) co_yield i * i * scale + shape->area();
  throw std::range_error("no more");
}

int main(int argc, char **) {
  using units::scale;
  Tally tally;
  auto numbers = squares(std::make_unique<Square>(argc + 0.1), scale);
  try {
    for (;;) numbers.handle.resume(), std::printf("%d\n", numbers.handle.promise().current);
  } catch (const std::exception &error) {
    std::puts(error.what());
  }
  numbers.handle.destroy();
}
