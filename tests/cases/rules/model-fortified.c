// flags: -O2 -gline-tables-only -D_FORTIFY_SOURCE=2
// check: --function 'ask_*' --never-calls @io
// expect: pass
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <wchar.h>
int ask_format(char *out, double x) { char text[32]; int n = sprintf(text, "%.6g 100%%m", x); memcpy(out, text, n); return n; }
long ask_copy(const char *from, size_t n) { char text[32]; return stpncpy(text, from, n) - text; }
size_t ask_wide(const wchar_t *from) { wchar_t text[32]; wcscpy(text, from); return wcslen(text); }
void ask_set(fd_set *set, int file) { FD_SET(file, set); }
