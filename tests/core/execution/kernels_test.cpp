#include <gmock/gmock.h>

#include <algorithm>
#include <numbers>

#include "tensor/statistics.h"
#include "workbench.h"

namespace opscope::test {
namespace {

using enum DType;
using testing::ElementsAre;
using Numbers = std::vector<double>;
constexpr double inf = INFINITY;
constexpr double nan = NAN;

testing::AssertionResult holdsValues(const Tensor& actual, const Numbers& expected) {
  return isClose(actual, Tensor::fromDoubles(actual.dtype(), actual.shape(), expected));
}

TEST(Elementwise, FloatFunctionsMatchTheCLibraryOverTheWholeRange) {
  using enum UnaryKind;
  const std::vector<std::pair<UnaryKind, double (*)(double)>> rows{
      {Exp, std::exp},
      {Log, std::log},
      {Tanh, std::tanh},
      {Erf, std::erf},
      {Sqrt, std::sqrt},
      {Floor, std::floor},
      {Ceil, std::ceil},
      {RoundEven, std::nearbyint},
      {RoundAway, std::round},
      {Abs, std::fabs},
      {Sin, std::sin},
      {Log1p, std::log1p},
      {Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {Softplus, [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); }},
      {Rsqrt, [](double x) { return 1 / std::sqrt(x); }},
      {Relu, [](double x) { return x < 0 ? 0 : x; }}};
  std::vector<float> values{NAN,  INFINITY,    -INFINITY, 0,      0.5,    2.5,
                            -1.5, 0.49999997F, 88.72F,    88.73F, -103.9F};
  for (int i = -4800; i < 4096; ++i)
    values.push_back(std::exp2(static_cast<float>(i) / 32) * (i % 3 == 0 ? -1 : 1));
  for (int i = -5000; i < 5000; ++i) values.push_back(static_cast<float>(i) * 0.0013F);
  Workbench w;
  const Value x = w.input(Tensor::of({std::ssize(values)}, values));
  for (const auto& [kind, reference] : rows) {
    Numbers expected(values.size());
    std::transform(values.begin(), values.end(), expected.begin(), reference);
    EXPECT_TRUE(isClose(w.run(w.b.unary(kind, x)), floats({std::ssize(values)}, expected), 3.6e-7, 3e-45))
        << static_cast<int>(kind);
  }
}

TEST(Elementwise, BinaryEdgeCases) {
  using enum BinaryKind;
  struct Row {
    BinaryKind kind;
    DType dtype;
    Numbers a, b, expected;
  };
  const std::vector<Row> rows{{Max, Float32, {nan, 1, 3}, {2, nan, -inf}, {nan, nan, 3}},
                              {Min, Float64, {nan, 1, 3}, {2, nan, -inf}, {nan, nan, -inf}},
                              {Add, Float16, {2048, 65504}, {1, 32}, {2048, inf}},
                              {Pow, Float32, {-2, -2, -2, 4}, {2, 3, 0.5, -0.5}, {4, -8, nan, 0.5}},
                              {FloorMod, Float32, {5.5, -5.5, 5.5}, {2, 2, -2}, {1.5, 0.5, -0.5}},
                              {Add, Int8, {127, -128}, {1, -1}, {-128, 127}},
                              {Mul, UInt16, {65535}, {65535}, {1}},
                              {Sub, UInt32, {0}, {1}, {4294967295}},
                              {Div, Int32, {7, -7, INT32_MIN}, {-2, 2, -1}, {-3, -3, INT32_MIN}},
                              {FloorDiv, Int64, {7, -7, -8}, {-2, 2, 2}, {-4, -4, -4}},
                              {Mod, Int32, {7, -7}, {-2, 2}, {1, -1}},
                              {FloorMod, Int32, {7, -7}, {-2, 2}, {-1, 1}},
                              {Pow, Int32, {3, 2, -1, 0}, {4, -1, -3, 0}, {81, 0, -1, 1}},
                              {ShiftLeft, UInt8, {3, 3, 3}, {7, 8, 200}, {128, 0, 0}},
                              {ShiftRight, Int32, {-8, -8, 8}, {1, 40, 32}, {-4, -1, 0}},
                              {Xor, Bool, {0, 1, 1}, {1, 1, 0}, {1, 0, 1}}};
  for (const Row& row : rows) {
    Workbench w;
    const Ints shape{std::ssize(row.a)};
    const Value y = w.b.binary(row.kind, w.input(row.dtype, shape, row.a), w.input(row.dtype, shape, row.b));
    EXPECT_TRUE(holdsValues(w.run(y), row.expected)) << "row " << &row - rows.data();
  }
}

TEST(Elementwise, CastsClampAndRequantizeRounds) {
  Workbench w;
  const Value x = w.input(Float32, {5}, {nan, inf, -3e9, -2.9, 300.5});
  EXPECT_THAT(w.run(w.b.cast(x, Int32)).toInts(), ElementsAre(0, INT32_MAX, INT32_MIN, -2, 300));
  EXPECT_THAT(w.run(w.b.cast(x, UInt8)).toInts(), ElementsAre(0, 255, 0, 254, 44));
  const auto quartered = [&](Rounding rounding) {
    const Value sums = w.input(Int32, {5}, {5, 6, -6, -5, 1});
    return w.run(w.b.requantize(sums, w.b.scalar(Int32, 1 << 30), w.b.scalar(Int32, -1), rounding)).toInts();
  };
  EXPECT_THAT(quartered(Rounding::Single), ElementsAre(1, 2, -1, -1, 0));
  EXPECT_THAT(quartered(Rounding::Double), ElementsAre(2, 2, -2, -1, 1));
}

TEST(Elementwise, BroadcastsAcrossBlocksAndThreads) {
  Dice dice(1);
  for (int round = 0; round < 40; ++round) {
    Ints first{dice.between(1, 5), dice.between(1, 9), dice.among<int64_t>({1, 3, 70, 513, 1100})},
        second = first;
    for (size_t axis = 0; axis < 3; ++axis) {
      if (dice.oneIn(2)) (dice.oneIn(3) ? first : second)[axis] = 1;
    }
    const DType dtype = dice.among<DType>({Float32, Int8, Int64});
    const Tensor a = dice.tensor(dtype, first), b = dice.tensor(dtype, second);
    Workbench w({.threads = 2});
    ASSERT_TRUE(follows(w.run(w.input(a) - w.input(b)),
                        [&](const Ints& at) { return elementAt(a, at) - elementAt(b, at); }));
  }
}

TEST(Movement, TransposesAndSlices) {
  Dice dice(2);
  for (const DType dtype : {UInt8, Float16, Float32, Int64}) {
    const Tensor x = dice.tensor(dtype, {3, 70, 2, 21});
    Workbench w;
    for (const Ints& order : {Ints{0, 3, 1, 2}, {3, 2, 1, 0}, {1, 0, 2, 3}, {0, 1, 3, 2}}) {
      EXPECT_TRUE(follows(w.run(w.b.transpose(w.input(x), order)),
                          [&](const Ints& at) { return elementAt(x, permuted(at, inverseOrder(order))); }));
    }
    EXPECT_TRUE(follows(w.run(w.b.slice(w.input(x), {{.start = 1}, {.step = -3}, {}, {.step = 2}})),
                        [&](const Ints& at) {
                          return elementAt(x, {at[0] + 1, 69 - 3 * at[1], at[2], 2 * at[3]});
                        }));
  }
}

TEST(Movement, PadsAsNumpyDoes) {
  Workbench w;
  const Value x = w.input(Int32, {3}, {1, 2, 3});
  const auto padded = [&](PadMode mode) {
    return w.run(w.b.pad(x, {4}, {2}, mode, w.b.scalar(Int32, 9))).toInts();
  };
  EXPECT_THAT(padded(PadMode::Constant), ElementsAre(9, 9, 9, 9, 1, 2, 3, 9, 9));
  EXPECT_THAT(padded(PadMode::Edge), ElementsAre(1, 1, 1, 1, 1, 2, 3, 3, 3));
  EXPECT_THAT(padded(PadMode::Reflect), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2, 1));
  EXPECT_THAT(padded(PadMode::Symmetric), ElementsAre(3, 3, 2, 1, 1, 2, 3, 3, 2));
  EXPECT_THAT(padded(PadMode::Wrap), ElementsAre(3, 1, 2, 3, 1, 2, 3, 1, 2));
  EXPECT_THAT(w.run(w.b.pad(w.input(Int32, {2, 2}, {1, 2, 3, 4}), {1, 0}, {0, 1}, PadMode::Wrap)).toInts(),
              ElementsAre(3, 4, 3, 1, 2, 1, 3, 4, 3));
}

TEST(Indexing, GathersAndScatters) {
  Workbench w;
  const Value x = w.input(Float32, {2, 3}, {1, 2, 3, 4, 5, 6});
  const Value pairs = w.input(Int64, {2, 2}, {1, -1, 0, 1}),
              updates = w.input(Float32, {2, 2}, {10, 20, 30, 40});
  EXPECT_TRUE(holdsValues(w.run(w.b.gather(x, pairs, 1)), {2, 3, 1, 2, 5, 6, 4, 5}));
  EXPECT_TRUE(holdsValues(w.run(w.b.gather(x, pairs, 1, 1)), {2, 3, 4, 5}));
  EXPECT_TRUE(holdsValues(w.run(w.b.gatherElements(x, pairs, 0)), {4, 5, 1, 5}));
  EXPECT_TRUE(holdsValues(w.run(w.b.gatherND(x, pairs)), {6, 2}));
  EXPECT_TRUE(holdsValues(w.run(w.b.gatherND(x, w.input(Int64, {2, 1}, {2, 0}), 1)), {3, 4}));
  EXPECT_TRUE(
      holdsValues(w.run(w.b.scatterElements(x, pairs, updates, 0, ScatterKind::Add)), {31, 2, 3, 14, 65, 6}));
  EXPECT_TRUE(holdsValues(w.run(w.b.scatterElements(x, pairs, updates, 0, ScatterKind::Replace)),
                          {30, 2, 3, 10, 40, 6}));
  EXPECT_TRUE(holdsValues(w.run(w.b.scatterND(x, pairs, w.input(Float32, {2}, {nan, 7}), ScatterKind::Max)),
                          {1, 7, 3, 4, 5, nan}));
  EXPECT_TRUE(failsWith("index -1 is out of range", [&] { w.run(w.b.gather(x, pairs, 1, 0, false)); }));
}

TEST(Selection, SortsAndFindsDistinctRows) {
  Workbench w;
  const Value x = w.input(Float32, {6}, {2, nan, -0.0, 2, 0, -inf});
  EXPECT_THAT(w.run(w.b.argSort(x, 0, false, 6)).toInts(), ElementsAre(5, 2, 4, 0, 3, 1));
  EXPECT_THAT(w.run(w.b.argSort(x, 0, true, 3)).toInts(), ElementsAre(1, 0, 3));
  EXPECT_THAT(w.run(w.b.nonZero(w.input(Bool, {2, 2}, {0, 1, 1, 0}))).toInts(), ElementsAre(0, 1, 1, 0));
  const Value rows = w.input(Int32, {5, 1}, {7, -1, 7, 3, -1});
  const Values inOrder = w.b.unique(rows, false), sorted = w.b.unique(rows, true);
  EXPECT_THAT(w.run(inOrder[0]).toInts(), ElementsAre(0, 1, 3));
  EXPECT_THAT(w.run(inOrder[1]).toInts(), ElementsAre(0, 1, 0, 2, 1));
  EXPECT_THAT(w.run(sorted[1]).toInts(), ElementsAre(2, 0, 2, 1, 0));
  EXPECT_THAT(w.run(sorted[2]).toInts(), ElementsAre(2, 1, 2));
}

// The soft scores are TensorFlow 2.22's.
TEST(Selection, SuppressesOverlappingBoxes) {
  Workbench w;
  const Value boxes = w.input(Float32, {6, 4}, {1, 1,  0, 0,  0, .1,   1, 1.1,  0, -.1, 1, .9,
                                                0, 10, 1, 11, 0, 10.1, 1, 11.1, 0, 100, 1, 101});
  const Value scores = w.input(Float32, {6}, {.9, .75, .6, .95, .5, .3});
  EXPECT_THAT(w.run(w.b.nonMaxSuppression(boxes, scores, 6, 0.5, 0)[0]).toInts(), ElementsAre(3, 0, 5));
  EXPECT_TRUE(holdsValues(w.run(w.b.nonMaxSuppression(boxes, scores, 6, 0.5, 0, 0.5)[1]),
                          {.95, .9, .38400355, .3, .2560026, .19697244}));
}

TEST(Reduction, AnySetOfAxes) {
  Dice dice(3);
  const Tensor x = dice.tensor(Float32, {3, 37, 2, 9});
  for (const Ints& axes : {Ints{0}, {3}, {1, 2}, {0, 2}, {1, 2, 3}}) {
    Workbench w;
    const auto over = [&](const Ints& at, double total,
                          const std::function<double(double, double)>& combine) {
      for (int64_t i = 0; i < product(permuted(x.shape(), axes)); ++i) {
        Ints place = at;
        const Ints reduced = coordinatesOf(i, permuted(x.shape(), axes));
        for (size_t k = 0; k < axes.size(); ++k) place[axes[k]] = reduced[k];
        total = combine(total, elementAt(x, place));
      }
      return total;
    };
    EXPECT_TRUE(follows(w.run(w.b.reduce(ReduceKind::Sum, w.input(x), axes, true)),
                        [&](const Ints& at) { return over(at, 0, std::plus()); }));
    EXPECT_TRUE(follows(w.run(w.b.reduce(ReduceKind::Min, w.input(x), axes, true)),
                        [&](const Ints& at) { return over(at, inf, fmin); }));
  }
}

TEST(Reduction, EdgeCases) {
  Workbench w;
  const auto reduced = [&](ReduceKind kind, DType dtype, const Numbers& values) {
    return w.run(w.b.reduceAll(kind, w.input(dtype, {std::ssize(values)}, values))).at(0);
  };
  Numbers withNan(100, 1);
  withNan[40] = nan;
  EXPECT_TRUE(std::isnan(reduced(ReduceKind::Max, Float32, withNan)));
  EXPECT_TRUE(std::isnan(reduced(ReduceKind::Mean, Float32, {})));
  EXPECT_EQ(reduced(ReduceKind::Min, Int8, {}), 127);
  EXPECT_EQ(reduced(ReduceKind::Mean, Int32, {INT32_MAX, INT32_MAX}), INT32_MAX);
  EXPECT_EQ(reduced(ReduceKind::Mean, Float32, Numbers(300000, 0.1F)), 0.1F);
  const Value x = w.input(Float32, {2, 3}, {3, 1, 3, 0, nan, 9});
  EXPECT_THAT(w.run(w.b.argReduce(true, x, 1, false)).toInts(), ElementsAre(0, 1));
  EXPECT_THAT(w.run(w.b.argReduce(true, x, 1, false, true)).toInts(), ElementsAre(2, 1));
  EXPECT_TRUE(holdsValues(w.run(w.b.cumulative(ReduceKind::Sum, x, 1, true, true)), {4, 3, 0, nan, 9, 0}));
  EXPECT_TRUE(
      holdsValues(w.run(w.b.cumulative(ReduceKind::Prod, x, 0, false, false)), {3, 1, 3, 0, nan, 27}));
}

TEST(Network, MatMul) {
  Dice dice(4);
  for (int round = 0; round < 60; ++round) {
    const auto size = [&] { return dice.among<int64_t>({1, 2, 7, 16, 45, 83}); };
    const int64_t rows = size(), depth = round == 0 ? 0 : size() % 50, columns = size();
    const bool flipA = dice.oneIn(3), flipB = dice.oneIn(3);
    const DType dtype = dice.among<DType>({Float32, Float32, Float32, Float64, Int8, Int64});
    const Tensor a = dice.tensor(dtype, {dice.between(1, 2), flipA ? depth : rows, flipA ? rows : depth});
    const Tensor b =
        dice.tensor(dtype, {dice.between(1, 2), flipB ? columns : depth, flipB ? depth : columns});
    Workbench w({.threads = 1 + round % 2});
    ASSERT_TRUE(follows(w.run(w.b.matMul(w.input(a), w.input(b), flipA, flipB)),
                        [&](const Ints& at) {
                          double sum = 0;
                          for (int64_t k = 0; k < depth; ++k) {
                            sum += a.at(at[0] % a.shape()[0] * rows * depth +
                                        (flipA ? k * rows + at[1] : at[1] * depth + k)) *
                                   b.at(at[0] % b.shape()[0] * columns * depth +
                                        (flipB ? at[2] * depth + k : k * columns + at[2]));
                          }
                          return sum;
                        }))
        << "round " << round;
  }
}

struct WindowCase {
  explicit WindowCase(Dice& dice) : image{dice.between(1, 2)} {
    const int64_t axes = dice.among<int64_t>({1, 2, 2, 2, 3});
    for (int64_t axis = 0; axis < axes; ++axis) {
      spec.size.push_back(dice.between(1, axes == 3 ? 2 : 3));
      spec.strides.push_back(dice.between(1, 2));
      spec.dilations.push_back(dice.oneIn(4) ? 2 : 1);
      spec.before.push_back(dice.between(0, spec.size.back() - 1));
      spec.after.push_back(dice.between(0, spec.size.back() - 1));
      image.push_back((spec.size.back() - 1) * spec.dilations.back() +
                      dice.between(1, axis == axes - 1 ? 14 : 3));
    }
  }

