// flags: -O0
// check: --function pick --never-calls fail
// expect: fail
// The pointer is one of 6^16 sums, which must not be tried one by one.
void fail(void);
#define STEP(n) switch (ways[n]) { case 1: p += 1; break; case 2: p += 2; break; case 3: p += 3; break; case 4: p += 4; break; case 5: p += 5; }
#define FOUR(n) STEP(n) STEP(n + 1) STEP(n + 2) STEP(n + 3)
void pick(const int *ways) {
  char bytes[128] = {0}, *p = bytes;
  bytes[40] = 1;
  FOUR(0) FOUR(4) FOUR(8) FOUR(12)
  if (*p) fail();
}
