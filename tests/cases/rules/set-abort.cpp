// flags: -O1 -g
// check: --never-calls @abort --function 'ends_*' --function main
// expect: fail all
#include <cassert>
#include <csignal>
#include <cstdlib>
#include <thread>
static void fail(int n) { if (n) throw n; }
void ends_aborting(int n) { if (n) abort(); }
void ends_asserting(int n) { assert(n); }
void ends_trapping(int n) { if (n) __builtin_trap(); }
void ends_terminating(int n) noexcept { fail(n); }
void ends_raising() { raise(SIGABRT); }
void ends_unjoined(std::thread *thread) { thread->~thread(); }
int main(int count, char **) { fail(count); }
