// flags: --target=thumbv7em-none-eabi -mcpu=cortex-m4 -Os -gline-tables-only
// check: --closed-world --function uart_isr --never-calls pool_take
// expect: pass
static unsigned char ring[64], pool[256];
static unsigned head, used;
static inline unsigned mask(void) { unsigned old; __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(old)::"memory"); return old; }
static inline void unmask(unsigned old) { __asm__ volatile("msr primask, %0\n\tisb" ::"r"(old) : "memory"); }
__attribute__((noinline)) void *pool_take(unsigned n) { used += n; return pool + used - n; }
void uart_isr(void) { unsigned m = mask(); ring[head++ & 63] = *(volatile unsigned *)0x40001000; unmask(m); }
__attribute__((used, section(".vectors"))) void (*const vectors[])(void) = {uart_isr};
int main(void) { *(void *volatile *)0x20000000 = pool_take(head); return ring[3]; }
