// flags: -O0 -g
// check: --function render --never-calls push_back
// expect: fail
#include <cstdio>
#include <vector>
void render(std::vector<int> &v) { v.push_back(1); }
int main() { std::vector<int> v; render(v); std::printf("%zu\n", v.size()); }
