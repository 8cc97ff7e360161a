// bzip2 sorts with explicit stacks, which are large local arrays.
#include "bzlib.h"
#include "text.h"

void *malloc(__SIZE_TYPE__ bytes) { return take(bytes); }
void free(void *memory) {}
void bz_internal_error(int code) { __builtin_trap(); }
static unsigned packed_size = sizeof packed, unpacked_size = SIZE, short_size = SIZE;

void case_compress(void) {
  // A short block is sorted in another way than a long one.
  BZ2_bzBuffToBuffCompress((char *)unpacked, &short_size, (char *)text, 5000, 1, 0, 0);
  heap_used = 0;
  BZ2_bzBuffToBuffCompress((char *)packed, &packed_size, (char *)text, SIZE, 1, 0, 0);
}

void case_decompress(void) {
  heap_used = 0;
  BZ2_bzBuffToBuffDecompress((char *)unpacked, &unpacked_size, (char *)packed, packed_size, 0, 0);
}

int main(void) {
  write_text();
  MEASURE(case_compress);
  MEASURE(case_decompress);
  return differs();
}
