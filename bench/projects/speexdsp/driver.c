// A voice call's chain, with the mishaps of a real one: lost frames, a changed echo, late packets.
#include <stdlib.h>

#include <speex/speex_echo.h>
#include <speex/speex_jitter.h>
#include <speex/speex_preprocess.h>
#include <speex/speex_resampler.h>

enum { FRAME = 128, RATE = 8000 };

static spx_int16_t speaker[FRAME], microphone[FRAME], clean[8 * FRAME];

static void cancel_echo(void) {
  SpeexEchoState *echo = speex_echo_state_init(FRAME, 8 * FRAME);
  SpeexPreprocessState *filter = speex_preprocess_state_init(FRAME, RATE);
  int on = 1;
  speex_preprocess_ctl(filter, SPEEX_PREPROCESS_SET_ECHO_STATE, echo);
  speex_preprocess_ctl(filter, SPEEX_PREPROCESS_SET_AGC, &on);
  speex_preprocess_ctl(filter, SPEEX_PREPROCESS_SET_VAD, &on);
  // When the echo stops, what the canceller has learnt makes things worse, until it resets itself.
  for (int frame = 0; frame < 600; frame++) {
    for (int i = 0; i < FRAME; i++) {
      speaker[i] = rand() % 20000 - 10000;
      microphone[i] = frame < 300 ? speaker[i] : frame % 2 * rand() % 3;
    }
    speex_echo_cancellation(echo, microphone, speaker, clean);
    speex_preprocess_run(filter, clean);
  }
  // A speaker at full scale is more than it can take.
  for (int frame = 0; frame < 20; frame++) {
    for (int i = 0; i < FRAME; i++) microphone[i] = speaker[i] = i % 2 ? 32767 : -32768;
    speex_echo_cancellation(echo, microphone, speaker, clean);
  }
  speex_echo_state_reset(echo);
  for (int frame = 0; frame < 12; frame++) {
    speex_echo_playback(echo, speaker);
    if (frame % 4 == 0) speex_echo_capture(echo, microphone, clean);
  }
  speex_preprocess_state_destroy(filter);
  speex_echo_state_destroy(echo);
}

static void resample(int quality) {
  static float input[FRAME], output[8 * FRAME];
  const int rates[] = {16000, 44100, 4000, 1001, RATE};
  SpeexResamplerState *resampler = speex_resampler_init(2, RATE, RATE, quality, NULL);
  for (int i = 0; i < 5; i++) {
    speex_resampler_set_rate(resampler, RATE, rates[i]);
    spx_uint32_t taken = FRAME, made = 8 * FRAME;
    speex_resampler_process_float(resampler, 0, input, &taken, output, &made);
    taken = FRAME / 2, made = 4 * FRAME;
    speex_resampler_process_interleaved_int(resampler, speaker, &taken, clean, &made);
  }
  speex_resampler_destroy(resampler);
}

static void buffer_packets(void) {
  JitterBuffer *buffer = jitter_buffer_init(FRAME);
  char bytes[32] = {0};
  for (int i = 0; i < 400; i++) {
    JitterBufferPacket packet = {bytes, sizeof bytes, (i + rand() % 5) * FRAME, FRAME};
    if (i % 7) jitter_buffer_put(buffer, &packet);
    packet.len = i % 100 ? sizeof bytes : 1;
    spx_int32_t offset;
    if (i < 150 || i > 380) jitter_buffer_get(buffer, &packet, i % 10 ? FRAME : 3 * FRAME, &offset);
    jitter_buffer_tick(buffer);
  }
  jitter_buffer_destroy(buffer);
}

int main(void) {
  cancel_echo();
  for (int quality = 0; quality <= 10; quality += 5) resample(quality);
  buffer_packets();
}
