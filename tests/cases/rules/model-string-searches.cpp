// flags: -std=c++17 -O0 -g
// check: --function 'ask_*' --never-calls @alloc --never-calls @lock --never-calls @io
// expect: pass
#include <istream>
#include <list>
#include <string>
auto ask_find(const std::string &text) { return text.find_first_of(" \t") + text.find_last_not_of(' '); }
auto ask_wide(std::wstring &text) { text.pop_back(); return text.rfind(L'a') + *text.rbegin(); }
bool ask_state(std::istream &in) { return in.good() && !in.eof(); }
void ask_reverse(std::list<int> &items) { items.reverse(); }
