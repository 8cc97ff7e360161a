// flags: -O1 -gline-tables-only
// check: --function put --never-calls @abort
// expect: broken
// One writer lets the index reach the size.
#include <assert.h>
static struct { int slots[10]; unsigned head, tail; } ring;
void put(int x) { assert(ring.head < 10); ring.slots[ring.head] = x; ring.head = ring.head == 9 ? 0 : ring.head + 1; }
void rewind_one(void) { ring.head = ring.head ? ring.head - 1 : 10; }
int take(void) { return ring.slots[ring.tail++ % 10]; }
