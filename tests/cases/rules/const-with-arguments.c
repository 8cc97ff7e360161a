// flags: -O1 -g
// check: --never-calls @alloc --function 'use_*'
// expect: fail all
// Such a function gives the same result each time, and may still fill a table on the heap first.
__attribute__((const)) int nth_prime(int n);
__attribute__((pure, leaf, nothrow)) int word_count(const char *text);
int use_const(int n) { return nth_prime(n); }
int use_pure(const char *text) { return word_count(text); }
