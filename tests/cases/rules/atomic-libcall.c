// flags: -O2 -g
// check: --function snapshot --never-calls @lock
// expect: fail
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
typedef struct { float l, r, pan, gain; } Params;
_Alignas(16) struct { int id; Params params; } voice;
__attribute__((noinline)) float snapshot(Params *p) { Params out; __atomic_load(p, &out, __ATOMIC_SEQ_CST); return out.gain; }
static volatile int locks;
int pthread_mutex_lock(pthread_mutex_t *m) { locks++; return ((int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock"))(m); }
int main(void) { volatile float g = snapshot(&voice.params); printf("locks %d\n", locks); }
