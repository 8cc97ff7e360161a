// flags: -O0 -g -std=c++20
// check: --function 'by_*' --never-calls @lock
// expect: fail all
#include <atomic>
std::atomic<int> word, next, serving;
std::atomic<bool> ready;
volatile int done;
long spins;
static bool try_lock() { int open = 0; return word.compare_exchange_strong(open, 1); }
void by_exchange() { while (word.exchange(1)) while (word.load(std::memory_order_relaxed)) __builtin_ia32_pause(); }
void by_compare() { int open = 0; while (!word.compare_exchange_weak(open, 1)) open = 0; }
void by_helper() { while (!try_lock()) {} }
void by_ticket() { int mine = next++; while (serving != mine) {} }
void by_flag(int n) { for (int i = 0; i < n; i++) while (!ready) spins++; }
void by_volatile() { while (!done) {} }
