// flags: -O0 -g
// check: --function work --never-calls @network
// expect: fail
int *kept;

// It may give `std::set_new_handler` a handler that sends a report.
void start_library(void);

void work(void) { kept = new int; }

int main(void) {
  start_library();
  work();
}
