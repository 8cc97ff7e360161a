// flags: --target=thumbv7em-none-eabi -mcpu=cortex-m4 -Os -gline-tables-only
// check: --closed-world --function uart_isr --never-calls pool_take
// expect: fail
static unsigned char ring[64], pool[256];
static unsigned head, used;
__attribute__((noinline)) void *pool_take(unsigned n) { used += n; return pool + used - n; }
void uart_isr(void) {
  __asm__ volatile("cpsid i\n\tmovs r0, #4\n\tbl pool_take\n\tcpsie i" ::: "r0", "r1", "r2", "r3", "r12", "lr", "cc", "memory");
  ring[head++ & 63] = *(volatile unsigned *)0x40001000;
}
__attribute__((used, section(".vectors"))) void (*const vectors[])(void) = {uart_isr};
int main(void) { return ring[3]; }
