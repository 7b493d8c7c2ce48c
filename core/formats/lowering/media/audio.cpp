#include "formats/lowering/media/audio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace opscope {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double mel(double frequency) { return 1127 * std::log1p(frequency / 700); }

// [bins, filters]: triangles that are evenly spaced in mel. The lowest bin is never used.
Tensor melFilters(int64_t bins, double sampleRate, const MfccOptions& options) {
  const double binWidth = sampleRate / 2 / static_cast<double>(bins - 1);
  const double lastBin = std::floor(options.highestFrequency / binWidth);
  if (bins < 2 || !(sampleRate > 0) || !(options.lowestFrequency >= 0) ||
      !(options.lowestFrequency < options.highestFrequency) || lastBin >= static_cast<double>(bins)) {
    malformed("{} bins at {} Hz do not cover {} to {} Hz", bins, sampleRate, options.lowestFrequency,
              options.highestFrequency);
  }
  const double start = mel(options.lowestFrequency);
  const double spacing =
      (mel(options.highestFrequency) - start) / static_cast<double>(options.filterCount + 1);
  Tensor filters = Tensor::zeros(DType::Float64, {bins, options.filterCount});
  for (auto bin = static_cast<int64_t>(options.lowestFrequency / binWidth + 1.5);
       bin <= static_cast<int64_t>(lastBin); ++bin) {
    const double place = (mel(static_cast<double>(bin) * binWidth) - start) / spacing - 1;
    for (int64_t filter = 0; filter < options.filterCount; ++filter) {
      filters.mutableValues<double>()[bin * options.filterCount + filter] =
          std::max(1 - std::abs(place - static_cast<double>(filter)), 0.0);
    }
  }
  return filters;
}

// [filters, coefficients]: the discrete cosine transform of type II.
Value cosineBasis(Builder& b, const MfccOptions& options) {
  const auto filters = static_cast<double>(options.filterCount);
  const Value centres = b.unsqueeze(b.iota(DType::Float64, options.filterCount), {1}) + 0.5;
  const Value angles =
      centres * b.iota(DType::Float64, options.coefficientCount) * (std::numbers::pi / filters);
  return b.unary(UnaryKind::Cos, angles) * std::sqrt(2 / filters);
}

int64_t littleEndian(std::string_view bytes, size_t offset, size_t size) {
  if (offset + size > bytes.size()) malformed("the WAV file is cut short");
  int64_t value = 0;
  for (size_t i = size; i > 0; --i) value = value << 8 | static_cast<uint8_t>(bytes[offset + i - 1]);
  return value;
}

std::string_view wavChunk(std::string_view file, std::string_view name) {
  constexpr size_t headerSize = 8;
  for (size_t offset = 12; offset + headerSize <= file.size();) {
    const auto size = static_cast<size_t>(littleEndian(file, offset + 4, 4));
    if (size > file.size() - offset - headerSize) malformed("the WAV file is cut short");
    if (file.substr(offset, 4) == name) return file.substr(offset + headerSize, size);
    offset += headerSize + size + size % 2;
  }
  malformed("the WAV file has no '{}' chunk", name);
}

}  // namespace

Value audioSpectrogram(Value audio, int64_t windowSize, int64_t stride, bool squared) {
  Builder& b = audio.builder();
  if (audio.rank() != 2)
    malformed("the audio has shape {}, not [samples, channels]", toString(audio.shape()));
  if (windowSize < 2 || windowSize > std::numeric_limits<int32_t>::max() || stride < 1) {
    malformed("a window of {} with a stride of {} is not valid", windowSize, stride);
  }
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(windowSize)));
  Dim frames = (audio.dim(0) - windowSize) / stride + 1;
  if (frames.isInteger()) frames = std::max<int64_t>(frames.value(), 0);

  const Value places =
      b.unsqueeze(b.iota(DType::Int64, frames), {1}) * b.fromDim(stride) + b.iota(DType::Int64, windowSize);
  const Value angles =
      b.iota(DType::Float64, windowSize) * (2 * std::numbers::pi / static_cast<double>(windowSize));
  const Value windowed = b.gather(b.transpose(b.cast(audio, DType::Float64), {1, 0}), places, 1) *
                         (0.5 - b.unary(UnaryKind::Cos, angles) * 0.5);
  const Value pairs = b.pad(b.unsqueeze(windowed, {3}), {0, 0, 0, 0}, {0, 0, length - windowSize, 1});
  const Value spectrum = b.narrow(b.fft(pairs, false), 2, 0, length / 2 + 1);
  const Value power = b.reduce(ReduceKind::Sum, spectrum * spectrum, {3}, false);
  return b.cast(squared ? power : b.unary(UnaryKind::Sqrt, power), DType::Float32);
}

Value mfcc(Value spectrogram, Value sampleRate, const MfccOptions& options) {
  constexpr double leastEnergy = 1e-12;
  Builder& b = spectrogram.builder();
  if (spectrogram.rank() != 3)
    malformed("the spectrogram has shape {}, but must have rank 3", toString(spectrogram.shape()));
  if (options.coefficientCount < 1 || options.coefficientCount > options.filterCount) {
    malformed("{} filters cannot give {} coefficients", options.filterCount, options.coefficientCount);
  }
  if (options.filterCount > INT32_MAX)
    malformed("{} filters are more than the op can have", options.filterCount);
  if (!b.running())
    return b.unknown(
        {DType::Float32, Dims{spectrogram.dim(0), spectrogram.dim(1), options.coefficientCount}});
  const Value filters = b.constant(melFilters(spectrogram.dim(2).value(), b.number(sampleRate), options));
  const Value energies = b.matMul(b.unary(UnaryKind::Sqrt, b.cast(spectrogram, DType::Float64)), filters);
  const Value logarithms = b.unary(UnaryKind::Log, b.clamp(energies, leastEnergy, infinity));
  return b.cast(b.matMul(logarithms, cosineBasis(b, options)), DType::Float32);
}

Recording decodeWav(std::string_view file) {
  if (!file.starts_with("RIFF") || file.size() < 12 || file.substr(8, 4) != "WAVE")
    malformed("the input is not a WAV file");
  const std::string_view format = wavChunk(file, "fmt ");
  const int64_t channels = littleEndian(format, 2, 2);
  if (littleEndian(format, 0, 2) != 1 || littleEndian(format, 14, 2) != 16 || channels == 0) {
    unsupported("only WAV files of 16-bit PCM are supported");
  }
  const std::string_view data = wavChunk(file, "data");
  Tensor samples =
      Tensor::uninitialized(DType::Float32, {static_cast<int64_t>(data.size()) / 2 / channels, channels});
  size_t offset = 0;
  for (float& sample : samples.mutableValues<float>()) {
    sample = static_cast<float>(static_cast<int16_t>(littleEndian(data, offset, 2))) / 32768;
    offset += 2;
  }
  return {samples, littleEndian(format, 4, 4)};
}

}  // namespace opscope
