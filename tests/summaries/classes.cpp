// Virtual calls, destructors and exceptions go through a library in both directions.
// holds: --closed-world --function measures --never-calls @alloc --require nounwind
// fails: --closed-world --function draws --never-calls @io => Loud::draw
// fails: --closed-world --function destroys --never-calls @environment => Loud::~Loud
// broken: --closed-world --function parses --require nounwind => classes.cpp:29: parse calls __cxa_throw
// holds: --closed-world --function tries --require nounwind
// broken: --closed-world --function retries --require nounwind
// broken: --closed-world --function cleans --require nounwind
// holds: --closed-world --function insists --never-calls @alloc
// broken: --closed-world --function swallows --never-calls @alloc
// holds: --closed-world --function visits --require nounwind
// fails: --closed-world --function unwinds --never-calls @file => Guard::~Guard
extern "C" int puts(const char *), unlink(const char *) noexcept;
extern "C" char *getenv(const char *) noexcept;
#define APART __attribute__((noinline))
struct Shape {
  virtual ~Shape();
  virtual int area() const;
  virtual void draw();
};
int area_of(Shape &), parse(int), try_parse(int), retry(int), clean(int), insist(int) noexcept;
void draw(Shape &), destroy(Shape *), swallow(void (*)()), visit(void (*)()), guarded(void (*)());

#if PART == 1
Shape::~Shape() {}
int Shape::area() const { return 0; }
void Shape::draw() {}
struct Guard { bool is_armed = true; ~Guard() { if (is_armed) unlink("lock"); } };
APART int parse(int x) { if (x) throw x; return 0; }
int area_of(Shape &shape) { return shape.area(); }
void draw(Shape &shape) { shape.draw(); }
void destroy(Shape *shape) { delete shape; }
int try_parse(int x) { try { return parse(x); } catch (...) { __builtin_trap(); } }
int retry(int x) { try { return parse(x); } catch (...) { throw; } }
int clean(int x) { Guard guard; return parse(x); }
int insist(int x) noexcept { return parse(x); }
void swallow(void (*f)()) { try { f(); } catch (int) {} }
void visit(void (*f)()) { f(); }
void guarded(void (*f)()) { Guard guard; f(); guard.is_armed = false; }
#else
struct Loud : Shape {
  ~Loud() override { if (getenv("LOUD")) puts("gone"); }
  int area() const override { return 1; }
  void draw() override { puts("here"); }
};
static void thrower() { throw 1; }
static void calm() {}
APART int measures(Shape &shape) { return area_of(shape); }
APART void draws(Shape &shape) { draw(shape); }
APART void destroys(Shape *shape) { destroy(shape); }
APART int parses(int x) { return parse(x); }
APART int tries(int x) { return try_parse(x); }
APART int retries(int x) { return retry(x); }
APART int cleans(int x) { return clean(x); }
APART int insists(int x) { return insist(x); }
APART void swallows() noexcept { swallow(thrower); }
APART void visits() { visit(calm); }
APART void unwinds() { guarded(thrower); }
int main(int count, char **) {
  Shape *shape = new Loud;
  measures(*shape), draws(*shape), destroys(shape), parses(count), tries(count), retries(count), cleans(count);
  insists(count), swallows(), visits(), unwinds();
}
#endif
