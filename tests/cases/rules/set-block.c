// flags: -O1 -g
// check: --never-calls @block --function 'waits_*'
// expect: broken
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
void vTaskDelay(unsigned ticks);
void waits_sleeping(void) { usleep(10); }
void waits_polling(struct pollfd *all) { poll(all, 1, -1); }
void waits_locking(pthread_mutex_t *lock) { pthread_mutex_lock(lock); }
void waits_reading(char *to) { (void)!read(0, to, 1); }
void waits_printing(int n) { printf("%d\n", n); }
void waits_as_a_task(void) { vTaskDelay(1); }
