// Runs with a C library, as a bare Linux process, or with SEMIHOSTED as firmware under an emulator.
#include "paint.h"

#include <stddef.h>

enum { PAINTED = 160 * 1024, PAINT = 0xa5 };

#if defined(SEMIHOSTED)
static void put(const char *text, size_t length) {
  register int operation __asm__("r0") = 4;
  register const char *argument __asm__("r1") = text;
  __asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}
#elif defined(__x86_64__)
#include <unistd.h>
static void put(const char *text, size_t length) { (void)!write(1, text, length); }
#else
#if defined(__aarch64__)
#define REGISTERS(X) X("x8", "x0", "x1", "x2", "svc 0", 64, 93)
#elif defined(__arm__)
#define REGISTERS(X) X("r3", "r0", "r1", "r2", "push {r7}; mov r7, r3; svc 0; pop {r7}", 4, 1)
#else
#define REGISTERS(X) X("a7", "a0", "a1", "a2", "ecall", 64, 93)
#endif
#define SYSTEM_CALLS(NUMBER, FIRST, SECOND, THIRD, TRAP, WRITING, LEAVING)        \
  enum { WRITE = WRITING, EXIT = LEAVING };                                       \
  static void ask_kernel(long number, long first, const void *second, long third) { \
    register long n __asm__(NUMBER) = number, a __asm__(FIRST) = first, c __asm__(THIRD) = third; \
    register const void *b __asm__(SECOND) = second;                              \
    __asm__ volatile(TRAP : "+r"(a) : "r"(n), "r"(b), "r"(c) : "memory");         \
  }
REGISTERS(SYSTEM_CALLS)
static void put(const char *text, size_t length) { ask_kernel(WRITE, 1, text, length); }
int main(void);
void _start(void) { ask_kernel(EXIT, main(), 0, 0); }
#endif

// A compiler may call these anywhere. With `volatile`, it does not make them call themselves.
#ifdef WITHOUT_LIBC
void *memmove(void *to, const void *from, size_t size) {
  volatile char *target = to;
  for (size_t done = 0; done < size; done++) {
    size_t at = to < from ? done : size - 1 - done;
    target[at] = ((const char *)from)[at];
  }
  return to;
}
void *memcpy(void *to, const void *from, size_t size) {
  while (size--) ((volatile char *)to)[size] = ((const char *)from)[size];
  return to;
}
size_t strlen(const char *text) {
  size_t length = 0;
  while (((volatile const char *)text)[length]) length++;
  return length;
}
void *memset(void *to, int byte, size_t size) {
  while (size--) ((volatile char *)to)[size] = byte;
  return to;
}
#endif

void report(const char *name, unsigned long bytes) {
  static volatile char line[80];
  size_t length = 0;
  while (*name) line[length++] = *name++;
  line[length++] = ' ';
  for (int shift = 28; shift >= 0; shift -= 4) line[length++] = "0123456789abcdef"[bytes >> shift & 15];
  line[length++] = '\n';
  line[length] = 0;
  put((const char *)line, length);
}

__attribute__((noinline)) void measure(const char *name, void (*function)(void)) {
  volatile unsigned char *top;
#if defined(__x86_64__)
  __asm__ volatile("mov %%rsp, %0" : "=r"(top) : : "memory");
#elif defined(__riscv)
  __asm__ volatile("mv %0, sp" : "=r"(top) : : "memory");
#else
  __asm__ volatile("mov %0, sp" : "=r"(top) : : "memory");
#endif
  long depth = 0;
  while (depth < PAINTED) top[-++depth] = PAINT;
  function();
  while (depth > 0 && top[-depth] == PAINT) depth--;
  report(name, depth);
}
