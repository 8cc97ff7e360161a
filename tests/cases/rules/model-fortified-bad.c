// flags: -O2 -gline-tables-only -D_FORTIFY_SOURCE=2
// check: --function 'ask_*' --never-calls @io
// expect: fail all
#include <errno.h>
#include <stdio.h>
#include <syslog.h>
#include <unistd.h>
#include <wchar.h>
void ask_print(FILE *out, double x) { fprintf(out, "%.6g", x); }
int ask_read(int file, size_t n) { char text[32]; return read(file, text, n) + text[0]; }
void ask_log(int n) { syslog(LOG_ERR, "%d", n); }
int ask_error_text(char *out, size_t n) { return snprintf(out, n, "failed: %m"); }
int ask_wide(char *out, size_t n, const wchar_t *text) { return snprintf(out, n, "%-9ls", text); }
