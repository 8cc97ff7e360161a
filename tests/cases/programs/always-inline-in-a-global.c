// flags: -O2
// prints: 36
#include <immintrin.h>
#include <stdio.h>
__attribute__((always_inline, target("ssse3"))) static inline int wide(const int *v) {
  __m128i x = _mm_hadd_epi32(_mm_loadu_si128((const __m128i *)v), _mm_loadu_si128((const __m128i *)v + 1));
  x = _mm_hadd_epi32(x, x);
  return _mm_cvtsi128_si32(_mm_hadd_epi32(x, x));
}
int (*sum)(const int *) = wide;
int data[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static volatile int nought;
int main(void) { data[0] += nought; printf("%d\n", sum(data)); }
