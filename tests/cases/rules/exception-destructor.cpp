// flags: -O0 -g
// check: --function parse --never-calls @io
// expect: fail
#include <unistd.h>
struct Error { ~Error() { write(1, "~Error wrote\n", 13); } };
int parse(int x) { try { if (x) throw Error(); } catch (const Error &) { return 1; } return 0; }
int main(int argc, char **) { return !parse(argc); }
