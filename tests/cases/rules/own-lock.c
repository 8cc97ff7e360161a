// flags: --target=thumbv7em-none-eabi -mcpu=cortex-m4 -Os -gline-tables-only
// check: --function button_isr --never-calls @lock
// expect: fail
struct sem { volatile int count; };
struct sem bus;
__attribute__((noinline)) int xQueueSemaphoreTake(struct sem *s, unsigned ticks) {
  while (!s->count) { if (!ticks--) return 0; *(volatile unsigned *)0xe000ed04 = 1u << 28; }
  s->count--;
  return 1;
}
void button_isr(void) { if (xQueueSemaphoreTake(&bus, ~0u)) bus.count++; }
