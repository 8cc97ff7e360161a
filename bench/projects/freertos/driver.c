// The tick interrupt feeds a task through each kind of object, while timers fire and tasks come and go.
#include <stdlib.h>

#include "FreeRTOS.h"
#include "event_groups.h"
#include "queue.h"
#include "semphr.h"
#include "stream_buffer.h"
#include "task.h"
#include "timers.h"

enum { FROM_TICK = 1, FROM_TASK = 2, ROUNDS = 10 };

static QueueHandle_t to_task, to_interrupt;
static SemaphoreHandle_t mutex;
static StreamBufferHandle_t stream;
static EventGroupHandle_t events;
static TaskHandle_t consumer;
static volatile int rounds, beats;

void vApplicationTickHook(void) {
  BaseType_t woken = pdFALSE;
  int item = 0;
  xQueueReceiveFromISR(to_interrupt, &item, &woken);
  xQueueSendFromISR(to_task, &item, &woken);
  xStreamBufferSendFromISR(stream, &item, sizeof item, &woken);
  xTaskNotifyFromISR(consumer, 1, eIncrement, &woken);
  xEventGroupSetBitsFromISR(events, FROM_TICK, &woken);
}

static void consume(void *unused) {
  for (int item;; rounds++) {
    xQueueReceive(to_task, &item, portMAX_DELAY);
    xQueueSend(to_interrupt, &item, portMAX_DELAY);
    xStreamBufferReceive(stream, &item, sizeof item, 2);
    ulTaskNotifyTake(pdTRUE, 2);
    xEventGroupWaitBits(events, FROM_TICK | FROM_TASK, pdTRUE, pdTRUE, 5);
    if (xSemaphoreTake(mutex, 5)) xSemaphoreGive(mutex);
  }
}

static void sleep_forever(void *unused) {
  for (;;) vTaskDelay(1000);
}

static void end_at_once(void *unused) { vTaskDelete(NULL); }
static void count_beat(TimerHandle_t timer) { beats++; }
static void use_scratch_memory(TimerHandle_t timer) { vPortFree(pvPortMalloc(64)); }

// The timer task runs this too, but not for a timer.
static void settle(void *unused, uint32_t ticks) { vTaskDelay(ticks); }

static void direct(void *unused) {
  static StaticTask_t task;
  static StackType_t stack[configMINIMAL_STACK_SIZE];
  TaskHandle_t sleeper;
  xTaskCreate(sleep_forever, "sleeper", configMINIMAL_STACK_SIZE, NULL, 2, &sleeper);
  xTaskCreate(end_at_once, "brief", configMINIMAL_STACK_SIZE, NULL, 2, NULL);
  TaskHandle_t fixed = xTaskCreateStatic(sleep_forever, "fixed", configMINIMAL_STACK_SIZE, NULL, 2, stack, &task);
  xTimerStart(xTimerCreate("beat", 2, pdTRUE, NULL, count_beat), portMAX_DELAY);
  xTimerStart(xTimerCreate("scratch", 3, pdTRUE, NULL, use_scratch_memory), portMAX_DELAY);
  xTimerPendFunctionCall(settle, NULL, 1, portMAX_DELAY);
  while (rounds < ROUNDS || beats < ROUNDS) {
    // Holding the mutex while the consumer wakes makes it wait, and lend its priority.
    xSemaphoreTake(mutex, portMAX_DELAY);
    xEventGroupSetBits(events, FROM_TASK);
    vTaskDelay(2);
    xSemaphoreGive(mutex);
  }
  vTaskDelete(sleeper);
  vTaskDelete(fixed);
  _Exit(0);
}

int main(void) {
  static StaticQueue_t queue;
  static uint8_t storage[sizeof(int)];
  to_task = xQueueCreate(2, sizeof(int));
  to_interrupt = xQueueCreateStatic(1, sizeof(int), storage, &queue);
  mutex = xSemaphoreCreateMutex();
  stream = xStreamBufferCreate(16, 1);
  events = xEventGroupCreate();
  xTaskCreate(consume, "consumer", configMINIMAL_STACK_SIZE, NULL, 3, &consumer);
  xTaskCreate(direct, "director", configMINIMAL_STACK_SIZE, NULL, 1, NULL);
  vTaskStartScheduler();
  return 1;
}