  // Calls visit(tap, pixel of the image) for each real element under the window at `at`.
  void forEachTap(const Ints& at, const std::function<void(int64_t, int64_t)>& visit) const {
    for (int64_t tap = 0; tap < product(spec.size); ++tap) {
      const Ints offsets = coordinatesOf(tap, spec.size);
      int64_t pixel = at[0];
      for (size_t i = 0; i < offsets.size() && pixel >= 0; ++i) {
        const int64_t place = at[i + 1] * spec.strides[i] + offsets[i] * spec.dilations[i] - spec.before[i];
        pixel = place >= 0 && place < image[i + 1] ? pixel * image[i + 1] + place : -1;
      }
      if (pixel >= 0) visit(tap, pixel);
    }
  }

  WindowSpec spec;
  Ints image;  // Without its channels.
};

Ints extended(Ints shape, const Ints& more) {
  shape.insert(shape.end(), more.begin(), more.end());
  return shape;
}

double dot(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int64_t i = 0; i < a.size(); ++i) sum += a.at(i) * b.at(i);
  return sum;
}

TEST(Network, ConvAndItsAdjoint) {
  Dice dice(5);
  for (int round = 0; round < 80; ++round) {
    const WindowCase window(dice);
    const int64_t groups = dice.among<int64_t>({1, 1, 2, 8, 19});
    const int64_t inputs = groups > 2 ? 1 : dice.between(1, 5);
    const int64_t outputs = groups > 2 ? dice.among<int64_t>({1, 1, 2}) : dice.among<int64_t>({1, 8, 19, 35});
    const DType dtype = dice.among<DType>({Float32, Float32, Float32, Float64, Int16});
    const Tensor x = dice.tensor(dtype, extended(window.image, {groups * inputs}));
    const Tensor weights = dice.tensor(dtype, extended(window.spec.size, {inputs, groups * outputs}));
    Workbench w({.threads = 1 + round % 2});
    const Tensor y = w.run(w.b.conv(w.input(x), w.input(weights), window.spec));
    ASSERT_TRUE(follows(y,
                        [&](const Ints& at) {
                          double sum = 0;
                          window.forEachTap(at, [&](int64_t tap, int64_t pixel) {
                            for (int64_t c = 0; c < inputs; ++c) {
                              sum += x.at((pixel * groups + at.back() / outputs) * inputs + c) *
                                     weights.at((tap * inputs + c) * groups * outputs + at.back());
                            }
                          });
                          return sum;
                        }))
        << "round " << round;
    // <conv(x), z> = <x, convTranspose(z)>
    const Tensor z = dice.tensor(dtype, y.shape());
    const Dims size = toDims({window.image.begin() + 1, window.image.end()});
    ASSERT_EQ(dot(x, w.run(w.b.convTranspose(w.input(z), w.input(weights), window.spec, groups, size))),
              dot(y, z));
  }
}

