#pragma once

#include <string_view>

#include "engine/builder.h"

// TensorFlow's audio front end, which TFLite and MindSpore Lite have too.
namespace opscope {

// From [samples, channels] to float32 [channels, frames, bins], through a periodic Hann window that is padded
// to a power of two.
Value audioSpectrogram(Value audio, int64_t windowSize, int64_t stride, bool squared);

struct MfccOptions {
  double lowestFrequency = 20;
  double highestFrequency = 4000;
  int64_t filterCount = 40;
  int64_t coefficientCount = 13;
};

// From a squared spectrogram [channels, frames, bins] to float32 [channels, frames, coefficients].
Value mfcc(Value spectrogram, Value sampleRate, const MfccOptions& options);

struct Recording {
  Tensor samples;  // float32 [samples, channels] in [-1, 1).
  int64_t sampleRate = 0;
};

// Reads a WAV file of 16-bit PCM.
Recording decodeWav(std::string_view file);

}  // namespace opscope
