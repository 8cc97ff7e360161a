// Preloaded into a driver, this logs the call stacks at which it allocates, locks, does I/O or lets an exception out.
// WATCH_LOG names the log. Each line is an event and then the stack's addresses in the executable, innermost first.
// A function's first entry is an event too, and so is every entry at the addresses that WATCH_ENTRIES lists.
// It takes no lock and uses no heap, because it runs inside malloc and inside signal handlers.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unwind.h>

// stdio.h, stdlib.h and unistd.h would clash with the wrappers below, which treat every argument as a word.
char *getenv(const char *);
unsigned long strtoul(const char *, char **, int);
long syscall(long, ...);
void abort(void);

enum { DEPTH = 512, SLOTS = 1 << 20, ENTRIES = 256 };

struct stack {
  int depth;
  uintptr_t frames[DEPTH];
};

static int log_file = -1;
static uintptr_t base, end, entries[ENTRIES];
static int entry_count;
static _Atomic uint64_t seen[SLOTS];
static _Thread_local struct stack thrown;

static int find_executable(struct dl_phdr_info *object, size_t size, void *unused) {
  base = object->dlpi_addr;
  for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
    if (part->p_type == PT_LOAD) end = base + part->p_vaddr + part->p_memsz;
  return 1; // The executable comes first.
}

__attribute__((constructor)) static void start(void) {
  dl_iterate_phdr(find_executable, 0);
  for (char *list = getenv("WATCH_ENTRIES"); list && *list;) {
    if (entry_count == ENTRIES) abort();
    entries[entry_count++] = base + strtoul(list, &list, 16);
  }
  log_file = syscall(SYS_openat, AT_FDCWD, getenv("WATCH_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0644);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

static bool is_new(uint64_t hash) {
  for (uint64_t probe = 0; probe < SLOTS; probe++) {
    uint64_t found = seen[(hash + probe) % SLOTS];
    if (!found && atomic_compare_exchange_strong(&seen[(hash + probe) % SLOTS], &found, hash)) return true;
    if (found == hash) return false;
  }
  abort();
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
  struct stack *stack = argument;
  int interrupted;
  uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  // The code that a signal interrupts did not call its handler.
  if (interrupted) return _URC_END_OF_STACK;
  if (stack->depth == DEPTH) abort();
  // A return address is just past its call.
  if (base < address && address < end) stack->frames[stack->depth++] = address - base - 1;
  return _URC_NO_REASON;
}

static void capture(struct stack *stack) {
  stack->depth = 0;
  _Unwind_Backtrace(add_frame, stack);
}

static void log_stack(const char *event, const struct stack *stack) {
  uint64_t hash = mix(0, (uintptr_t)event);
  for (int i = 0; i < stack->depth; i++) hash = mix(hash, stack->frames[i]);
  if (!is_new(hash)) return;
  char line[64 + 9 * DEPTH], *next = line;
  while (*event) *next++ = *event++;
  for (int i = 0; i < stack->depth; i++) {
    *next++ = ' ';
    for (int shift = 28; shift >= 0; shift -= 4) *next++ = "0123456789abcdef"[stack->frames[i] >> shift & 15];
  }
  *next++ = '\n';
  syscall(SYS_write, log_file, line, next - line);
}

static void note(const char *event) {
  if (log_file < 0) return;
  struct stack stack;
  capture(&stack);
  log_stack(event, &stack);
}

static void enter(uintptr_t address) {
  bool listed = false;
  for (int i = 0; i < entry_count; i++) listed |= entries[i] == address;
  if (listed || is_new(mix(0, address))) note("enter");
}

// GCC's -finstrument-functions calls the first, and LLVM's coverage pass, which rustc has, the second.
void __cyg_profile_func_enter(void *function, void *caller) { enter((uintptr_t)function); }
void __sanitizer_cov_trace_pc(void) { enter((uintptr_t)__builtin_return_address(0)); }

#define REAL(name)                                                                                                     \
  ({                                                                                                                   \
    static long (*real)();                                                                                             \
    real ? real : (real = dlsym(RTLD_NEXT, #name));                                                                    \
  })

void __cxa_throw(void *exception, void *type, void *destructor) {
  capture(&thrown);
  REAL(__cxa_throw)(exception, type, destructor);
  abort();
}

// The exception has left the frames that were there at the throw and are gone at the catch.
long __cxa_begin_catch(void *exception) {
  struct stack left;
  capture(&left);
  if (thrown.depth > left.depth) {
    thrown.depth -= left.depth;
    log_stack("unwind", &thrown);
  }
  thrown.depth = 0;
  return REAL(__cxa_begin_catch)(exception);
}

#define FORWARD(set, name, target)                                                                                     \
  long name(long a, long b, long c, long d, long e, long f) {                                                          \
    note(set ":" #name);                                                                                               \
    return target(a, b, c, d, e, f);                                                                                   \
  }
#define WRAP(set, name) FORWARD(set, name, REAL(name))
// dlsym may allocate, so the heap is reached by glibc's other names for it.
#define HEAP(name)                                                                                                     \
  long __libc_##name();                                                                                                \
  FORWARD("@alloc", name, __libc_##name)
#define LOCK(name) WRAP("@lock", name)
#define IO(name) WRAP("@io", name)
#define STREAM(name) WRAP("@io,@lock", name)

HEAP(malloc) HEAP(calloc) HEAP(realloc) HEAP(memalign) HEAP(free)
WRAP("@alloc", posix_memalign) WRAP("@alloc", aligned_alloc)

LOCK(pthread_mutex_lock) LOCK(pthread_mutex_timedlock) LOCK(pthread_rwlock_rdlock) LOCK(pthread_rwlock_wrlock)
LOCK(pthread_spin_lock) LOCK(pthread_join) LOCK(sem_wait) LOCK(__cxa_guard_acquire) LOCK(rand)

IO(read) IO(write) IO(readv) IO(writev) IO(close) IO(lseek) IO(lseek64) IO(ioctl) IO(fsync)
STREAM(fopen) STREAM(fopen64) STREAM(fclose) STREAM(fread) STREAM(fwrite) STREAM(fseek) STREAM(ftell) STREAM(fflush)
STREAM(fgetc) STREAM(fgets) STREAM(fputc) STREAM(fputs) STREAM(putchar) STREAM(puts) STREAM(perror)
STREAM(fseeko64) STREAM(ftello64) STREAM(vprintf) STREAM(vfprintf)

// In no set, but a question forbids it by name.
WRAP("", strcpy)

// Arguments in floating-point registers would not survive FORWARD, so these go on as a va_list.
#define FORMAT(event, name, last, call, ...)                                                                           \
  int name(__VA_ARGS__, ...) {                                                                                         \
    note(event);                                                                                                       \
    va_list rest;                                                                                                      \
    va_start(rest, last);                                                                                              \
    int result = call;                                                                                                 \
    va_end(rest);                                                                                                      \
    return result;                                                                                                     \
  }
FORMAT("@io,@lock:printf", printf, a, REAL(vprintf)(a, rest), const char *a)
FORMAT("@io,@lock:fprintf", fprintf, b, REAL(vfprintf)(a, b, rest), void *a, const char *b)
FORMAT(":sscanf", __isoc99_sscanf, b, REAL(__isoc99_vsscanf)(a, b, rest), const char *a, const char *b)
