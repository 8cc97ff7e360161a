// flags: -O1 -g
// check: --never-calls @environment --function 'reads_*'
// expect: fail all
#include <locale.h>
#include <stdlib.h>
extern char **environ;
char ***const volatile table[] = {0, &environ};
char *(*const volatile lookup)(const char *) = getenv;
char *reads_variable(void) { return environ[0]; }
char *reads_by_its_address(void) { return **table[1]; }
char *reads_by_pointer(void) { return lookup("HOME"); }
void reads_locale(void) { setlocale(LC_ALL, ""); }
