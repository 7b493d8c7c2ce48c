#pragma once

#include <cmath>
#include <cstdint>

namespace opscope {

// Equal parts of a finite range; the last includes its end.
class Bins {
 public:
  Bins(double lowest, double highest, int count)
      : lowest_(lowest),
        highest_(highest),
        count_(count),
        shrink_(std::isfinite(highest - lowest) ? 1 : 0.5) {
    const double width = highest > lowest ? highest * shrink_ - lowest * shrink_ : 1;
    stretch_ = width < 1e-290 ? 0x1p200 : 1;
    // Rounded up, so that a value on an edge falls in the bin that starts there.
    density_ = std::nextafter(count / (width * stretch_), INFINITY);
  }

  constexpr int count() const { return count_; }

  // count() for a value that belongs in no bin. It is constexpr so that GPU kernels can call it too.
  constexpr int32_t indexOf(double x) const {
    const double parts = count_;
    const double position = (x * shrink_ - lowest_ * shrink_) * stretch_ * density_;
    const double inside = position < parts - 1 ? position : parts - 1;
    const double notBelow = x >= lowest_ ? inside : parts;
    return static_cast<int32_t>(x <= highest_ ? notBelow : parts);
  }

 private:
  double lowest_;
  double highest_;
  int count_;
  double shrink_;  // Halves keep the width of the widest range finite.
  double stretch_;
  double density_;
};

}  // namespace opscope
