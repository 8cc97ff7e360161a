// flags: -std=c++17 -O2 -gline-tables-only
// check: --function fetch --never-calls @lock --allow @alloc
// expect: pass
#include <string>
void fetch(std::string &out, const char *data, std::size_t n) { out.assign(data, n); }
