// A probe is a line of code that `scripts/models behaviour` both checks and runs. It is named by its line.
#ifdef __cplusplus
#define C_NAME extern "C"
// An exception is caught outside the probe, so that only its throw counts.
#define RUN(probe) try { probe(); } catch (...) { note_throw(); }
#else
#define C_NAME
#define RUN(probe) probe()
#endif

C_NAME void add_probe(int line, void (*run)(void));
C_NAME void note_throw(void);
C_NAME void start_watching(void);

#define DEFINE(line, setup, ...) \
  C_NAME __attribute__((noinline)) void probe_##line(void) { __VA_ARGS__; } \
  static void run_##line(void) { prepare(); setup; start_watching(); RUN(probe_##line); } \
  __attribute__((constructor)) static void add_##line(void) { add_probe(line, run_##line); }
#define DEFINE_AT(line, setup, ...) DEFINE(line, setup, __VA_ARGS__)

// Neither `prepare()` nor `setup` is watched.
#define AFTER(setup, ...) DEFINE_AT(__LINE__, setup, __VA_ARGS__)
#define PROBE(...) AFTER(, __VA_ARGS__)
