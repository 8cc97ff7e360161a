// Starts a Cortex-M3 on QEMU's mps2-an385, which loads the data and clears the memory.
int main(void);
extern char stack_top[];

void leave(int status) {
  register int operation __asm__("r0") = 0x18, reason __asm__("r1") = status ? 0x20023 : 0x20026;
  for (;;) __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason));
}

void Reset_Handler(void) { leave(main()); }
void Fault_Handler(void) { leave(1); }
__attribute__((weak, alias("Fault_Handler"))) void SVC_Handler(void), PendSV_Handler(void), SysTick_Handler(void);

__attribute__((used, section(".vectors"))) static void *const vectors[16] = {
    stack_top, Reset_Handler, Fault_Handler, Fault_Handler, [11] = SVC_Handler, [14] = PendSV_Handler, SysTick_Handler};
