// flags: -std=c++17 -O0 -g
// check: --function 'ask_*' --never-calls @io --never-calls @lock --allow @alloc
// expect: pass
#include <stdexcept>
#include <string>
#include <unordered_map>
void ask_key(std::string &key, std::size_t shared, const char *rest) { key.resize(shared); key.insert(0, rest); }
void ask_wide(std::wstring &text) { text.replace(1, 2, L"abc"); text.erase(1, 2); }
void ask_table(std::unordered_map<int, int> &table) { table[1] = 2; }
void ask_throw(int n) { if (n) throw std::out_of_range("n"); }
