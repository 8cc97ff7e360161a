// flags: -O0 -g
// check: --closed-world --function update --never-calls @alloc
// expect: pass
#include <pthread.h>
#include <stdlib.h>
static void quiet(void) {}
static struct { pthread_mutex_t mutex; void (*changed)(void); } state = {PTHREAD_MUTEX_INITIALIZER, quiet};
void update(void) { pthread_mutex_lock(&state.mutex); state.changed(); pthread_mutex_unlock(&state.mutex); }
int main(void) { update(); return !malloc(1); }
