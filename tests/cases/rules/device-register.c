// flags: --target=thumbv7em-none-eabi -O0 -g
// check: --function 'uart_*' --never-calls @io
// expect: broken
struct uart { volatile unsigned data, status; };
#define UART ((struct uart *)0x40001000)
void uart_put(char c) { UART->data = c; }
int uart_is_ready(void) { return UART->status & 1; }
