// flags: -O2 -pthread
// prints: 1
#include <pthread.h>
#include <stdio.h>
static int seen; static volatile int stop = 1;
static void note(void *p) { seen = *(int *)p; }
__attribute__((noinline)) static void maybe_exit(void) { if (stop) pthread_exit(0); }
__attribute__((noinline)) static void work(int *held) {
  pthread_cleanup_push(note, held);
  *held = 1;
  maybe_exit();
  *held = 0;
  pthread_cleanup_pop(0);
}
static void *thread(void *arg) { int held = 0; work(&held); return 0; }
int main(void) { pthread_t t; pthread_create(&t, 0, thread, 0); pthread_join(t, 0); printf("%d\n", seen); }