TEST(Network, Pools) {
  Dice dice(6);
  for (int round = 0; round < 20; ++round) {
    const WindowCase window(dice);
    const int64_t channels = dice.among<int64_t>({1, 3, 21});
    Tensor x = dice.tensor(Float32, extended(window.image, {channels}));
    x.mutableValues<float>()[x.size() / 2] = NAN;
    for (const PoolKind kind : {PoolKind::Max, PoolKind::Average, PoolKind::AverageWithPadding}) {
      Workbench w;
      ASSERT_TRUE(follows(
          w.run(w.b.pool(kind, w.input(x), window.spec)),
          [&](const Ints& at) {
            double sum = 0, count = 0, top = -inf;
            window.forEachTap(at, [&](int64_t, int64_t pixel) {
              sum += x.at(pixel * channels + at.back());
              top = std::max(top, x.at(pixel * channels + at.back()));
              ++count;
            });
            if (kind == PoolKind::Max) return std::isnan(sum) ? sum : top;
            return sum / (kind == PoolKind::Average ? count : static_cast<double>(product(window.spec.size)));
          }))
          << "round " << round;
    }
  }
  Workbench w;
  const Value x = w.input(Int8, {1, 4, 1}, {-1, -2, 2, 1});
  EXPECT_THAT(w.run(w.b.pool(PoolKind::Average, x, {.size = {2}})).toInts(), ElementsAre(-2, 0, 2));
  EXPECT_THAT(w.run(w.b.pool(PoolKind::ArgMax, x, {.size = {2}})).toInts(), ElementsAre(0, 2, 2));
}

