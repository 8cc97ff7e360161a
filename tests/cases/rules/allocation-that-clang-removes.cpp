// flags: -O2
// input: database
// check: --function render --never-calls @alloc
// expect: fail
#include <vector>
int render(int x) { std::vector<int> v; v.push_back(x); v.push_back(x); return v[0] + v[1]; }
