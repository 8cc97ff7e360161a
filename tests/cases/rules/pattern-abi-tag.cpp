// flags: -O0 -g
// check: --function tick --never-calls net::send
// expect: fail
#include <cstdio>
int sent;
namespace net { [[gnu::abi_tag("v2")]] void send(int) { sent++; } void send(char *) {} }
void tick() { net::send(1); }
int main() { tick(); std::printf("%d\n", sent); }