TEST(Network, SoftmaxNormalizeAndResample) {
  Workbench w;
  const double ln3 = std::log(3);
  const Value x = w.input(Float32, {4, 2}, {0, ln3, 1000, 1000, -inf, 5, 1, nan});
  EXPECT_TRUE(holdsValues(w.run(w.b.softmax(x, 1)), {.25, .75, .5, .5, 0, 1, nan, nan}));
  EXPECT_TRUE(holdsValues(w.run(w.b.softmax(x, 0, true)), {-1000, nan, 0, nan, -inf, nan, -999, nan}));
  const Value rows = w.input(Float32, {2, 2}, {1e6, 1e6 + 6, 3, -3});
  EXPECT_TRUE(holdsValues(w.run(w.b.normalize(rows, 1, 16)), {-.6, .6, .6, -.6}));
  EXPECT_TRUE(holdsValues(w.run(w.b.normalize(rows, 1, 16, false)), {.999997, 1.000003, .6, -.6}));
  const Value positions = w.input(Int64, {2, 2}, {0, 1, -1, 1}),
              weights = w.input(Float32, {2, 2}, {.5, .5, nan, 2});
  EXPECT_TRUE(holdsValues(w.run(w.b.resample(rows, 1, positions, weights)), {1e6 + 3, 2e6 + 12, 0, -6}));
}

