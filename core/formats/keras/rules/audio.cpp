#include <cmath>
#include <numbers>

#include "base/text.h"
#include "formats/keras/layer_kinds.h"
#include "formats/keras/rules/rules.h"
#include "formats/lowering/arrays/complex_numbers.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/media/resize.h"

namespace opscope::keras {
namespace {

constexpr double kerasEpsilon = 1e-7;

// Periodic, and centred in a frame of `length`.
Tensor frameWindow(const LayerCall& call, int64_t length) {
  const std::string name = call.node.text("window");
  if (!isOneOf(name, {"hann", "hamming", "None"}))
    unsupported("the window {} is not implemented", inQuotes(name));
  const int64_t size =
      name == "None" || call.isNone("sequence_length") ? length : call.node.integer("sequence_length");
  if (size < 2 || size > length) malformed("a window of {} does not fit a transform of {}", size, length);
  const double level = name == "hann" ? 0.5 : name == "hamming" ? 0.54 : 1;
  const auto period = static_cast<double>(size - size % 2);  // TensorFlow leaves an odd window symmetric.
  std::vector<double> window(length);
  for (int64_t i = 0; i < size; ++i)
    window[(length - size) / 2 + i] =
        level - (1 - level) * std::cos(2 * std::numbers::pi * static_cast<double>(i) / period);
  return Tensor::fromDoubles(DType::Float64, {length}, window);
}

// Triangles [bins, bands], evenly spaced in mels. The constant bin is left out.
Tensor melFilters(const LayerCall& call, int64_t bins) {
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const int64_t bands = call.node.integer("num_mel_bins");
  if (bands < 1) malformed("it has {} bands", bands);
  requireTableFits(static_cast<double>(bins) * static_cast<double>(bands));
  const double top = call.node.number("sampling_rate") / 2, lowest = mels(call.node.number("min_freq"));
  const double step = (mels(call.isNone("max_freq") ? top : call.node.number("max_freq")) - lowest) /
                      static_cast<double>(bands + 1);
  std::vector<double> filters(bins * bands);
  for (int64_t bin = 1; bin < bins; ++bin) {
    const double place =
        (mels(top * static_cast<double>(bin) / static_cast<double>(bins - 1)) - lowest) / step;
    for (int64_t band = 0; band < bands; ++band)
      filters[bin * bands + band] = std::max(0.0, 1 - std::abs(place - static_cast<double>(band + 1)));
  }
  return Tensor::fromDoubles(DType::Float64, {bins, bands}, filters);
}

Value melSpectrogram(const LayerCall& call) {
  Builder& b = call.b;
  const NodeView& node = call.node;
  Value x = widened(call.realInput());
  const int64_t length = node.integer("fft_length"), stride = node.integer("sequence_stride");
  if (length < 2 || stride < 1) malformed("its frames have {} samples, and are {} apart", length, stride);
  requireTableFits(static_cast<double>(length));
  const auto table = [&](const Tensor& tensor) { return b.cast(b.constant(tensor), x.dtype()); };
  Dims margins(x.rank(), 0);
  margins[x.axis(-1)] = length / 2;
  x = b.pad(x, margins, margins, PadMode::Reflect);
  const Value starts = b.iota(DType::Int64, (x.dim(-1) - length) / stride + 1) * static_cast<double>(stride);
  const Value frames = b.gather(x, b.unsqueeze(starts, {1}) + b.iota(DType::Int64, length), -1);
  const int64_t bins = length / 2 + 1;
  const Value spectrum =
      b.narrow(fourierTransform(frames * table(frameWindow(call, length)), -1, false), -1, 0, bins);
  Value y = b.matMul(b.binary(BinaryKind::Pow, magnitude(spectrum), node.number("mag_exp")),
                     table(melFilters(call, bins)));
  const double least = node.number("min_power"),
               reference = std::max(std::abs(node.number("ref_power")), least);
  const double range = node.number("top_db");
  if (node.flag("power_to_db")) {
    y = b.unary(UnaryKind::Log, b.clamp(y, least, INFINITY)) * (10 / std::numbers::ln10) -
        10 * std::log10(reference);
    y = b.binary(BinaryKind::Max, y, b.reduceAll(ReduceKind::Max, y) - range);
  }
  return b.cast(b.moveAxis(y, -1, -2), call.computeType());
}

// From `part`, which gives "real" or "imag" as [signals, frames, bins].
Value spectrumIn(Builder& b, const std::string& mode, const std::function<Value(const std::string&)>& part) {
  if (mode == "real" || mode == "imag") return part(mode);
  const Value real = part("real"), imaginary = part("imag");
  if (mode == "angle") return b.binary(BinaryKind::Atan2, imaginary, real);
  if (mode == "stft") return b.concat({real, imaginary}, -1);
  const Value power = real * real + imaginary * imaginary;
  if (mode == "psd") return power + b.pad(b.slice(power, 2, {1, -1}), {0, 0, 1}, {0, 0, 1});
  const Value size = b.unary(UnaryKind::Sqrt, b.clamp(power, kerasEpsilon, INFINITY));
  if (mode != "log" && mode != "magnitude") unsupported("the mode {} is not implemented", inQuotes(mode));
  return mode == "log" ? b.unary(UnaryKind::Log, size) : size;
}

// The window and the scaling are in its kernels.
Value stftSpectrogram(const LayerCall& call) {
  Builder& b = call.b;
  call.node.ignore({"frame_length", "fft_length", "window", "periodic", "scaling"});
  const bool channelsLast = call.channelOrder() == ChannelOrder::Last;
  const Value x = channelsLast ? b.transpose(call.input(), {0, 2, 1}) : call.input();
  const WindowSpec window{
      .strides = {call.node.integer("frame_step")},
      .padding = call.node.text("padding") == "same" ? Padding::SameUpper : Padding::Explicit};
  const Value signals = b.reshape(x, {x.dim(0) * x.dim(1), x.dim(2), 1});
  Value y = spectrumIn(b, call.node.text("mode"), [&](const std::string& part) {
    return b.conv(signals, call.weight(part + "_kernel"), window);
  });
  y = b.reshape(y, {x.dim(0), x.dim(1), y.dim(1), y.dim(2)});
  if (call.node.flag("expand_dims")) return channelsLast ? toChannelsLast(y) : y;
  y = b.reshape(b.moveAxis(y, 1, 2), {y.dim(0), y.dim(2), y.dim(1) * y.dim(3)});
  return fromChannelsLast(y, call.channelOrder());
}

}  // namespace

void addAudioRules(RuleTable& rules) {
  rules.add("MelSpectrogram", onCall(melSpectrogram));
  rules.add("STFTSpectrogram", onCall(stftSpectrogram));
}

}  // namespace opscope::keras
