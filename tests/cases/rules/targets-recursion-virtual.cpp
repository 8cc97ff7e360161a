// flags: -O2 -gline-tables-only -flto=full -fwhole-program-vtables -fdebug-info-for-profiling
// check: --closed-world --function total --require norecurse
// expect: pass
// The class hierarchy serves every fact.
#include <vector>
struct Shape { virtual int area() const = 0; };
struct Square : Shape { int side = 2; int area() const override { return side * side; } };
struct Dot : Shape { int area() const override { return 0; } };
__attribute__((noinline)) int total(const std::vector<Shape *> &all) { int sum = 0; for (Shape *s : all) sum += s->area(); return sum; }
struct Job { virtual int run() = 0; };
struct Sum : Job { std::vector<Shape *> all; int run() override { return total(all); } };
Job *volatile job;
int main(int argc, char **) { Sum s; s.all.push_back(new Dot); for (int i = 0; i < argc; i++) s.all.push_back(new Square); job = &s; return job->run(); }
