// flags: -O2 -gline-tables-only -fdebug-info-for-profiling
// input: database
// check: --function first_child --never-calls @io
// expect: pass
#include <cstdio>
struct Node { Node *child; int kind; };
static Node *first_child(Node *n) { return n->child; }
void test(Node *root) {
  if (first_child(root)->kind == 3)
    std::printf("ok %d\n", root->kind);
  else
    std::printf("not ok %d\n", root->kind);
}
