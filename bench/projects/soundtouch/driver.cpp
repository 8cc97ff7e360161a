// Changes tempo and pitch for several channel counts, finds a beat, and gives settings that are refused.
#include <BPMDetect.h>
#include <SoundTouch.h>

#include <cmath>
#include <stdexcept>

namespace {

constexpr int frames = 2048, most_channels = 3;
float input[frames * most_channels], output[frames * most_channels];

void stretch(int channels, bool quick) {
  soundtouch::SoundTouch touch;
  touch.setSampleRate(8000);
  touch.setChannels(channels);
  touch.setSetting(SETTING_USE_QUICKSEEK, quick);
  for (double pitch : {0.7, 1.0, 1.6}) {
    touch.setPitch(pitch);
    touch.setTempo(2.1 - pitch);
    for (int block = 0; block < 3; block++) {
      touch.putSamples(input, frames);
      while (touch.receiveSamples(output, frames / 4)) {}
    }
  }
  touch.flush();
  touch.receiveSamples(10);
  touch.clear();
}

// Clearing puts half the filter's length of silence in a buffer, which a long filter makes grow.
void clear_with_long_filter() {
  soundtouch::SoundTouch touch;
  touch.setChannels(16);
  touch.setSetting(SETTING_AA_FILTER_LENGTH, 128);
  touch.clear();
}

template <typename Mistake> bool is_refused(Mistake mistake) {
  soundtouch::SoundTouch touch;
  try {
    mistake(touch);
  } catch (const std::runtime_error &) {
    return true;
  }
  return false;
}

} // namespace

int main() {
  for (int i = 0; i < frames * most_channels; i++) input[i] = std::sin(i * 0.05f) * (i % 1000 < 200);
  for (int channels = 1; channels <= most_channels; channels++)
    for (bool quick : {false, true}) stretch(channels, quick);
  clear_with_long_filter();

  soundtouch::BPMDetect beat(1, 8000);
  for (int block = 0; block < 20; block++) beat.inputSamples(input, frames);
  beat.getBpm();

  return !(is_refused([](auto &touch) { touch.putSamples(input, frames); }) &&
           is_refused([](auto &touch) { touch.setChannels(1000); }) &&
           is_refused([](auto &touch) { touch.setSampleRate(1000000); }));
}
