// flags: -O1 -gline-tables-only
// check: --closed-world --function scan --never-calls @io
// expect: pass
// `mark - text` lets nothing out.
#include <stdio.h>
struct scanner { void (*on_word)(long); char *mark; char text[64]; };
static long total;
static void count(long at) { total += at; }
__attribute__((noinline)) void scan(struct scanner *s) { if (*s->mark == ' ') s->on_word(s->mark - s->text); }
int main(int argc, char **argv) {
  struct scanner s = {count, 0, "a few short words"};
  s.mark = argc > 1 ? s.text + 1 : s.text + 5;
  scan(&s);
  printf("%ld\n", total);
}
