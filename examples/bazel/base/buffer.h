#pragma once

struct buffer {
  float *samples;
  int count;
};

void buffer_resize(struct buffer *buffer, int count);
void buffer_scale(struct buffer *buffer, float gain);
void buffer_each(struct buffer *buffer, float (*change)(float));
