// flags: -O1 -g -fno-exceptions
// check: --never-calls @abort --function 'ends_*'
// expect: fail all
// The library still throws, and nothing can catch it.
#include <vector>
int ends_out_of_range(std::vector<int> &all, int at) { return all.at(at); }
int *ends_out_of_memory(long count) { return new int[count]; }
