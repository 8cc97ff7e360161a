// Runs the probes whose lines it is given, and prints what each did: alloc, lock, io, or crash if it did not finish.
//
// Each has a new process, so that it pays for whatever a library sets up on first use. The allocator is interposed.
// Locks and system calls inside libc cannot be, so the process is stepped through one x86-64 instruction at a time.
#define _GNU_SOURCE
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

enum { ALLOC = 1, LOCK = 2, IO = 4, CRASH = 8 };
enum { MAX_LINES = 2000, MAX_SECONDS = 120, HEAP_BYTES = 1 << 26, HEADER = 16 };

static void (*probes[MAX_LINES])(void);
void add_probe(int line, void (*run)(void)) { probes[line] = run; }

static __attribute__((noinline)) void note_heap_use(void) { __asm__ volatile("nop"); }

// The heap takes no lock and makes no system call. It gives nothing out twice, so all of it is zero.
static char heap[HEAP_BYTES];
static size_t heap_used;

void *aligned_alloc(size_t alignment, size_t size) {
  note_heap_use();
  if (alignment < HEADER) alignment = HEADER;
  if (size > HEAP_BYTES - heap_used - 2 * alignment) return NULL;
  size_t *block = (size_t *)(((size_t)heap + heap_used + HEADER + alignment - 1) & -alignment);
  heap_used = (char *)block + size - heap;
  block[-1] = size;
  return block;
}
void *malloc(size_t size) { return aligned_alloc(HEADER, size); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *memalign(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }
int posix_memalign(void **out, size_t alignment, size_t size) { return !(*out = aligned_alloc(alignment, size)); }
void free(void *block) { if (block) note_heap_use(); }
void *realloc(void *old, size_t size) {
  void *block = malloc(size);
  size_t had = old ? ((size_t *)old)[-1] : 0;
  return block && old ? memcpy(block, old, had < size ? had : size) : block;
}

static int of_system_call(const struct user_regs_struct *registers) {
  enum { FUTEX_OPERATION = 0x7f, FUTEX_WAKE = 1 };
  switch (registers->rax) {
  case SYS_brk: case SYS_munmap: case SYS_mremap:
    return ALLOC;
  case SYS_mmap:
    return registers->r10 & MAP_ANONYMOUS ? ALLOC : ALLOC | IO;
  case SYS_futex:
    return (registers->rsi & FUTEX_OPERATION) == FUTEX_WAKE ? 0 : LOCK;
  case SYS_sched_yield:
    return LOCK;
  case SYS_clone:
    return registers->rdi & CLONE_THREAD ? 0 : IO;
  // These concern only the process itself.
  case SYS_rt_sigaction: case SYS_rt_sigprocmask: case SYS_rt_sigpending: case SYS_rt_sigreturn: case SYS_sigaltstack:
  case SYS_tkill: case SYS_tgkill: case SYS_getpid: case SYS_getppid: case SYS_gettid: case SYS_getpgrp:
  case SYS_getpgid: case SYS_getsid: case SYS_getuid: case SYS_geteuid: case SYS_getgid: case SYS_getegid:
  case SYS_getresuid: case SYS_getresgid: case SYS_getgroups: case SYS_prlimit64: case SYS_getrlimit:
  case SYS_getrusage: case SYS_getpriority: case SYS_times: case SYS_alarm: case SYS_getitimer: case SYS_setitimer:
  case SYS_clock_gettime: case SYS_clock_getres: case SYS_gettimeofday: case SYS_time: case SYS_getcpu:
  case SYS_sched_getaffinity: case SYS_sched_getparam: case SYS_sched_getscheduler: case SYS_sched_get_priority_max:
  case SYS_sched_get_priority_min: case SYS_sysinfo: case SYS_clone3: case SYS_mprotect: case SYS_get_robust_list:
    return 0;
  default:
    return IO;
  }
}

static int of_instruction(pid_t child, const struct user_regs_struct *registers) {
  void *const lockers[] = {pthread_mutex_lock, pthread_mutex_trylock, pthread_rwlock_rdlock, pthread_rwlock_wrlock,
                           pthread_spin_lock, sem_wait};
  if (registers->rip == (size_t)note_heap_use) return ALLOC;
  for (size_t at = 0; at < sizeof lockers / sizeof *lockers; at++)
    if (registers->rip == (size_t)lockers[at]) return LOCK;
  long word = ptrace(PTRACE_PEEKTEXT, child, registers->rip, 0);
  const unsigned char *code = (const unsigned char *)&word;
  if (code[0] == 0x0f && code[1] == 0x05) return of_system_call(registers);
  // glibc and musl take an inner lock with a 32-bit `lock cmpxchg` that expects 0.
  // The one that stores 2 is none: it marks a cancellation point.
  const unsigned long long sources[] = {registers->rax, registers->rcx, registers->rdx, registers->rbx,
                                        registers->rsp, registers->rbp, registers->rsi, registers->rdi,
                                        registers->r8,  registers->r9,  registers->r10, registers->r11,
                                        registers->r12, registers->r13, registers->r14, registers->r15};
  int has_narrow_rex = (code[1] & 0xf8) == 0x40;
  int swaps = code[0] == 0xf0 && code[1 + has_narrow_rex] == 0x0f && code[2 + has_narrow_rex] == 0xb1;
  unsigned stored = sources[(code[3 + has_narrow_rex] >> 3 & 7) + (has_narrow_rex && code[1] & 4 ? 8 : 0)];
  return swaps && (unsigned)registers->rax == 0 && stored != 2 ? LOCK : 0;
}

void note_throw(void) { __asm__ volatile("nop"); }
void start_watching(void) { __asm__ volatile("int3"); }
static __attribute__((noinline)) void stop_watching(void) { _exit(0); }

static void *idle(void *unused) {
  for (;;) pause();
  return unused;
}

static pid_t watched;
static void give_up(int signal) { kill(watched, SIGKILL); }

static int watch(void (*run)(void)) {
  pid_t child = fork();
  if (!child) {
    // A library skips its locks while there is one thread, and loads nothing for the "C" locale.
    pthread_t thread;
    if (pthread_create(&thread, NULL, idle, NULL) || !setlocale(LC_ALL, "C.UTF-8") || ptrace(PTRACE_TRACEME, 0, 0, 0))
      _exit(1);
    run();
    stop_watching();
  }
  int deeds = CRASH, status;
  watched = child;
  alarm(MAX_SECONDS);
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, child, 0, &registers);
    int signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
    if (registers.rip == (size_t)stop_watching) {
      deeds &= ~CRASH;
      kill(child, SIGKILL);
    } else {
      deeds |= of_instruction(child, &registers);
      // `--allow @alloc` excuses the locks of a throw.
      if (registers.rip == (size_t)note_throw) deeds &= ~LOCK;
      ptrace(PTRACE_SINGLESTEP, child, 0, (void *)(size_t)signal);
    }
  }
  return deeds;
}

static void allocates(void) { start_watching(); free(strdup("text")); }
static void locks(void) { start_watching(); random(); }
static void uses_a_file(void) { start_watching(); access(".", F_OK); }

int main(int count, char **lines) {
  signal(SIGALRM, give_up);
  if (watch(start_watching) || watch(allocates) != ALLOC || watch(locks) != LOCK || watch(uses_a_file) != IO) {
    fputs("the tracer does not see what it should\n", stderr);
    return 1;
  }
  for (int at = 1; at < count; at++) {
    int deeds = watch(probes[atoi(lines[at])]);
    printf("%s%s%s%s%s\n", lines[at], deeds & ALLOC ? " alloc" : "", deeds & LOCK ? " lock" : "",
           deeds & IO ? " io" : "", deeds & CRASH ? " crash" : "");
    fflush(stdout);
  }
}
