// The run-time half of points_to.rs: a set of (key, value) pairs, and checks against it.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { CAPACITY = 1 << 25 };
static struct pair { uint64_t key, value; } *pairs;
static uint64_t size, calls, loads, failures;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int has(uint64_t key, uint64_t value, int add) {
  uint64_t at = (value * 0x9e3779b97f4a7c15 + key * 0xc2b2ae3d27d4eb4f) >> 39;
  pthread_mutex_lock(&lock);
  while (pairs[at].key && (pairs[at].key != key + 1 || pairs[at].value != value)) at = (at + 1) % CAPACITY;
  int found = pairs[at].key != 0;
  if (add && !found) {
    if (++size > CAPACITY / 2) abort();
    pairs[at] = (struct pair){key + 1, value};
  }
  pthread_mutex_unlock(&lock);
  return found;
}

static void check(uint64_t *count, int holds, uint64_t key, uint64_t value) {
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
  if (!holds && __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED) < 10)
    printf("key %lu, value %#lx\n", key, value);
}

void pt_allow(uint64_t key, uint64_t value) { has(key, value, 1); }
void pt_target(uint64_t key, uint64_t value) { check(&calls, has(key, value, 0), key, value); }
void pt_stranger(uint64_t key, uint64_t value) { check(&calls, !has(key, value, 0), key, value); }
void pt_load(uint64_t key, uint64_t value) { check(&loads, has(key, value, 0), key, value); }

void pt_start(void);

__attribute__((constructor(101))) static void start(void) {
  pairs = calloc(CAPACITY, sizeof *pairs);
  pt_start();
}

__attribute__((destructor(101))) static void report(void) {
  printf("\n%lu calls %lu loads %lu failures\n", calls, loads, failures);
}
