// flags: -O1 -gline-tables-only
// check: --closed-world --function peek --never-calls wipe
// expect: pass
// Each call of the walker has its own callback and context.
struct device { int (*read)(int); int (*wipe)(int); };
struct volume { const struct device *device; };
static int cells[8];
static int read(int at) { return cells[at & 7]; }
__attribute__((noinline)) static int wipe(int at) { return cells[at & 7] = 0; }
static const struct device flash = {read, wipe};
static struct volume volume;
struct job { struct volume *volume; int at; };
static int add_size(void *context, int item) { *(int *)context += item; return 0; }
static int clear(void *context, int item) { struct job *j = context; return j->volume->device->wipe(j->at + item); }
struct frame { int (*visit)(void *, int); void *context; };
__attribute__((noinline)) int walk(int (*visit)(void *, int), void *context, int n) {
  struct frame stack[3]; int top = 0;
  for (int i = 0; i < n; i++) {
    if (cells[i & 7] == 5 && top < 3) stack[top++] = (struct frame){visit, context};
    else if (cells[i & 7] == 6 && top) { top--; visit = stack[top].visit; context = stack[top].context; }
    if (visit(context, i)) return 1;
  }
  return n > 100 ? walk(visit, context, n / 2) + 1 : 0;
}
__attribute__((noinline)) int peek(struct volume *v, int at) { return v->device->read(at); }
int main(int argc, char **argv) {
  volume.device = &flash; cells[argc & 7] = argc;
  int size = 0; struct job j = {&volume, argc};
  walk(add_size, &size, argc); walk(clear, &j, argc);
  return peek(&volume, size);
}