TEST(Network, FourierTransformOfAnyLength) {
  Dice dice(7);
  for (const int64_t length : {1, 8, 15}) {
    const Tensor x = dice.tensor(Float64, {2, length, 2});
    Workbench w;
    const Value spectrum = w.b.fft(w.input(x), false);
    EXPECT_TRUE(follows(w.run(spectrum), [&](const Ints& at) {
      double sum = 0;
      for (int64_t i = 0; i < length; ++i) {
        const double turns =
            static_cast<double>(i * at[1]) / static_cast<double>(length) + static_cast<double>(at[2]) / 4;
        const double angle = 2 * std::numbers::pi * turns;
        sum += elementAt(x, {at[0], i, 0}) * std::cos(angle) + elementAt(x, {at[0], i, 1}) * std::sin(angle);
      }
      return sum;
    }));
    EXPECT_TRUE(isClose(w.run(w.b.fft(spectrum, true)), x));
  }
}

// Elements 0, 1, 6 and 1000 of what TensorFlow 2.22 gives for seed = 87654321 and seed2 = 42.
TEST(Random, GivesTensorFlowsNumbers) {
  using enum Distribution;
  const auto sample = [](Distribution distribution, DType dtype) {
    Workbench w;
    const Value all = w.b.random(distribution, dtype, {1001}, 87654321, {0, 42});
    return w.run(w.b.gather(isFloat(dtype) ? all : w.b.binary(BinaryKind::Mod, all, 1000),
                            w.input(Int64, {4}, {0, 1, 6, 1000}), 0));
  };
  EXPECT_THAT(sample(Uniform, Float32).toDoubles(),
              ElementsAre(0.952271461F, 0.677407742F, 0.186020374F, 0.337405324F));
  EXPECT_THAT(sample(Uniform, Float16).toDoubles(),
              ElementsAre(0.0078125, 0.32421875, 0.87890625, 0.0244140625));
  EXPECT_THAT(sample(Uniform, BFloat16).toDoubles(), ElementsAre(0.0625, 0.59375, 0.03125, 0.1953125));
  EXPECT_THAT(sample(Uniform, UInt32).toInts(), ElementsAre(72, 644, 628, 433));
  EXPECT_THAT(sample(Uniform, UInt64).toInts(), ElementsAre(696, 837, 585, 437));
  EXPECT_TRUE(holdsValues(sample(Uniform, Float64), {0.61817261, 0.36254602, 0.59136361, 0.09482348}));
  EXPECT_TRUE(holdsValues(sample(Normal, Float32), {-0.28077507, -0.137752101, 1.2068944, -0.582627177}));
  EXPECT_TRUE(holdsValues(sample(Normal, Float64), {0.74562445, -0.63719643, 0.15208844, -1.43985377}));
  EXPECT_TRUE(
      holdsValues(sample(TruncatedNormal, Float32), {-0.28077507, -0.137752101, -0.974591076, 0.833063841}));
  EXPECT_TRUE(
      holdsValues(sample(TruncatedNormal, Float64), {0.74562445, -0.63719643, -0.47788560, 0.27315054}));
}

