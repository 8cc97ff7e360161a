// One interface on a wire that sends every frame back, so the stack talks ARP, UDP and TCP to itself.
#include <string.h>

#include "lwip/etharp.h"
#include "lwip/inet_chksum.h"
#include "lwip/init.h"
#include "lwip/tcp.h"
#include "lwip/timeouts.h"
#include "lwip/udp.h"
#include "netif/ethernet.h"

enum { FRAMES = 64, MTU = 1500, ECHO_PORT = 7, CLOSED_PORT = 9 };

static struct {
  u16_t length;
  u8_t bytes[MTU + SIZEOF_ETH_HDR];
} wire[FRAMES];
static unsigned sent, delivered, received, beats;
static u32_t now;
static u8_t payload[4000];
static struct netif interface;

u32_t sys_now(void) { return now; }

static err_t transmit(struct netif *netif, struct pbuf *frame) {
  if (sent - delivered == FRAMES) return ERR_MEM;
  wire[sent % FRAMES].length = pbuf_copy_partial(frame, wire[sent % FRAMES].bytes, sizeof wire->bytes, 0);
  sent++;
  return ERR_OK;
}

static err_t start_interface(struct netif *netif) {
  netif->output = etharp_output;
  netif->linkoutput = transmit;
  netif->mtu = MTU;
  netif->hwaddr_len = ETH_HWADDR_LEN;
  memcpy(netif->hwaddr, "\2\0\0\0\0\1", ETH_HWADDR_LEN);
  netif->flags = NETIF_FLAG_BROADCAST | NETIF_FLAG_ETHARP | NETIF_FLAG_LINK_UP;
  return ERR_OK;
}

// Loses every 11th frame, for retransmissions and segments out of order.
static void run_for(u32_t milliseconds) {
  for (u32_t end = now + milliseconds; now < end; now += 50) {
    for (; delivered < sent; delivered++) {
      if (delivered % 11 == 10) continue;
      u16_t length = wire[delivered % FRAMES].length;
      struct pbuf *frame = pbuf_alloc(PBUF_RAW, length, PBUF_POOL);
      if (!frame) continue;
      pbuf_take(frame, wire[delivered % FRAMES].bytes, length);
      if (interface.input(frame, &interface) != ERR_OK) pbuf_free(frame);
    }
    sys_check_timeouts();
  }
}

static void on_datagram(void *unused, struct udp_pcb *pcb, struct pbuf *data, const ip_addr_t *from, u16_t port) {
  received += inet_chksum_pbuf(data) != 0;
  if (port != ECHO_PORT) udp_sendto(pcb, data, from, port);
  pbuf_free(data);
}

static err_t on_segment(void *unused, struct tcp_pcb *pcb, struct pbuf *data, err_t error) {
  if (!data) return tcp_close(pcb);
  received++;
  tcp_recved(pcb, data->tot_len);
  pbuf_free(data);
  return ERR_OK;
}

static err_t on_accept(void *unused, struct tcp_pcb *pcb, err_t error) {
  if (pcb) tcp_recv(pcb, on_segment);
  return ERR_OK;
}

static err_t on_connect(void *unused, struct tcp_pcb *pcb, err_t error) {
  tcp_write(pcb, payload, 600, TCP_WRITE_FLAG_COPY);
  tcp_write(pcb, payload, 300, 0);
  tcp_write(pcb, payload, sizeof payload, 0);
  return tcp_output(pcb);
}

static void on_beat(void *unused) {
  if (++beats < 5) sys_timeout(200, on_beat, NULL);
}

static void send_datagram(struct udp_pcb *pcb, const ip_addr_t *to, u16_t port, u16_t length) {
  struct pbuf *data = pbuf_alloc(PBUF_TRANSPORT, length, PBUF_RAM);
  pbuf_take(data, payload, length);
  udp_sendto(pcb, data, to, port);
  pbuf_free(data);
  run_for(500);
}

int main(void) {
  ip_addr_t self, mask, absent;
  IP4_ADDR(&self, 10, 0, 0, 1);
  IP4_ADDR(&absent, 10, 0, 0, 2);
  IP4_ADDR(&mask, 255, 255, 255, 0);
  lwip_init();
  netif_set_up(netif_add(&interface, &self, &mask, &absent, NULL, start_interface, ethernet_input));
  sys_timeout(200, on_beat, NULL);

  struct udp_pcb *echo = udp_new(), *client = udp_new();
  udp_bind(echo, IP_ADDR_ANY, ECHO_PORT);
  udp_recv(echo, on_datagram, NULL);
  udp_recv(client, on_datagram, NULL);
  send_datagram(client, &self, ECHO_PORT, 100);
  send_datagram(client, &self, ECHO_PORT, 3000); // In fragments
  send_datagram(client, &self, CLOSED_PORT, 100);
  send_datagram(client, &absent, ECHO_PORT, 100);

  struct tcp_pcb *server = tcp_new(), *stream = tcp_new();
  tcp_bind(server, IP_ADDR_ANY, ECHO_PORT);
  tcp_accept(tcp_listen(server), on_accept);
  tcp_connect(stream, &self, ECHO_PORT, on_connect);
  tcp_connect(tcp_new(), &self, CLOSED_PORT, on_connect);
  tcp_connect(tcp_new(), &absent, ECHO_PORT, on_connect);
  run_for(20000);
  tcp_close(stream);
  run_for(400000);
  return received < 3;
}
