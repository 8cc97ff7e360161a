// flags: -std=c++17 -O0 -g
// check: --function 'ask_*' --never-calls forbidden
// expect: fail all
#include <exception>
#include <ostream>
int count;
void forbidden() { count++; }
struct Counter : std::streambuf { int overflow(int c) override { forbidden(); return c; } } counter;
struct Error { ~Error() { forbidden(); } };
std::ios_base &manipulator(std::ios_base &stream) { forbidden(); return stream; }
std::exception_ptr make() { return std::make_exception_ptr(Error()); }
void ask_buffer(std::ostream &out) { out << 1; }
void ask_manipulator(std::ostream &out) { out << manipulator; }
void ask_release(std::exception_ptr &error) { error = nullptr; }
