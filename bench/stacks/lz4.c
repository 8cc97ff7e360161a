// LZ4 keeps its hash table on the stack.
#include "lz4.h"
#include "text.h"

void *malloc(__SIZE_TYPE__ bytes) { return take(bytes); }
void *calloc(__SIZE_TYPE__ count, __SIZE_TYPE__ size) { return take(count * size); }
void free(void *memory) {}

void case_round_trip(void) {
  int size = LZ4_compress_default((char *)text, (char *)packed, SIZE, sizeof packed);
  LZ4_decompress_safe((char *)packed, (char *)unpacked, size, SIZE);
}

int main(void) {
  write_text();
  MEASURE(case_round_trip);
  return differs();
}
