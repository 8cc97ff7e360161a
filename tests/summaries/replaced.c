// The program has its own version of a function that the library's facts rest on.
// broken: --function measures --never-calls @io => strlen calls puts
// fails: --function measures --require nofree
// fails: --function measures --require memory(read)
// broken: --function checks --never-calls @io
// fails: --function gives_up --never-calls @io
#define APART __attribute__((noinline))
typedef __SIZE_TYPE__ size_t;
int puts(const char *), mode(void), length(const char *), guarded(void);
size_t strlen(const char *);
void give_up(void), abort(void);

#if PART == 2
int mode(void) { return 0; }
int other(void) { return 1; }
#elif PART == 1
int length(const char *text) { return strlen(text); }
int guarded(void) { return mode() ? puts("never, with the library's own mode") : 0; }
void give_up(void) { puts("giving up"); abort(); }
#else
void *landing[5];
size_t strlen(const char *text) { return puts(text); }
int mode(void) { return 1; }
void abort(void) { __builtin_longjmp(landing, 1); }
int measures(void) { return length("text"); }
int checks(void) { return guarded(); }
void gives_up(int really) { if (really) give_up(); }
#endif
