#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/walk.h"

// The chains that networks are full of: the usual arithmetic on float32, float16 and bfloat16. Each step
// changes an accumulator of 16 values in registers, so a thread's work to decode the step is shared by all of
// them.
namespace opscope::cuda {

struct FloatStep {
  // Those up to Max have an operand.
  enum class Op : uint8_t {
    Take,
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    None,
    Neg,
    Abs,
    Relu,
    Sqrt,
    Rsqrt,
    Reciprocal,
    Exp,
    Sigmoid,
    Tanh,
    Erf
  };
  enum class From : uint8_t { Accumulator, Slot, Scalar, Dense, Rows, RowScalars };
  static constexpr uint8_t noSlot = 0xff;

  Op op;
  From from;
  bool isReversed;  // The operand stands on the left.
  DType operandType;
  DType roundsTo = DType::Float32;
  uint8_t keptIn = noSlot;
  uint8_t place;  // The operand's slot, or its first axis.
  uint8_t rank;
  const void* data;
};

struct RunFloatChain {
  static constexpr int width = 4;  // Neighbouring elements, which move together.
  static constexpr int groups = 4;
  static constexpr int slotBytes = groups * threadsPerBlock * packBytes;
  static constexpr int mostSlots = mostSharedBytes / slotBytes;
  static constexpr size_t mostSteps = 80;
  static constexpr size_t mostReadAxes = 80;

  using Group = Pack<float>;
  using Values = std::array<Group, groups>;
  using Places = std::array<int64_t, groups>;
  struct alignas(8) Halves {
    uint32_t pairs[2];
  };

  std::array<FloatStep, mostSteps> steps;
  std::array<WalkAxis, mostReadAxes> axes;
  int length;
  int slots;
  int64_t groupCount;
  void* result;
  DType resultType;

  Grid grid() const { return {partsOf(groupCount, int64_t{groups} * threadsPerBlock), slots * slotBytes}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    block.phase([&](int thread) {
      const int64_t first = block.index * groups * threadsPerBlock + thread;
      if (first >= groupCount) return;
      // Groups past the end repeat the thread's first.
      Places places;
      forEachGroup([&](int g) {
        const int64_t place = first + int64_t{g} * threadsPerBlock;
        places[g] = place < groupCount ? place : first;
      });
      Group* kept = static_cast<Group*>(block.sharedMemory) + thread;
      Values values{};
      for (int i = 0; i < length; ++i) {
        const FloatStep& step = steps[i];
        step.op <= FloatStep::Op::Max ? combine(step, values, operandOf(step, values, places, kept))
                                      : transform(step.op, values);
        if (step.roundsTo == DType::Float16) map(values, [](float x) { return decodeHalf(encodeHalf(x)); });
        if (step.roundsTo == DType::BFloat16)
          map(values, [](float x) { return math::fromBits<float>(encodeBFloat(x) << 16); });
        if (step.keptIn != FloatStep::noSlot)
          forEachGroup([&](int g) { kept[(step.keptIn * groups + g) * threadsPerBlock] = values[g]; });
      }
      store(values, places);
    });
  }

  template <class Work>
  OPSCOPE_DEVICE static void forEachGroup(const Work& work) {
    OPSCOPE_UNROLL
    for (int g = 0; g < groups; ++g) work(g);
  }

  template <class Function>
  OPSCOPE_DEVICE static void map(Values& values, const Values& other, const Function& function) {
    OPSCOPE_UNROLL
    for (int i = 0; i < groups * width; ++i) {
      float& value = values[i / width].lanes[i % width];
      value = function(value, other[i / width].lanes[i % width]);
    }
  }

  template <class Function>
  OPSCOPE_DEVICE static void map(Values& values, const Function& function) {
    map(values, values, [&](float x, float) { return function(x); });
  }

  OPSCOPE_DEVICE static Group repeated(const FloatStep& step, int64_t offset) {
    const float value = step.operandType == DType::Float32 ? loadAt<float>(step.data, offset)
                        : step.operandType == DType::Float16
                            ? decodeHalf(loadAt<uint16_t>(step.data, offset))
                            : math::fromBits<float>(uint32_t{loadAt<uint16_t>(step.data, offset)} << 16);
    return {{value, value, value, value}};
  }

