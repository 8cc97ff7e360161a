/* Stands in for AddressSanitizer's run-time library, which cannot run under valgrind. It maps the shadow of valgrind's
 * address space and poisons no heap, so a count has the instructions that the compiler adds and no others. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define OFFSET 0x7fff8000
#define SHADOW(address) ((char *)((uintptr_t)(address) >> 3) + OFFSET)

void __asan_init(void) {
  static int is_mapped;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
  if (!is_mapped++ && mmap(SHADOW(0), 1ul << 34, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
}

/* A jump leaves the red zones of the frames that it skips, so a check may fail. The program then goes on. */
#define IGNORED(name) \
  void __asan_##name(void) {}
#define REPORTS(size) IGNORED(report_load##size##_noabort) IGNORED(report_store##size##_noabort)
REPORTS(1) REPORTS(2) REPORTS(4) REPORTS(8) REPORTS(16) REPORTS(_n)
IGNORED(version_mismatch_check_v8) IGNORED(register_elf_globals) IGNORED(unregister_elf_globals)
IGNORED(register_globals) IGNORED(unregister_globals) IGNORED(before_dynamic_init) IGNORED(after_dynamic_init)
IGNORED(alloca_poison) IGNORED(allocas_unpoison) IGNORED(handle_no_return)

#define SET_SHADOW(byte) \
  void __asan_set_shadow_##byte(void *shadow, size_t size) { memset(shadow, 0x##byte, size); }
SET_SHADOW(00) SET_SHADOW(f1) SET_SHADOW(f2) SET_SHADOW(f3) SET_SHADOW(f5) SET_SHADOW(f8)

void *__asan_memcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
void *__asan_memmove(void *to, const void *from, size_t size) { return memmove(to, from, size); }
void *__asan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }
