// flags: -O2
// prints: 0 30000000
#include <stdio.h>
struct vm { long left, sum; const unsigned char *start; };
typedef int op(struct vm *, const unsigned char *);
static op add, again, stop, skip;
static op *const ops[] = {add, again, stop, skip};
#define NEXT(pc) __attribute__((musttail)) return ops[*(pc)](vm, (pc) + 1)
static int add(struct vm *vm, const unsigned char *pc) { vm->sum += 3; NEXT(pc); }
static int skip(struct vm *vm, const unsigned char *pc) { NEXT(pc + 1); }
static int again(struct vm *vm, const unsigned char *pc) { if (--vm->left) NEXT(vm->start); NEXT(pc); }
static int stop(struct vm *vm, const unsigned char *pc) { return 0; }
unsigned char program[] = {0, 3, 2, 1, 2};
int main(void) {
  struct vm vm = {10000000, 0, program};
  int status = ops[program[0]](&vm, program + 1);
  printf("%d %ld\n", status, vm.sum);
}
