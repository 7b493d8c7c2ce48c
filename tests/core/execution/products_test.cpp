#include "engine/cpu/gemm/microkernels.h"
#include "workbench.h"

// The paths that small products never take on the machine at hand. kernels_test.cpp holds the usual path
// against plain loops.
namespace opscope::test {
namespace {

using enum DType;

TEST(Tiles, EveryVectorWidthGivesTheSameSums) {
  Dice dice(1);
  for (int round = 0; round < 90; ++round) {
    const DType dtype = round % 2 == 0 ? Float32 : Int32;
    const SimdLimit limit(simdLevels[round % 3]);
    const cpu::Tiles tiles = cpu::tilesFor(dtype);
    const int64_t rows = dice.between(1, 20), columns = dice.between(1, tiles.panelWidth);
    Ints starts = identityOrder(rows);
    for (int64_t& start : starts) start *= 3;
    const Tensor x = dice.tensor(dtype, {200}), weights = dice.tensor(dtype, {3, tiles.panelWidth});
    const std::vector<cpu::Segment> segments{{1, 2}, {7, 1}}, taps{{1, 1}, {2, 1}, {7, 1}};
    Tensor sums = Tensor::zeros(dtype, {rows, columns + 1});
    for (const bool accumulates : {false, true}) {
      tiles.multiply({x.data(), starts, segments, weights.data(), tiles.panelWidth, sums.mutableData(),
                      columns + 1, columns, accumulates});
    }
    ASSERT_TRUE(follows(sums, [&](const Ints& at) {
      double sum = 0;
      for (int64_t t = 0; t < 3 && at[1] < columns; ++t)
        sum += x.at(3 * at[0] + taps[t].offset) * elementAt(weights, {t, at[1]});
      return 2 * sum;
    })) << round;
    sums = Tensor::zeros(dtype, {rows, columns});
    tiles.multiplyDepthwise({x.data(), starts, taps, weights.data(), sums.mutableData(), columns});
    ASSERT_TRUE(follows(sums, [&](const Ints& at) {
      double sum = 0;
      for (int64_t t = 0; t < 3; ++t)
        sum += x.at(3 * at[0] + taps[t].offset + at[1]) * weights.at(t * columns + at[1]);
      return sum;
    })) << round;
  }
}

// Large enough for several bands, strips and blocks of terms.
Value largerProduct(Workbench& w, Dice& dice, DType dtype) {
  const auto input = [&](const Ints& shape) {
    Tensor x = dice.tensor(Float32, shape);
    x.mutableValues<float>()[x.size() / 3] = NAN;
    return w.b.cast(w.input(x), dtype);
  };
  const auto weights = [&](const Ints& shape) { return w.b.constant(dice.tensor(dtype, shape)); };
  if (dice.oneIn(3)) {
    const int64_t rows = dice.among<int64_t>({3, 300}), terms = dice.among<int64_t>({40, 500}),
                  columns = rows == 3 ? 1100 : 70;
    const bool flipA = dice.oneIn(3), flipB = dice.oneIn(2);
    return w.b.matMul(input({2, flipA ? terms : rows, flipA ? rows : terms}),
                      weights({dice.between(1, 2), flipB ? columns : terms, flipB ? terms : columns}), flipA,
                      flipB);
  }
  const int64_t groups = dice.among<int64_t>({1, 1, 2, 24}),
                inputs = groups > 2 ? 1 : dice.among<int64_t>({3, 48});
  const int64_t size = dice.among<int64_t>({1, 3, 3}), stride = dice.between(1, 2),
                outputs = groups > 2 ? dice.between(1, 2) : 24;
  const WindowSpec window{.strides = {stride, stride},
                          .dilations = {1, dice.between(1, 2)},
                          .padding = dice.oneIn(3) ? Padding::Explicit : Padding::SameUpper};
  const bool isWide = dice.oneIn(4);
  return w.b.conv(input({1, isWide ? 4 : 37, isWide ? 900 : 29, groups * inputs}),
                  weights({size, size, inputs, groups * outputs}), window);
}

// Float64 has other tiles, and the sums of these small whole numbers are exact in both.
TEST(Products, LargerOnesAreTheSamePackedUnpackedAndInFloat64) {
  Dice dice(2);
  for (int round = 0; round < 40; ++round) {
    Workbench w({.threads = 1 + round % 3});
    Dice same = dice;
    const Slot slot = largerProduct(w, dice, Float32).slot();
    const Tensor unpacked = Executor(w.program, {.threads = 1 + round % 3, .keepsWeights = false})
                                .evaluateOnDevice({&slot, 1}, Task::none())[0]
                                .download();
    ASSERT_TRUE(isClose(w.run(slot), unpacked, 0, 0)) << round;
    ASSERT_TRUE(isClose(w.run(w.b.cast(largerProduct(w, same, Float64), Float32)), unpacked, 0, 0)) << round;
  }
}

TEST(Products, ANarrowFloatIsRoundedBeforeItsChain) {
  Workbench w;
  const Value sums = w.b.matMul(w.input(Float16, {1, 2}, {2048, 1}), w.input(Float16, {2, 1}, {1, 1}));
  EXPECT_EQ(w.run(sums - 2048).at(0), 0);
  EXPECT_EQ(w.run(sums).at(0), 2048);
}

}  // namespace
}  // namespace opscope::test
