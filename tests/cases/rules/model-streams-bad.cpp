// flags: -std=c++17 -O2 -gline-tables-only
// check: --function 'ask_*' --never-calls @io
// expect: broken
#include <filesystem>
#include <fstream>
#include <iostream>
void ask_warn() { std::cerr << "no such pitch"; }
void ask_number(double x) { std::cout << x; }
void ask_read(int &n) { std::cin >> n; }
void ask_open(const char *path) { std::ofstream file(path); }
bool ask_exists(const std::filesystem::path &path) { return std::filesystem::exists(path); }
