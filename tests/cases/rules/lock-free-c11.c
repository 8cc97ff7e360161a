// flags: -O0 -g
// check: --function 'free_*' --never-calls @lock
// expect: pass
#include <stdatomic.h>
struct node { struct node *next; };
_Atomic(struct node *) top;
atomic_int total, head, tail;
int ring[8];
static int pop(int *x) { if (head == tail) return 0; *x = ring[head & 7]; head = head + 1; return 1; }
void free_push(struct node *n) { n->next = top; while (!atomic_compare_exchange_weak(&top, &n->next, n)) {} }
void free_update(void) { int old = 0; while (!atomic_compare_exchange_weak(&total, &old, old * 2 + 1)) {} }
int free_drain(void) { int x, sum = 0; while (pop(&x)) sum += x; return sum; }
void free_device(void) { while (*(volatile int *)0x40001000) {} }
