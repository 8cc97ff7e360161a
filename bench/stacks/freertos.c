// Two tasks pass messages and format them, under a running tick. The kernel paints each task's stack itself.
#include <string.h>

#include "FreeRTOS.h"
#include "paint.h"
#include "queue.h"
#include "stream_buffer.h"
#include "task.h"

enum { WORDS = 1024, ROUNDS = 200 };
struct message { unsigned long long time; char text[120]; };

static QueueHandle_t messages;
static StreamBufferHandle_t lines;
static TaskHandle_t producer, consumer;
static volatile int rounds;
static volatile unsigned base = 10;

void leave(int status);

static void case_producer(void *unused) {
  for (struct message message;;) {
    char draft[512];
    memset(draft, 'a' + rounds % 26, sizeof draft);
    message.time = xTaskGetTickCount() * 1000003ull;
    memcpy(message.text, draft + rounds % 256, sizeof message.text);
    xQueueSend(messages, &message, portMAX_DELAY);
    if (rounds % 8 == 0) vTaskDelay(1);
  }
}

static void case_consumer(void *unused) {
  for (struct message message;; rounds++) {
    char line[640];
    xQueueReceive(messages, &message, portMAX_DELAY);
    memset(line, ' ', sizeof line);
    for (int at = 20; at--; message.time /= base) line[at] = '0' + message.time % base;
    memcpy(line + 21, message.text, sizeof message.text);
    xStreamBufferSend(lines, line, sizeof line, portMAX_DELAY);
  }
}

static void direct(void *unused) {
  for (; rounds < ROUNDS; vTaskDelay(1)) {
    static char line[640];
    xStreamBufferReceive(lines, line, sizeof line, 1);
  }
  report("case_producer", 4 * (WORDS - uxTaskGetStackHighWaterMark(producer)));
  report("case_consumer", 4 * (WORDS - uxTaskGetStackHighWaterMark(consumer)));
  leave(0);
}

int main(void) {
  messages = xQueueCreate(2, sizeof(struct message));
  lines = xStreamBufferCreate(1400, 1);
  xTaskCreate(case_producer, "producer", WORDS, NULL, 2, &producer);
  xTaskCreate(case_consumer, "consumer", WORDS, NULL, 3, &consumer);
  xTaskCreate(direct, "director", WORDS, NULL, 1, NULL);
  vTaskStartScheduler();
  return 1;
}
