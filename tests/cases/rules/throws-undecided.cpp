// flags: -O2 -gline-tables-only
// check: --function copy_of --require nounwind
// expect: broken
#include <cstring>
char *copy_of(const char *text, std::size_t n) { char *p = new char[n + 1]; std::memcpy(p, text, n); p[n] = 0; return p; }
