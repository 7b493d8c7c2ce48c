#pragma once

#include "engine/cuda/kernels/block.h"
#include "engine/math/totals.h"

// Most GPUs take 32 to 64 times as long for a double as for a float, so a thread adds floats as floats.
namespace opscope::cuda {

// With what each addition rounds off (Knuth's two-sum), it is about as exact as a sum of doubles.
template <class T>
struct Compensated {
  T sum = 0;
  T lost = 0;

  OPSCOPE_DEVICE void add(T term) {
    const T next = sum + term, taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }

  OPSCOPE_DEVICE double total() const { return static_cast<double>(sum) + lost; }
};

// `terms(add, Number{})` calls add with each term, worked out in that type. Floats come again as doubles only
// where their sum is not finite, or is below `tiny`, so that terms may have vanished.
template <class T, class Terms>
OPSCOPE_DEVICE math::Total<T> totalOf(const Terms& terms, float tiny = 0) {
  using Total = math::Total<T>;
  if constexpr (std::is_same_v<T, float>) {
    Compensated<float> floats;
    terms([&](float term) { floats.add(term); }, float{});
    const float size = std::fabs(floats.sum + floats.lost);
    if (size < INFINITY && size >= tiny) return floats.total();
  }
  Total total = 0;
  terms([&](Total term) { total = math::binary(BinaryKind::Add, total, term); }, Total{});
  return total;
}

}  // namespace opscope::cuda
