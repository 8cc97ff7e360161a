// Firmware for a Cortex-M3 that answers commands from a serial port.
#include <stdint.h>
#include <string.h>

#define UART (*(volatile uint8_t *)0x40004000)

static volatile uint64_t ticks;
static volatile uint32_t ticks_per_second = 1000;

void SysTick_Handler(void) { ticks++; }

__attribute__((noinline)) static void send(const char *text, int size) {
  while (size--) UART = *text++;
}

static void send_uptime(void) {
  char page[256];
  memset(page, ' ', sizeof page);
  page[0] = '0' + ticks / ticks_per_second % 10;
  send(page, sizeof page);
}

static void send_version(void) { send("1.0", 3); }

static void (*const commands[])(void) = {send_uptime, send_version};

int main(void) {
  for (;;) commands[UART & 1]();
}
