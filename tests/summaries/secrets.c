// Annotated data goes into a library, and comes out of one.
// fails: --closed-world --function emit --never-receives secret
// fails: --closed-world --function show_stored --never-receives secret
// fails: --closed-world --function show_doubled --never-receives secret
// fails: --closed-world --function show_own --never-receives theirs
// holds: --closed-world --function show_plain --never-receives secret
#define APART __attribute__((noinline))
void forward(int), store(int), emit(int);
int fetch(void), twice(int), own_key(void);

#if PART == 1
static int stored;
__attribute__((annotate("theirs"))) static int key = 5;
void forward(int x) { emit(x + 1); }
void store(int x) { stored = x; }
int fetch(void) { return stored; }
int twice(int x) { return 2 * x; }
void rotate(void) { key++; }
int own_key(void) { return key; }
#else
__attribute__((annotate("secret"))) int password;
volatile int screen;
APART void emit(int x) { screen = x; }
APART void show_stored(int x) { screen = x; }
APART void show_doubled(int x) { screen = x; }
APART void show_own(int x) { screen = x; }
APART void show_plain(int x) { screen = x; }
int main(int count, char **words) {
  password = count;
  forward(password), store(password);
  show_stored(fetch()), show_doubled(twice(password)), show_own(own_key()), show_plain(3);
}
#endif
