// flags: -O1 -g
// check: --never-calls @abort --function '*'
// expect: pass
#include <stdio.h>
#include <stdlib.h>
void leaves(int n) { if (n) { puts("bye"); exit(n); } }
