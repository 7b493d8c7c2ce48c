#include "formats/lowering/media/audio.h"

#include <cmath>

#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

namespace opscope::tflite {
namespace {

Values lowerRfft2d(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Dims length = pairOf(b, node.input(1));
  // Pads or crops to the transform's size, and adds an imaginary part of 0.
  Dims after(x.axis(-2), 0);
  after.insert(after.end(), {length[0] - x.dim(-2), length[1] - x.dim(-1), 1});
  const Value padded = b.pad(b.unsqueeze(x, {-1}), Dims(after.size(), 0), after);
  const Value rows = b.narrow(b.fft(padded, false), -2, 0, length[1] / 2 + 1);
  return {b.bitcast(b.moveAxis(b.fft(b.moveAxis(rows, -3, -2), false), -2, -3), DType::Complex64)};
}

Values lowerSpectrogram(Builder& /*b*/, const NodeView& node) {
  return {audioSpectrogram(node.input(0), node.integer("window_size"), node.integer("stride"),
                           node.flag("magnitude_squared"))};
}

Values lowerMfcc(Builder& /*b*/, const NodeView& node) {
  // TFLite reads the limits as whole numbers.
  return {mfcc(
      node.input(0), node.input(1),
      {std::trunc(node.number("lower_frequency_limit")), std::trunc(node.number("upper_frequency_limit")),
       node.integer("filterbank_channel_count"), node.integer("dct_coefficient_count")})};
}

}  // namespace

void addAudioRules(RuleTable& rules) {
  rules.add("RFFT2D", lowerRfft2d);
  rules.add(customDomain, "AudioSpectrogram", lowerSpectrogram);
  rules.add(customDomain, "Mfcc", lowerMfcc);
}

}  // namespace opscope::tflite
