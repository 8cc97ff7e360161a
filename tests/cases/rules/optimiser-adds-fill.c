// flags: -O2
// input: database
// check: --function 'clear_*' --never-calls memset
// expect: fail all
static void set(int *place, int value) { *place = value; }

void clear_by_loop(char *bytes, long count) {
  for (long i = 0; i < count; i++) bytes[i] = 0;
}

void clear_by_helper(int *words, long count) {
  for (long i = 0; i < count; i++) set(words + i, 0);
}

void clear_by_recursion(char *bytes, long count) {
  if (count <= 0) return;
  *bytes = 0;
  clear_by_recursion(bytes + 1, count - 1);
}
