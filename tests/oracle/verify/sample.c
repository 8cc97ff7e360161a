// Much of what C compiles to, for any target.
typedef int ints __attribute__((vector_size(16)));
struct big { long a[6]; char *name; };
extern int outside(const char *, ...);
static _Thread_local int depth;
__attribute__((used)) static int kept = 3;
__attribute__((weak)) int setting;
_Atomic long counter;

__attribute__((constructor)) static void start(void) { depth = outside("start"); }
struct big copy(struct big from, _Bool clear) {
  if (__builtin_expect(clear, 0)) __builtin_memset(from.a, 0, sizeof from.a);
  return from;
}
long bump(long old, _Atomic float *sum) {
  __c11_atomic_fetch_add(sum, 1, __ATOMIC_RELAXED);
  __c11_atomic_compare_exchange_weak(&counter, &old, old + 1, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  __c11_atomic_thread_fence(__ATOMIC_SEQ_CST);
  return counter;
}
int mix(ints a, ints b) { return __builtin_reduce_add(__builtin_shufflevector(a, b, 0, 5, 2, 7) < a); }
int sum(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  int total = 0;
  while (count--) total += __builtin_va_arg(list, int);
  __builtin_va_end(list);
  return total;
}
double whole(double x, float y) { return x < y ? __builtin_trunc(x) : __builtin_lrint(x * y); }
int run(const unsigned char *code, int size) {
  static void *const steps[] = {&&add, &&stop};
  char scratch[size];
add:
  switch (outside(scratch, size)) { case 1: size++; break; case 7: size /= 3; break; case 9: return depth; }
  goto *steps[*code++];
stop:
  __asm__ goto("" : "+r"(size) : "m"(setting) : "memory" : add);
  return __builtin_bswap32(size);
}
#ifdef __x86_64__
int forward(int a, char *b) { __attribute__((musttail)) return ((int (*)(int, char *))b)(a + 1, b); }
#endif
#ifdef __ELF__
static void *choose(void) { return sum; }
int chosen(int, ...) __attribute__((ifunc("choose")));
extern int other_name __attribute__((alias("kept")));
#endif
#ifdef _MSC_VER
int guarded(int code) {
  __try {
    __try { outside("body"); } __finally { outside("finally", code); }
  } __except (_exception_code() == code) { return 1; }
  return 0;
}
#endif
