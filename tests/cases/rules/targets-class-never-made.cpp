// flags: -O2 -gline-tables-only -flto=full -fwhole-program-vtables -fdebug-info-for-profiling
// check: --closed-world --function mix --never-calls @io
// expect: pass
// Only a function that is never called makes a Recorder.
#include <cstdio>
#include <vector>
struct Node { virtual float next() = 0; };
struct Ramp : Node { float at = 0; float next() override { return at += 0.01f; } };
struct Recorder : Node { float next() override { std::puts("tick"); return 0; } };
Node *make_recorder() { return new Recorder; }
__attribute__((noinline)) float mix(std::vector<Node *> &all) { float sum = 0; for (Node *n : all) sum += n->next(); return sum; }
int main(int argc, char **) { std::vector<Node *> all; for (int i = 0; i < argc; i++) all.push_back(new Ramp); return mix(all) > 1; }