  template <class Decode>
  OPSCOPE_DEVICE static void loadHalves(Values& values, const void* data, const Places& places,
                                        const Decode& decoded) {
    forEachGroup([&](int g) {
      const auto [pairs] = loadAt<Halves>(data, places[g]);
      values[g] = {{decoded(pairs[0] & 0xffffU), decoded(pairs[0] >> 16), decoded(pairs[1] & 0xffffU),
                    decoded(pairs[1] >> 16)}};
    });
  }

  OPSCOPE_DEVICE Values operandOf(const FloatStep& step, const Values& accumulator, Places places,
                                  const Group* kept) const {
    using From = FloatStep::From;
    Values values;
    if (step.from == From::Scalar) {
      const Group all = repeated(step, 0);
      return {all, all, all, all};
    }
    if (step.from == From::Accumulator) return accumulator;
    if (step.from == From::Slot) {
      forEachGroup([&](int g) { values[g] = kept[(step.place * groups + g) * threadsPerBlock]; });
      return values;
    }
    if (step.from != From::Dense)
      forEachGroup([&](int g) { places[g] = offsetAlong(&axes[step.place], step.rank, places[g]); });
    if (step.from == From::RowScalars) {
      forEachGroup([&](int g) { values[g] = repeated(step, places[g]); });
    } else if (step.operandType == DType::Float32) {
      forEachGroup([&](int g) { values[g] = loadAt<Group>(step.data, places[g]); });
    } else if (step.operandType == DType::Float16) {
      loadHalves(values, step.data, places, [](uint32_t code) { return decodeHalf(code); });
    } else {
      loadHalves(values, step.data, places, [](uint32_t code) { return math::fromBits<float>(code << 16); });
    }
    return values;
  }

  OPSCOPE_DEVICE static void combine(const FloatStep& step, Values& values, Values other) {
    using Op = FloatStep::Op;
    if (step.op == Op::Take) return map(values, other, [](float, float y) { return y; });
    if (step.op == Op::Add) return map(values, other, [](float x, float y) { return x + y; });
    if (step.op == Op::Mul) return map(values, other, [](float x, float y) { return x * y; });
    if (step.isReversed) {
      const Values right = values;
      values = other;
      other = right;
    }
    if (step.op == Op::Sub) return map(values, other, [](float x, float y) { return x - y; });
    if (step.op == Op::Div) return map(values, other, [](float x, float y) { return x / y; });
    if (step.op == Op::Min) return map(values, other, [](float x, float y) { return math::minimum(x, y); });
    map(values, other, [](float x, float y) { return math::maximum(x, y); });
  }

  // The GPU's own exp, tanh and erf take a third of the instructions of those that the CPU vectorises.
  OPSCOPE_DEVICE static void transform(FloatStep::Op op, Values& values) {
    using Op = FloatStep::Op;
    switch (op) {
      case Op::Neg: return map(values, [](float x) { return -x; });
      case Op::Abs: return map(values, [](float x) { return std::fabs(x); });
      case Op::Relu: return map(values, [](float x) { return math::unary(UnaryKind::Relu, x); });
      case Op::Sqrt: return map(values, [](float x) { return std::sqrt(x); });
      case Op::Rsqrt: return map(values, [](float x) { return 1 / std::sqrt(x); });
      case Op::Reciprocal: return map(values, [](float x) { return 1 / x; });
      case Op::Exp: return map(values, [](float x) { return std::exp(x); });
      case Op::Tanh: return map(values, [](float x) { return std::tanh(x); });
      case Op::Erf: return map(values, [](float x) { return std::erf(x); });
      case Op::Sigmoid:
        return map(values, [](float x) {
          const float small = std::exp(-std::fabs(x));
          return (x < 0 ? small : 1) / (1 + small);
        });
      default: return;
    }
  }

  // A repeated group stores the same values again.
  OPSCOPE_DEVICE void store(const Values& values, const Places& places) const {
    const auto storeHalves = [&](const auto& encoded) {
      forEachGroup([&](int g) {
        const float* x = values[g].lanes;
        storeAt(result, places[g],
                Halves{{encoded(x[0]) | encoded(x[1]) << 16, encoded(x[2]) | encoded(x[3]) << 16}});
      });
    };
    if (resultType == DType::Float16) return storeHalves([](float x) { return encodeHalf(x); });
    if (resultType == DType::BFloat16) return storeHalves([](float x) { return encodeBFloat(x); });
    forEachGroup([&](int g) { storeAt(result, places[g], values[g]); });
  }
};

}  // namespace opscope::cuda
