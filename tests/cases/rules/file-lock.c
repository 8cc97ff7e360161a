// flags: -O0 -g
// check: --function begin --never-calls @lock
// expect: fail
#include <fcntl.h>
#include <stdio.h>
int begin(int fd) { struct flock l = {.l_type = F_WRLCK}; return fcntl(fd, F_SETLKW, &l); }
int main(void) { printf("%d\n", begin(fileno(tmpfile()))); }
