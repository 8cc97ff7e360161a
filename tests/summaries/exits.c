// What follows a call decides whether it counts, and a library runs its user's handlers.
// holds: --function asserts --never-calls @io
// broken: --function asserts --never-calls @io --include-exits
// broken: --function asserts --never-calls @abort
// holds: --function complains --never-calls @io
// broken: --function jumps --never-calls @io
// broken: --closed-world --function may_jump --never-calls @io
// fails: --closed-world --function quits --never-calls @network => farewell
// fails: --closed-world --function ends --never-calls @environment => finish
// fails: --closed-world --function signals --never-calls @process => on_signal
// fails: --closed-world --function starts --never-calls @file => work
// broken: --function looks --never-calls @environment => environ
// fails: --function prints --never-calls @io
// holds: --function formats --never-calls @io
// broken: --function pings --never-calls @recursion
// fails: --function pong --require norecurse
// holds: --function formats --never-calls @recursion --require norecurse
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#define APART __attribute__((noinline))
extern jmp_buf landing;
void insist(int), say(void), leave(void), fail(void (*)(void)), quit(void), listen_up(void), start(void *(*)(void *));
void wide(char *), narrow(char *), ping(int), pong(int);
char *first_variable(void);

#if PART == 1
extern char **environ;
void insist(int truth) { assert(truth); }
void say(void) { puts("sorry"); }
void leave(void) { longjmp(landing, 1); }
void fail(void (*first)(void)) { puts("failing"); first(); abort(); }
void quit(void) { exit(0); }
__attribute__((destructor)) static void finish(void) { if (getenv("LOUD")) _exit(1); }
static void on_signal(int number) { kill(1, number); }
void listen_up(void) { signal(SIGUSR1, on_signal); }
void start(void *(*run)(void *)) { pthread_t thread; pthread_create(&thread, 0, run, 0); }
char *first_variable(void) { return environ[0]; }
void wide(char *to) { sprintf(to, "%ls", L"text"); }
void narrow(char *to) { sprintf(to, "%d", 1 + *to); }
void ping(int n) { if (n) pong(n - 1); }
#else
jmp_buf landing;
static void farewell(void) { shutdown(0, 0); }
static void *work(void *unused) { unlink("file"); return unused; }
APART void asserts(int x) { insist(x); }
APART void complains(int x) { if (x) { say(); abort(); } }
APART void jumps(int x) { if (x) { puts("leaving"); leave(); abort(); } }
APART void may_jump(int x) { if (x) fail(leave); }
APART void quits(int x) { if (x) quit(); }
APART void ends(int x) { if (x) exit(0); }
APART void signals(void) { raise(SIGUSR1); }
APART void starts(void) { start(work); }
APART char *looks(void) { return first_variable(); }
APART void prints(char *to) { wide(to); }
APART void formats(char *to) { narrow(to); }
APART void pong(int n) { ping(n); }
APART void pings(int n) { ping(n); }
int main(int count, char **words) {
  atexit(farewell), listen_up();
  if (!setjmp(landing)) may_jump(count);
  quits(count), ends(count), signals(), starts();
}
#endif
