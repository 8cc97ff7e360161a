// Every converter with every kind of channel count, pushed and pulled, and then misused.
#include <samplerate.h>

enum { FRAMES = 256, MOST_CHANNELS = 7 };

static float input[FRAMES * MOST_CHANNELS], output[4 * FRAMES * MOST_CHANNELS];
static short shorts[FRAMES];

static long supply(void *blocks_left, float **data) {
  *data = input;
  return (*(int *)blocks_left)-- > 0 ? FRAMES : 0;
}

static SRC_DATA block(double ratio, int last) {
  return (SRC_DATA){input, output, FRAMES, 4 * FRAMES, .end_of_input = last, .src_ratio = ratio};
}

static int convert(int converter, int channels) {
  int error, blocks_left = 3;
  SRC_STATE *pushed = src_new(converter, channels, &error);
  if (!pushed) return error;
  SRC_DATA blocks[] = {block(0.5, 0), block(2, 0), block(1e6, 0), block(1.1, 1)};
  for (int i = 0; i < 4; i++) src_process(pushed, &blocks[i]);
  src_process(pushed, 0);
  src_set_ratio(pushed, 1.5);
  src_set_ratio(pushed, -1);
  src_reset(pushed);
  src_delete(src_clone(pushed, &error));
  src_callback_read(pushed, 1, FRAMES, output);
  src_delete(pushed);

  SRC_STATE *pulled = src_callback_new(supply, converter, channels, &error, &blocks_left);
  while (src_callback_read(pulled, 0.9, FRAMES, output) > 0) {}
  src_reset(pulled);
  src_delete(pulled);
  return src_simple(&blocks[0], converter, channels);
}

int main(void) {
  for (int i = 0; i < FRAMES * MOST_CHANNELS; i++) input[i] = i % 50 / 20.0f - 1.2f;
  src_float_to_short_array(input, shorts, FRAMES);
  for (int converter = 0; src_get_name(converter); converter++)
    for (int channels = 1; channels <= MOST_CHANNELS; channels++)
      if (convert(converter, channels)) return 1;
  return !convert(99, 1);
}
