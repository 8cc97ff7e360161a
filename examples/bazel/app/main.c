#include "mixer/mixer.h"

static float clip(float sample) { return sample > 1 ? 1 : sample; }

void render(struct buffer *buffer) { mixer_mix(buffer, clip); }

int main(void) {
  struct buffer buffer = {0};
  mixer_prepare(&buffer);
  for (int i = 0; i < buffer.count; i++) buffer.samples[i] = i;
  render(&buffer);
}
