// flags: -O0 -g -ffreestanding
// check: --function save --never-calls dma_wait
// expect: fail
int printf(const char *, ...);
int waits;
void dma_wait(void) { waits++; }
void *memcpy(void *to, const void *from, __SIZE_TYPE__ n) { dma_wait(); while (n--) ((volatile char *)to)[n] = ((const char *)from)[n]; return to; }
struct state { char bytes[4096]; } live, saved;
void save(void) { saved = live; }
int main(void) { save(); printf("%d\n", waits); }
