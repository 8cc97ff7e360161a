// flags: -O2
// prints: 12
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
void *(*get)(size_t) = malloc;
static volatile size_t huge = (size_t)-1 / 4;
void *volatile kept;
int main(void) { errno = 0; void *p = get(huge); int seen = errno; kept = p; printf("%d\n", seen); }
