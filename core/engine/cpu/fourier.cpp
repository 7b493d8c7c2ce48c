#include <bit>
#include <complex>
#include <numbers>

#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

// The forward transform of one length: radix 2, with Bluestein's convolution for other lengths.
class Transform {
 public:
  explicit Transform(size_t length)
      : length_(length), padded_(std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1)) {
    for (size_t i = 0; i < padded_ / 2; ++i) roots_.push_back(turn(i, padded_));
    if (padded_ == length_) return;
    filter_.resize(padded_);
    // i * i is kept modulo 2 * length, where the angle is still exact.
    for (size_t i = 0, square = 0; i < length_; square = (square + 2 * i++ + 1) % (2 * length_)) {
      chirp_.push_back(turn(square, 2 * length_));
      filter_[i] = filter_[(padded_ - i) % padded_] = std::conj(chirp_[i]);
    }
    radix2(filter_);
  }

  void apply(Signal& signal) const {
    if (padded_ == length_) return radix2(signal);
    for (size_t i = 0; i < length_; ++i) signal[i] *= chirp_[i];
    signal.resize(padded_);
    radix2(signal);
    for (size_t i = 0; i < padded_; ++i) signal[i] = std::conj(signal[i] * filter_[i]);
    radix2(signal);
    signal.resize(length_);
    for (size_t i = 0; i < length_; ++i)
      signal[i] = std::conj(signal[i]) * chirp_[i] / static_cast<double>(padded_);
  }

 private:
  static Complex turn(size_t numerator, size_t denominator) {
    return std::polar(
        1.0, -2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
  }

  void radix2(Signal& signal) const {
    for (size_t i = 1, reversed = 0; i < padded_; ++i) {
      size_t bit = padded_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(signal[i], signal[reversed]);
    }
    for (size_t half = 1; half < padded_; half *= 2) {
      const size_t step = padded_ / (2 * half);
      for (size_t start = 0; start < padded_; start += 2 * half) {
        for (size_t i = 0; i < half; ++i) {
          const Complex turned = signal[start + half + i] * roots_[i * step];
          signal[start + half + i] = signal[start + i] - turned;
          signal[start + i] += turned;
        }
      }
    }
  }

  size_t length_;
  size_t padded_;
  Signal roots_;
  Signal chirp_;
  Signal filter_;
};

}  // namespace

void runWide(const prim::Fft& fft, Operands operands, Tensor& result) {
  const AxisSplit split(result.shape(), result.rank() - 2);
  const Transform transform(split.length);
  // The inverse is the forward transform between two conjugations.
  const double sign = fft.inverse ? -1 : 1, divisor = fft.inverse ? static_cast<double>(split.length) : 1;
  withFloatType(result.dtype(), [&]<class T>(T) {
    parallelFor(split.outer, split.length * 64, [&](int64_t begin, int64_t end) {
      Signal signal(split.length);
      const T* in = elements<T>(operands[0]) + begin * split.length * 2;
      T* out = mutableElements<T>(result) + begin * split.length * 2;
      for (int64_t line = begin; line < end; ++line) {
        for (Complex& value : signal) {
          value = {in[0], sign * in[1]};
          in += 2;
        }
        transform.apply(signal);
        for (const Complex& value : signal) {
          *out++ = static_cast<T>(value.real() / divisor);
          *out++ = static_cast<T>(sign * value.imag() / divisor);
        }
      }
    });
  });
}

}  // namespace opscope::cpu
