// flags: -O1 -g
// check: --never-calls @signal-unsafe --function 'on_*'
// expect: fail all
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
void *kept;
char text[20];
double level;
void on_allocating(int n) { kept = malloc(n); }
void on_formatting(int n) { snprintf(text, sizeof text, "%d", n); }
void on_leaving(int n) { exit(n); }
void on_logging(int n) { syslog(LOG_ERR, "%d", n); }
void on_computing(int n) { level = floor(level * n); }
