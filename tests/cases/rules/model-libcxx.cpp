// flags: -O0 -g
// check: --function 'ask_*' --never-calls @io --never-calls @lock --allow @alloc
// expect: pass
// Declared as libc++ does, so that its headers are not needed.
namespace std { inline namespace __1 {
template <class> struct char_traits;
template <class> struct allocator;
template <class C, class T = char_traits<C>, class A = allocator<C>> struct basic_string {
  basic_string &append(const C *);
  unsigned long find(C, unsigned long) const;
};
template <class C, class T = char_traits<C>> struct basic_ostream { basic_ostream &flush(); };
struct mutex { void lock(); void unlock(); };
} }
auto ask_string(std::basic_string<char> &text) { return text.append("a").find('b', 0); }
void ask_unlock(std::mutex &mutex) { mutex.unlock(); }
