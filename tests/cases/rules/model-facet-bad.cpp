// flags: -std=c++17 -O0 -g
// check: --function ask --never-calls forbidden
// expect: fail
#include <locale>
#include <ostream>
char forbidden() { return ','; }
struct Comma : std::numpunct<char> { char do_decimal_point() const override { return forbidden(); } };
void set_up() { std::locale::global(std::locale(std::locale(), new Comma)); }
void ask(std::ostream &out) { out << 1.5; }
