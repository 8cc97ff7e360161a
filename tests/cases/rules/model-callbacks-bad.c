// flags: -O0 -g -D_GNU_SOURCE
// check: --function 'ask_*' --never-calls forbidden
// expect: fail all
#include <err.h>
#include <ftw.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>
int count;
void forbidden(void) { count++; }
static int compare(const void *a, const void *b, void *context) { forbidden(); return 0; }
static int visit(const char *path, const struct stat *status, int kind) { forbidden(); return 0; }
static void drop(void *key) { forbidden(); }
void set_up(void) { atexit(forbidden); pthread_atfork(0, 0, forbidden); }
void ask_sort(int *numbers) { qsort_r(numbers, 9, 4, compare, 0); }
void ask_walk(void) { ftw(".", visit, 9); }
void ask_destroy(void *tree) { tdestroy(tree, drop); }
void ask_fail(int bad) { if (bad) errx(1, "bad"); }
int ask_fork(void) { return fork(); }
