// flags: -O0 -g -D_GNU_SOURCE
// check: --function 'ask_*' --never-calls @alloc --never-calls @lock --never-calls @io
// expect: pass
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>
int __popcountdi2(long);
__int128 __divti3(__int128, __int128);
double complex ask_complex(double complex a, float complex b) { return cpow(a, 2) * a / (b * b); }
double ask_bessel(double x) { fesetround(FE_UPWARD); return j0(x) + jn(3, x); }
long ask_helpers(long n) { return __popcountdi2(n) + __divti3(n, 3) + ldiv(n, 3).rem; }
int ask_wide(wchar_t *text) { return wcwidth(*text) + iswblank(*text) + wcstol(text, 0, 10) + wcscasecmp(text, L"a"); }
char *ask_split(char **rest) { return strcasestr(strsep(rest, ","), "a"); }
void *ask_thread(pthread_key_t key) { return pthread_getspecific(key); }
