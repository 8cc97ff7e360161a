// No `case_` here has a bound.
volatile int one = 1, sink;
extern void elsewhere(void);
extern void (*hook)(void);

__attribute__((noinline)) static void use(volatile void *memory) { *(volatile char *)memory = 1; }
__attribute__((noinline)) static int odd(int n);
__attribute__((noinline)) static int even(int n) { return n ? odd(n - 1) * 3 + odd(n / 2) : 1; }
static int odd(int n) { return n ? even(n - 1) * 5 + even(n / 2) : 0; }
static int again(int n);
static int done(int n) { return n; }
static int (*const next[])(int) = {done, again};
static int again(int n) { return next[one & 1](n) + 1; }
__attribute__((weak)) void replaceable(void) {}

void case_variable_array(void) { volatile char frame[one]; frame[0] = 1; sink = frame[0]; }
void case_alloca(void) { use(__builtin_alloca(one)); sink = 1; }
void case_alloca_in_a_loop(void) { while (one) use(__builtin_alloca(16)); }
void case_recursion(void) { sink = even(one); }
void case_recursion_by_pointer(void) { sink = again(one); }
void case_unknown_function(void) { elsewhere(); }
void case_unknown_pointer(void) { hook(); }
void case_weak(void) { replaceable(); }
void case_computed_address(void) { ((void (*)(void))((long)hook + one))(); }
