#include "base/buffer.h"

#include <stdlib.h>

void buffer_resize(struct buffer *buffer, int count) {
  buffer->samples = realloc(buffer->samples, count * sizeof(float));
  buffer->count = count;
}

void buffer_scale(struct buffer *buffer, float gain) {
  for (int i = 0; i < buffer->count; i++) buffer->samples[i] *= gain;
}

void buffer_each(struct buffer *buffer, float (*change)(float)) {
  for (int i = 0; i < buffer->count; i++) buffer->samples[i] = change(buffer->samples[i]);
}
