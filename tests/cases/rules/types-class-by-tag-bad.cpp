// flags: -O2 -gline-tables-only
// check: --closed-world --assume types --function total --never-calls @io
// expect: fail
// A library that is not among the inputs makes the shapes.
#include <cstdio>
#include <memory>
#include <vector>
struct Shape { virtual ~Shape() = default; virtual int area() const = 0; };
struct Square : Shape { int area() const override { return 4; } };
struct Job { virtual ~Job() = default; virtual int run() const = 0; };
struct Noisy : Job { int run() const override { return std::puts("run"); } };
void *volatile kept;
__attribute__((noinline)) int total(const std::vector<std::unique_ptr<Shape>> &all) {
  int sum = 0;
  for (auto &shape : all) sum += shape->area();
  return sum;
}
extern "C" Shape *make_shape();
int main(int argc, char **) {
  std::vector<std::unique_ptr<Shape>> all;
  for (int i = 0; i < argc; i++) all.emplace_back(i ? make_shape() : new Square);
  kept = &all, kept = new Noisy;
  return total(all);
}
