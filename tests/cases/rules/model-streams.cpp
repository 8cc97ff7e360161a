// flags: -std=c++17 -O0 -g
// check: --function ask --never-calls forbidden
// expect: pass
#include <iostream>
int count;
void forbidden() { count++; }
void ask(int n) { std::cout << std::hex << n << std::endl; }
