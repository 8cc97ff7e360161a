// flags: -O2 -g
// check: --function 'ask_*' --never-calls @alloc
// expect: fail all
// The program's own functions, from a file that is not among the inputs.
int send(const char *message);
int listen(int channel, int volume);
int ask_send(void) { return send("x"); }
int ask_listen(void) { return listen(1, 2); }
