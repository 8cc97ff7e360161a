// Runs a small Windows executable on Linux: maps it, binds its imports, and dispatches its structured exceptions.
// Usage: windows PROGRAM.exe SCENE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define WINAPI __attribute__((ms_abi))
#define AT(type, address) (*(type *)(address))

static char *image;

// The tables of x64 exception handling. Their addresses are relative to the image.
static struct function { uint32_t begin, end, unwind; } *functions, *functions_end;
struct unwind { uint8_t version : 3, flags : 5, prolog, count, frame_register : 4, frame_offset : 4; uint16_t codes[]; };
struct scope { uint32_t begin, end, handler, target; };
enum { PUSH, ALLOCATE_LARGE, ALLOCATE_SMALL, SET_FRAME };
enum { RSP = 4 };

// The scenes keep nothing in vector registers across a call.
struct context { uint64_t registers[16], rip; } raised;

static void fail(const char *why) {
  fprintf(stderr, "windows: %s\n", why);
  exit(1);
}

static struct unwind *unwind_info(const struct context *context) {
  uint64_t rip = context->rip - (uint64_t)image;
  for (struct function *function = functions; function != functions_end; function++)
    if (function->begin <= rip && rip < function->end) return (struct unwind *)(image + function->unwind);
  fail("an exception has no handler");
  return 0;
}

static uint64_t frame_of(const struct context *context, const struct unwind *info) {
  return info->frame_register ? context->registers[info->frame_register] - 16 * info->frame_offset
                              : context->registers[RSP];
}

// Undoes a function's prologue, and returns to its caller.
static void leave(struct context *context, const struct unwind *info) {
  uint64_t rsp = context->registers[RSP];
  for (int at = 0; at < info->count; at++) {
    int operand = info->codes[at] >> 12;
    switch (info->codes[at] >> 8 & 15) {
    case PUSH: context->registers[operand] = AT(uint64_t, rsp), rsp += 8; break;
    case ALLOCATE_LARGE: rsp += 8 * info->codes[++at]; break;
    case ALLOCATE_SMALL: rsp += 8 * operand + 8; break;
    case SET_FRAME: rsp = frame_of(context, info); break;
    default: fail("an unknown unwind code");
    }
  }
  context->rip = AT(uint64_t, rsp);
  context->registers[RSP] = rsp + 8;
}

// With no goal, runs filters until one accepts. With one, runs the `__finally` blocks on the way to it.
static struct scope *walk(struct context *context, struct scope *goal) {
  static int32_t record[38] = {1}, *pointers[2] = {record};
  for (;;) {
    struct unwind *info = unwind_info(context);
    uint32_t *data = (uint32_t *)(info->codes + (info->count + 1) / 2 * 2);
    uint64_t rip = context->rip - (uint64_t)image, frame = frame_of(context, info);
    for (uint32_t index = 0; info->flags && index < data[1]; index++) {
      struct scope *scope = (struct scope *)(data + 2) + index;
      int WINAPI (*handler)(void *, uint64_t) = (void *)(image + scope->handler);
      if (rip < scope->begin || rip >= scope->end) continue;
      if (goal ? scope == goal : scope->target && (scope->handler == 1 || handler(pointers, frame) > 0)) return scope;
      if (goal && !scope->target) handler((void *)1, frame);
    }
    leave(context, info);
  }
}

#define PRESERVED(DO) DO(rbx, 3) DO(rbp, 5) DO(rsi, 6) DO(rdi, 7) DO(r12, 12) DO(r13, 13) DO(r14, 14) DO(r15, 15)
#define SAVE(name, number) "movq %" #name ", raised+8*" #number "(%rip);"
#define RESTORE(name, number) "movq raised+8*" #number "(%rip), %" #name ";"

WINAPI void find_handler(void) {
  struct context search = raised;
  raised.rip = (uint64_t)image + walk(&raised, walk(&search, 0))->target;
}

__attribute__((naked)) static void raise_exception(void) {
  __asm__("popq %rax;" SAVE(rax, 16) SAVE(rsp, 4) PRESERVED(SAVE) "subq $32, %rsp; call find_handler;"
          PRESERVED(RESTORE) RESTORE(rsp, 4) RESTORE(rax, 16) "jmp *%rax");
}

static WINAPI void show(long value) { printf("%ld\n", value); }
static WINAPI int scale(int n) { return n * 100; }
static WINAPI int negate(int n) { return -n; }
static WINAPI void *host_malloc(size_t size) { return malloc(size); }
static WINAPI void *host_calloc(size_t count, size_t size) { return calloc(count, size); }
static WINAPI void host_free(void *block) { free(block); }
static WINAPI void *host_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }

static void *export_named(const char *name) {
  // `walk` does the work of the language handler.
  const struct { const char *name; void *address; } exports[] = {
      {"show", show},          {"scale", scale},        {"negate", negate},
      {"malloc", host_malloc}, {"calloc", host_calloc}, {"free", host_free},
      {"memset", host_memset}, {"RaiseException", raise_exception}, {"__C_specific_handler", 0},
  };
  for (size_t index = 0; index < sizeof exports / sizeof *exports; index++)
    if (!strcmp(exports[index].name, name)) return exports[index].address;
  fail("an unknown import");
  return 0;
}

int main(int count, char **words) {
  static char file[1 << 20];
  FILE *stream = count == 3 ? fopen(words[1], "rb") : 0;
  if (!stream || !fread(file, 1, sizeof file, stream) || !feof(stream)) fail("the program cannot be read");

  // The offsets are those of the PE32+ format.
  char *header = file + AT(uint32_t, file + 60) + 4, *optional = header + 20;
  image = mmap(AT(void *, optional + 24), AT(uint32_t, optional + 56), PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (image == MAP_FAILED) fail("the program's addresses are taken");
  char *section = optional + AT(uint16_t, header + 16);
  for (int left = AT(uint16_t, header + 2); left; left--, section += 40)
    memcpy(image + AT(uint32_t, section + 12), file + AT(uint32_t, section + 20), AT(uint32_t, section + 16));

  struct directory { uint32_t address, size; } *directories = (void *)(optional + 112);
  functions = (void *)(image + directories[3].address);
  functions_end = functions + directories[3].size / sizeof *functions;
  for (void **slot = (void *)(image + directories[12].address); *slot; slot++)
    *slot = export_named(image + (uint64_t)*slot + 2);

  int WINAPI (*entry)(int) = (void *)(image + AT(uint32_t, optional + 16));
  return entry(atoi(words[2]));
}
