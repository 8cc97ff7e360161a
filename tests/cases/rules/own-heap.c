// flags: --target=thumbv7em-none-eabi -mcpu=cortex-m4 -Os -gline-tables-only
// check: --function make_queue --never-calls @alloc
// expect: fail
struct chunk { struct chunk *next; unsigned size; };
static unsigned long long arena[512];
static unsigned top;
static struct chunk *spare;
__attribute__((noinline)) void *pvPortMalloc(unsigned n) {
  if (spare && spare->size >= n) { struct chunk *c = spare; spare = c->next; return c + 1; }
  if (top + n / 8 + 2 > 512) return 0;
  struct chunk *c = (struct chunk *)&arena[top];
  top += n / 8 + 2; c->size = n;
  return c + 1;
}
void vPortFree(void *p) { struct chunk *c = (struct chunk *)p - 1; c->next = spare; spare = c; }
void *make_queue(unsigned slots) { return pvPortMalloc(16 + 4 * slots); }
