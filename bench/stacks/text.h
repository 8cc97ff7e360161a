// What the compressors share: an input with both repeats and noise, and a heap that takes no stack.
#include "paint.h"

enum { SIZE = 60000 };
static unsigned char text[SIZE], packed[2 * SIZE], unpacked[SIZE];
static _Alignas(16) unsigned char heap[1500000];
static unsigned long heap_used;

static void *take(unsigned long bytes) {
  heap_used += (bytes + 15) & ~15ul;
  return heap + heap_used - ((bytes + 15) & ~15ul);
}

static void write_text(void) {
  unsigned seed = 1;
  for (int at = 0; at < SIZE; at++) {
    seed = seed * 1103515245 + 12345;
    text[at] = at > 20 && seed >> 29 ? text[at - 17] : 'a' + (seed >> 16 & 15);
  }
}

static int differs(void) {
  for (int at = 0; at < SIZE; at++)
    if (text[at] != unpacked[at]) return 1;
  return 0;
}
