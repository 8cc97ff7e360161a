// flags: -O0 -g
// check: --function 'by_*' --never-calls @lock
// expect: fail all
#include <stdatomic.h>
atomic_int word, readers, head, tail;
int plain, ring[8], retries;
static int try_read(void) { int v = readers; if (v < 0) return 0; return atomic_compare_exchange_weak(&readers, &v, v + 1); }
static int push(int x) { if (tail - head == 8) return 0; ring[tail & 7] = x; tail = tail + 1; return 1; }
void by_reset(void) { int open = 0; while (!atomic_compare_exchange_weak(&word, &open, 1)) open = 0; }
void by_owner(int last) { int seen = last; while (!atomic_compare_exchange_weak(&word, &seen, 1)) seen = last; }
void by_reader(void) { for (;;) { int v = readers; if (v >= 0 && atomic_compare_exchange_weak(&readers, &v, v + 1)) break; } }
void by_helper(void) { while (!try_read()) {} }
void by_full_queue(int x) { while (!push(x)) retries++; }
void by_variable(void) { int v = word; while (v) v = word; }
void by_assembly(void) { int v; do { v = 1; __asm__ volatile("xchgl %0,%1" : "+r"(v), "+m"(plain)::"memory"); } while (v); }
void by_field(volatile int *held) { while (*held) {} }
void by_recursion(void) { if (atomic_exchange(&word, 1)) by_recursion(); }
void by_goto(int c) { if (c) goto second; first: if (!word) return; second: if (word) goto first; }
static void again(void);
void by_two_functions(void) { if (atomic_exchange(&word, 1)) again(); }
static void again(void) { by_two_functions(); }
void by_counting_tries(void) { while (word) readers++; }
void by_adding(void) { while (atomic_fetch_add(&word, 1)) atomic_fetch_sub(&word, 1); }
