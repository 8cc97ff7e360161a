// flags: -O2 -g --target=thumbv7m-none-eabi
// check: --function ask --never-calls @alloc
// expect: fail
int send(int, const void *, unsigned, int);
int ask(int socket) { return send(socket, "x", 1, 0); }
