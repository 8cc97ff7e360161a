// Probes of the C++ library. They are not optimised, so that the library's own copies of its templates are called.
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cxxabi.h>
#include <filesystem>
#include <fstream>
#include <future>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <typeinfo>
#include <unordered_map>

#include "probe.h"

using namespace std;

volatile long n;
const void *volatile p;
char out[4096];
double x = 1e300;
size_t far = 9999;
string text(200, 'a'), other(100, 'b'), number = "12.5";
wstring wide(200, L'a');
map<int, int> tree{{1, 1}, {2, 2}, {3, 3}};
list<int> items{1, 2, 3}, more{4};
ostringstream written;
ifstream file;
locale kept;
runtime_error error("a message that is too long to be kept inside a string");
exception_ptr thrown;
mutex plain;
recursive_mutex recursive;
shared_timed_mutex shared;
condition_variable condition;
thread *worker;
filesystem::path path = "/a/long/path/../with/several/parts.txt", other_path = "b/c";
struct Base { virtual ~Base() {} } base, *some = &base;
struct Derived : Base {};

// With a global locale of its own, the library counts references under a lock. The models leave out that
// the message of an exception may be translated.
static void prepare() {
  locale::global(locale("C.UTF-8"));
  setlocale(LC_MESSAGES, "C");
}

// Strings
PROBE(n = text.size() + text.capacity() + text.empty() + text[9] + text.back() + *text.begin() + *text.rbegin())
PROBE(n = text.find("b") + text.rfind(other) + text.find_first_of("xyz") + text.find_last_not_of('a'))
PROBE(n = text.compare(other) + text.compare("b") + wide.find(L'b') + wide.compare(L"b") + string_view(text).size())
PROBE(text.pop_back(); text.erase(text.begin()); text.swap(other); text.clear())
PROBE(new (out) string(std::move(text)); new (out) wstring)
PROBE(text.~string())
PROBE(text.resize(far); text.append(other); text.insert(3, "b"); text.replace(1, 2, other); text.shrink_to_fit())
PROBE(text = other + "b" + text.substr(3); wide += wide; wide.assign(far, L'b'))
PROBE(n = text.at(far))
PROBE(n = text.compare(far, 1, other))
PROBE(n = text.copy(out, 1, far))
PROBE(text.erase(far, 1))
PROBE(text = to_string(0.5) + to_string(far); n = stoi(number) + stod(number))
PROBE(n = stoi(text))
PROBE(p = to_chars(out, out + 999, x).ptr; p = to_chars(out, out + 999, x, chars_format::fixed).ptr)
PROBE(p = to_chars(out, out + 999, 1e30L, chars_format::fixed).ptr)
PROBE(p = to_chars(out, out + 999, x, chars_format::fixed, 400).ptr)
#ifdef __GLIBCXX__
PROBE(n = hash<string>()(text))
#endif

// Containers
PROBE(for (auto &entry : tree) n = entry.second; n = (--tree.end())->first)
PROBE(tree[9] = 9; tree.erase(2))
PROBE(items.splice(items.begin(), more); items.reverse(); items.swap(more))
PROBE(unordered_map<int, int> table; table.reserve(99); table[1] = 1)

// Exceptions and types
PROBE(throw out_of_range("a message"))
PROBE(throw 1)
PROBE(new (out) runtime_error(error); p = error.runtime_error::what())
PROBE(n = uncaught_exceptions(); p = (void *)get_terminate(); p = (void *)get_new_handler())
AFTER(thrown = make_exception_ptr(1), new (out) exception_ptr(thrown))
AFTER(thrown = make_exception_ptr(1), thrown = current_exception())
AFTER(thrown = make_exception_ptr(1), rethrow_exception(thrown))
PROBE(p = dynamic_cast<Derived *>(some))
PROBE(p = &dynamic_cast<Derived &>(*some))
PROBE(p = abi::__cxa_demangle("_ZNSt6vectorIiSaIiEE5clearEv", nullptr, nullptr, nullptr))
PROBE(p = &system_category(); p = &generic_category())
PROBE(p = &future_category(); p = &iostream_category())
PROBE(delete[] new char[far]; delete new (nothrow) int)
PROBE(operator delete(operator new(9, align_val_t(64)), align_val_t(64)))

// Streams and locales
PROBE(new (out) ostringstream)
PROBE(new (out) istringstream(text))
PROBE(written.str(text); other = written.str())
PROBE(new (out) ostream(nullptr))
PROBE(n = written.good() + written.eof() + written.rdstate() + !written + file.is_open(); p = written.rdbuf())
PROBE(written << setw(9) << setprecision(3) << setbase(16))
PROBE(written.fill('x'); n = written.widen('x'))
PROBE(written.setstate(ios::failbit); written.clear())
AFTER(written.exceptions(ios::failbit), written.setstate(ios::failbit))
PROBE(n = ios::xalloc())
PROBE(n = written.iword(99))
PROBE(new (out) locale)
PROBE(new (out) locale(kept))
PROBE(kept = locale::classic(); n = kept == locale(); text = kept.name())
PROBE(p = &use_facet<ctype<char>>(kept); n = has_facet<numpunct<char>>(kept))
AFTER(new (out) locale("C.UTF-8"), ((locale *)out)->~locale())

// Threads and time
PROBE(n = chrono::steady_clock::now().time_since_epoch().count())
PROBE(n = chrono::system_clock::now().time_since_epoch().count())
PROBE(plain.lock(); recursive.lock(); shared.lock_shared())
AFTER((plain.lock(), recursive.lock()), plain.unlock(); recursive.unlock())
AFTER(shared.lock(), shared.unlock())
PROBE(new (out) condition_variable)
PROBE(condition.notify_all(); condition.~condition_variable())
AFTER(worker = new thread([] {}), worker->join())
AFTER(worker = new thread([] {}), worker->detach())

// Paths
PROBE(n = path.has_filename() + path.has_root_directory() + path.has_parent_path() + path.compare(other_path))
PROBE(n = hash_value(path))
PROBE(path /= other_path; path.replace_extension("o"); other_path = path.lexically_normal().parent_path())
