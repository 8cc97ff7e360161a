// flags: -O2 -gline-tables-only -D_GNU_SOURCE
// check: --function ask --never-calls @alloc --never-calls @lock
// expect: pass
#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
long ask(struct sockaddr_in *peer, const char *host, char *text, size_t n) {
  struct pollfd ready = {socket(AF_INET, SOCK_STREAM, 0), POLLIN};
  inet_pton(AF_INET, host, &peer->sin_addr);
  connect(ready.fd, peer, sizeof *peer);
  send(ready.fd, text, n, 0);
  return poll(&ready, 1, 9) ? recv(ready.fd, text, n, 0) : shutdown(ready.fd, SHUT_RDWR);
}
