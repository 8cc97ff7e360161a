// flags: -O2 -gline-tables-only
// check: --closed-world --function step --never-calls @io
// expect: fail
// A pointer may be kept as a pointer to any other class, so the tag on its load does not tell its class.
#include <cstdio>
struct Shape { virtual int area() const { return 4; } };
struct Job { virtual int run() const { return std::puts("run"); } };
struct Box { Shape *content; };
Box *volatile kept;
__attribute__((noinline)) int step(Box *box) { return reinterpret_cast<Job *>(box->content)->run(); }
int main() {
  kept = new Box{new Shape};
  kept = new Box{reinterpret_cast<Shape *>(new Job)};
  return step(kept) < 0;
}
