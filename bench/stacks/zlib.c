// zlib calls its allocator and its strategies through pointers.
#include "text.h"
#include "zlib.h"

static void *allocate(void *opaque, unsigned count, unsigned size) { return take((unsigned long)count * size); }
static void release(void *opaque, void *memory) {}
static z_stream deflating = {.zalloc = allocate, .zfree = release}, inflating = {.zalloc = allocate, .zfree = release};
static volatile int level = 6;

void case_deflate(void) {
  deflateInit(&deflating, level);
  deflating.next_in = text, deflating.avail_in = SIZE, deflating.next_out = packed, deflating.avail_out = sizeof packed;
  deflate(&deflating, Z_FINISH);
  deflateEnd(&deflating);
}

void case_inflate(void) {
  inflateInit(&inflating);
  inflating.next_in = packed, inflating.avail_in = sizeof packed, inflating.next_out = unpacked, inflating.avail_out = SIZE;
  inflate(&inflating, Z_FINISH);
  inflateEnd(&inflating);
}

int main(void) {
  write_text();
  MEASURE(case_deflate);
  MEASURE(case_inflate);
  return differs();
}
