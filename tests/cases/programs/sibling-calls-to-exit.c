// flags: -O2
// prints: 30000000
#include <stdio.h>
#include <stdlib.h>
struct vm { long left, sum; const unsigned char *start; };
typedef void op(struct vm *, const unsigned char *);
static op add, again, stop, skip;
static op *const ops[] = {add, again, stop, skip};
#define NEXT(pc) return ops[*(pc)](vm, (pc) + 1)
static void add(struct vm *vm, const unsigned char *pc) { vm->sum += 3; NEXT(pc); }
static void skip(struct vm *vm, const unsigned char *pc) { NEXT(pc + 1); }
static void again(struct vm *vm, const unsigned char *pc) { if (--vm->left) NEXT(vm->start); NEXT(pc); }
static void stop(struct vm *vm, const unsigned char *pc) { printf("%ld\n", vm->sum); exit(0); }
unsigned char program[] = {0, 3, 2, 1, 2};
int main(void) {
  struct vm vm = {10000000, 0, program};
  ops[program[0]](&vm, program + 1);
}
