// The user changes what a library does: by a weak symbol, a symbol that it leaves open, and its variables.
// broken: --function by_weak --never-calls @alloc => on_weak calls malloc
// undecided: --function by_default --never-calls @alloc
// holds: --closed-world --function by_default --never-calls @alloc
// broken: --function by_import --never-calls @alloc => on_import calls malloc
// broken: --closed-world --function by_optional --never-calls @alloc
// fails: --function by_pointer --never-calls @alloc
// fails: --closed-world --function by_pointer --never-calls @alloc
// broken: --closed-world --function by_flag --never-calls @io => puts
// broken: --closed-world --function by_result --never-calls @io
// broken: --closed-world --function by_output --never-calls @io
// broken: --closed-world --function by_table --never-calls @io
// broken: --closed-world --function by_cleared --never-calls @io
// fails: --closed-world --function by_users_hook --never-calls @io
// fails: --closed-world --function by_constructor --never-calls @io
// fails: --closed-world --function by_bytes --never-calls @alloc
// fails: --closed-world --function by_pair --never-calls @alloc
// fails: --closed-world --function by_variadic --never-calls @alloc
// fails: --closed-world --function by_number --never-calls @alloc
// broken: --closed-world --function by_argument --never-calls @io
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
typedef void action(void);
struct pair { action *run; long count; };
extern action *hook, *users_hook;
extern int verbose, started;
extern const int table[4];
void on_import(void), run_weak(void), run_default(void), run_import(void), run_optional(void), run_hook(void);
void report(void), set(int *), clear(int *), install(void), run_started(void), copy(char *, const char *);
void run_last(int, ...), run_number(uintptr_t), tell(void (*)(int));
struct pair same(struct pair);
int level(void);

#if PART == 1
static void nothing(void) {}
static void print(void) { puts("here"); }
__attribute__((weak)) void on_weak(void) {}
__attribute__((weak)) void on_default(void) {}
__attribute__((weak)) int get_level(void) { return 0; }
__attribute__((weak)) void on_optional(void);
action *hook = nothing;
static action *at_start = nothing;
int verbose;
const int table[4] = { 0, 0, 7, 0 };
void run_weak(void) { on_weak(); }
void run_default(void) { on_default(); }
void run_import(void) { on_import(); }
void run_optional(void) { if (on_optional) on_optional(); }
void run_hook(void) { hook(); }
void report(void) { if (verbose) print(); }
int level(void) { return get_level(); }
void set(int *p) { *p = 1; }
void clear(int *p) { *p = 0; }
void install(void) { users_hook = print; }
__attribute__((constructor)) static void start(void) { if (!verbose) at_start = print; }
void run_started(void) { at_start(); }
void copy(char *to, const char *from) { for (unsigned i = 0; i < sizeof(action *); i++) ((volatile char *)to)[i] = from[i]; }
struct pair same(struct pair p) { return p; }
void run_last(int n, ...) { va_list list; va_start(list, n); va_arg(list, action *)(); va_end(list); }
void run_number(uintptr_t n) { ((action *)(n ^ 0x5a5a5a5a))(); }
void tell(void (*f)(int)) { f(0); f(verbose); }
#else
static void *volatile sink;
static void quiet(void) {}
static void grab(void) { sink = malloc(1); }
static void heard(int loud) { if (loud) puts("loud"); }
action *users_hook = quiet;
void on_weak(void) { sink = malloc(1); }
void on_import(void) { sink = malloc(1); }
void on_optional(void) { sink = malloc(1); }
int get_level(void) { return 3; }
APART void by_weak(void) { run_weak(); }
APART void by_default(void) { run_default(); }
APART void by_import(void) { run_import(); }
APART void by_optional(void) { run_optional(); }
APART void by_pointer(void) { run_hook(); }
APART void by_flag(void) { report(); }
APART void by_result(void) { if (level()) puts("high"); }
APART void by_output(void) { int x = 0; set(&x); if (x) puts("set"); }
APART void by_cleared(void) { static int x = 1; clear(&x); if (!x) puts("cleared"); }
APART void by_table(void) { if (table[2]) puts("seven"); }
APART void by_users_hook(void) { users_hook(); }
APART void by_constructor(void) { run_started(); }
APART void by_bytes(void) { action *from = grab, *to = quiet; copy((char *)&to, (char *)&from); to(); }
APART void by_pair(void) { same((struct pair){ grab, 1 }).run(); }
APART void by_variadic(void) { run_last(1, grab); }
APART void by_number(void) { run_number((uintptr_t)grab ^ 0x5a5a5a5a); }
APART void by_argument(void) { tell(heard); }
int main(void) {
  hook = grab, verbose = 1, install();
  by_weak(), by_default(), by_import(), by_optional(), by_pointer(), by_flag(), by_result(), by_output(), by_cleared();
  by_table(), by_users_hook(), by_constructor(), by_bytes(), by_pair(), by_variadic(), by_number(), by_argument();
}
#endif