TEST(Statistics, CoverTheFiniteElementsAtAnyScale) {
  const Statistics mixed =
      computeStatistics(Tensor::fromDoubles(Float16, {7}, {nan, inf, -inf, 0, -0.0, 2, 6}));
  EXPECT_THAT((Ints{mixed.count, mixed.nan, mixed.inf, mixed.zeros}), ElementsAre(7, 1, 2, 2));
  EXPECT_THAT((Numbers{mixed.min, mixed.max, mixed.mean, mixed.std}),
              ElementsAre(0, 6, 2, testing::DoubleEq(std::sqrt(6))));
  EXPECT_TRUE(std::isnan(computeStatistics(floats({1}, {inf})).mean));
  constexpr int64_t count = 200000;
  for (const auto& [offset, step] : {std::pair(1e12, 1.0), {0, 1e300}, {0, 1e-300}}) {
    Numbers ramp(count);
    for (int64_t i = 0; i < count; ++i) ramp[i] = offset + step * static_cast<double>(i);
    const Statistics result = computeStatistics(Tensor::of({count}, ramp));
    EXPECT_NEAR(result.mean / (offset + step * (count - 1) / 2), 1, 1e-12);
    EXPECT_NEAR(result.std / step / std::sqrt((1.0 * count * count - 1) / 12), 1, 1e-8);
  }
}

TEST(Statistics, HistogramBinsIncludeTheirStart) {
  EXPECT_THAT(computeHistogram(floats({9}, {0, 1, 2, 2.5, 3, -1, 4, nan, inf}), 0, 3, 3),
              ElementsAre(1, 1, 3));
  EXPECT_THAT(computeHistogram(floats({2}, {5, 5}), 5, 5, 2), ElementsAre(2, 0));
  EXPECT_THAT(computeHistogram(Tensor::fromDoubles(Float64, {3}, {-1e308, 1e307, 1e308}), -1e308, 1e308, 2),
              ElementsAre(1, 2));
  EXPECT_THAT(computeHistogram(Tensor::fromInts(Int32, {49}, identityOrder(49)), 0, 49, 49),
              testing::Each(1));
}

}  // namespace
}  // namespace opscope::test
