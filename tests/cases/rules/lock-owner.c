// flags: -O0 -g
// check: --closed-world --function update --never-calls @alloc
// expect: fail
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
void *deferred;
void update(void) { if (mutex.__data.__owner != 0) deferred = malloc(16); }
int main(void) { pthread_mutex_lock(&mutex); update(); pthread_mutex_unlock(&mutex); printf("%d\n", deferred != 0); }
