// flags: -O1 -g
// check: --never-calls @block --function '*'
// expect: pass
#include <pthread.h>
#include <stdlib.h>
int tries(pthread_mutex_t *lock) { return pthread_mutex_trylock(lock) || pthread_mutex_unlock(lock); }
void wakes(pthread_cond_t *ready) { pthread_cond_signal(ready); }
void *allocates(void *old, int n) { free(old); return malloc(n); }
