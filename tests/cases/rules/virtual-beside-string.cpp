// flags: -O2
// input: database
// check: --closed-world --function measure --never-calls @io
// expect: pass
// The pointer is lost. The bodies that the headers lend for `std::string` are no way in for outside code.
#include <cstdio>
#include <string>
struct Shape { virtual int size() const = 0; };
struct Dot : Shape { int size() const override { return 1; } };
struct Log { virtual int print() const { return std::puts("log"); } };
static Shape *volatile shape;
static Log *volatile journal;
int measure() { return shape->size(); }
int main(int, char **words) {
  shape = new Dot, journal = new Log;
  std::string name(3, *words[0]);
  return measure() + name.size() + journal->print();
}
