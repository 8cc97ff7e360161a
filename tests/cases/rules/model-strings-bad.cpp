// flags: -std=c++17 -O0 -g
// check: --function 'ask_*' --never-calls @alloc
// expect: fail all
#include <sstream>
#include <string>
char ask_at(const std::string &text) { return text.at(9); }
int ask_compare(const std::string &text) { return text.compare(9, 1, "a"); }
void ask_erase(std::string &text) { text.erase(9, 1); }
void ask_resize(std::wstring &text) { text.resize(99, L'a'); }
void ask_fail(std::istream &in) { in.setstate(std::ios::failbit); }
void ask_stream(int n) { std::ostringstream() << n; }
