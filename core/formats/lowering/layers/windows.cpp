#include "formats/lowering/layers/windows.h"

#include <algorithm>

namespace opscope {

Dim windowOverhang(const WindowSpec& window, size_t axis, Dim taps, Dim positions, Dim size) {
  const int64_t dilation = window.dilations.empty() ? 1 : window.dilations[axis];
  return (positions - 1) * window.strides[axis] + (taps - 1) * dilation + 1 - size;
}

void sharePadding(WindowSpec& window, size_t axis, int64_t total, Padding kind) {
  window.before.resize(window.strides.size());
  window.after.resize(window.strides.size());
  window.before[axis] = kind == Padding::SameUpper ? total / 2 : total - total / 2;
  window.after[axis] = total - window.before[axis];
}

void padSameOver(WindowSpec& window, const Dims& taps, const Dims& sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim total = windowOverhang(window, i, taps[i], ceilDiv(sizes[i], window.strides[i]), sizes[i]);
    sharePadding(window, i, std::max<int64_t>(total.value(), 0));
  }
  window.padding = Padding::Explicit;
}

}  // namespace opscope
