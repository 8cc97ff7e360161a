// flags: -O2 -g --target=thumbv7m-none-eabi
// check: --function on_line --never-calls @alloc
// expect: fail
double strtod(const char *, char **);
double on_line(const char *text) { return strtod(text, 0); }
