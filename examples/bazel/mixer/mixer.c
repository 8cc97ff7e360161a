#include "mixer/mixer.h"

void mixer_prepare(struct buffer *buffer) { buffer_resize(buffer, 256); }

void mixer_mix(struct buffer *buffer, float (*effect)(float)) {
  buffer_scale(buffer, HEADROOM);
  buffer_each(buffer, effect);
}
