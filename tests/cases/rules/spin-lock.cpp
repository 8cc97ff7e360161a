// flags: -O0 -g
// check: --function render --never-calls @lock
// expect: fail
#include <atomic>
#include <cstdio>
#include <thread>
#include <unistd.h>
std::atomic_flag busy = ATOMIC_FLAG_INIT;
std::atomic<bool> released;
void render() { while (busy.test_and_set(std::memory_order_acquire)) {} busy.clear(std::memory_order_release); }
int main() {
  busy.test_and_set();
  std::thread holder([] { usleep(50000); released = true; busy.clear(); });
  render();
  std::puts(released ? "waited" : "did not wait");
  holder.join();
}
