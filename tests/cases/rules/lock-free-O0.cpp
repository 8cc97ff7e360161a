// flags: -O0 -g -std=c++20
// check: --function count --function drain --function push --function last --function poll_a_while --never-calls @lock
// expect: pass
#include <atomic>
struct Node { std::atomic<Node *> next; };
std::atomic<int> total, head, tail;
std::atomic<Node *> top;
int ring[64], sum;
void count(int n) { int old = total.load(); while (!total.compare_exchange_weak(old, old * 2 + n)) {} }
void drain() { while (head.load() != tail.load()) { sum += ring[head.load() & 63]; head.store(head.load() + 1); } }
void push(Node *n) { Node *old; do { old = top.load(); n->next.store(old); } while (!top.compare_exchange_weak(old, n)); }
Node *last(Node *n) { while (Node *next = n->next.load()) n = next; return n; }
bool poll_a_while() { for (int i = 0; i < 100; i++) if (total.load()) return true; return false; }
