// flags: --target=thumbv7em-none-eabi -O0 -g
// check: --function 'isr_*' --never-calls @lock
// expect: fail all
int held;
int z_impl_k_poll(void) { return held; }
void vTaskSuspendAll(void) { held++; }
void *sys_multi_heap_alloc(void) { return &held; }
int isr_poll(void) { return z_impl_k_poll(); }
void isr_suspend(void) { vTaskSuspendAll(); }
void *isr_heap(void) { return sys_multi_heap_alloc(); }
