// flags: -O0 -g
// check: --closed-world --function log_line --never-receives secret
// expect: fail
#include <cstdio>
#include <string_view>
char journal[16];
void log_line(const std::string_view &text) { text.copy(journal, sizeof journal); }
int main() {
  __attribute__((annotate("secret"))) char password[8] = "hunter2";
  char line[8];
  for (int i = 0; i < 8; i++) line[i] = password[i];
  log_line(std::string_view(line, 7));
  std::puts(journal);
}
