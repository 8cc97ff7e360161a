// flags: -O2 -g
// check: --function push --never-calls @alloc
// expect: fail
#include <cstddef>
#include <cstdio>
alignas(16) static char heap[4096];
std::size_t used;
void *operator new(std::size_t n) { void *p = heap + used; used += (n + 15) & ~15ul; return p; }
void operator delete(void *) noexcept {}
struct Node { Node *next; int value; } *head;
__attribute__((noinline)) void push(int value) { head = new Node{head, value}; }
int main() { push(1); std::printf("%zu\n", used); }
