// flags: -O2 -gline-tables-only
// check: --function 'ask_*' --never-calls @alloc
// expect: fail all
#include <dirent.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>
int ask_resolve(const char *host, struct addrinfo **out) { return getaddrinfo(host, 0, 0, out); }
void *ask_user(void) { return getpwuid(0); }
void *ask_directory(void) { return opendir("."); }
size_t ask_wide(wchar_t *out, const char *text) { return mbrtowc(out, text, 4, 0); }
int ask_key(pthread_key_t key) { return pthread_setspecific(key, 0); }
// The abort does not excuse what comes before it, since a successful `execv` never gets there.
void ask_exec(const char *path, int n) { if (n) { execv(path, calloc(n, 8)); abort(); } }
