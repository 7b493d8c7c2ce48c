#include "formats/lowering/quantized/packed_blocks.h"
#include "formats/lowering/quantized/quantized.h"
#include "tensor/packed.h"
#include "workbench.h"

// Products and gathers that take narrow weights as they are stored must give exactly what the plain path
// does, which expands them first, one primitive at a time.
namespace opscope::test {
namespace {

using enum DType;

Tensor anyCodes(Dice& dice, DType dtype, const Ints& shape) {
  const auto lowest = static_cast<int64_t>(lowestValue(dtype)),
             highest = static_cast<int64_t>(highestValue(dtype));
  Ints values(product(shape));
  for (int64_t& value : values) value = dice.between(lowest, highest);
  return Tensor::fromInts(dtype, shape, values);
}

// They fill the mantissa, so that any rounding shows.
Tensor anyReals(Dice& dice, DType dtype, const Ints& shape, bool hasNonFinite = false) {
  std::vector<double> values(product(shape));
  for (double& value : values) value = static_cast<double>(dice.between(-1 << 24, 1 << 24)) / 3e7;
  for (int i = 0; hasNonFinite && i < 2; ++i)
    values[dice.between(0, std::ssize(values) - 1)] = i == 0 ? NAN : INFINITY;
  return Tensor::fromDoubles(dtype, shape, values);
}

Weight asStored(const Tensor& codes) {
  if (elementsPerByte(codes.dtype()) == 1) return Weight(codes);
  const std::string bytes = packedBytes(codes);
  return Weight::packed(
      codes.dtype(), codes.shape(),
      Weight(Tensor::fromBytes(UInt8, {std::ssize(bytes)}, std::as_bytes(std::span(bytes)))));
}

Tensor runOnce(const Workbench& w, Value x, const ExecutionOptions& options) {
  const Slot slot = x.slot();
  return Executor(w.program, options).evaluateOnDevice({&slot, 1}, Task::none())[0].download();
}

// Without packing, and then three times in one executor: packing, preparing the kernels, and reusing all.
testing::AssertionResult equalsPlainPath(Workbench& w, Value x) {
  const Tensor plain = runOnce(w, x, {.fusion = Fusion::None});
  testing::AssertionResult result = isClose(runOnce(w, x, {.keepsWeights = false}), plain, 0, 0);
  for (int run = 0; result && run < 3; ++run) result = isClose(w.run(x), plain, 0, 0) << " in run " << run;
  return result;
}

bool decodes(Workbench& w, Value x) {
  const Slot slot = x.slot();
  return std::ranges::any_of(w.executor.plan({&slot, 1}).steps, [](const RunPlan::Launch& launch) {
    return launch.kernel.starts_with("MatMul(") || launch.kernel.starts_with("Conv(");
  });
}

// Of that shape, with parameters for the whole, for each index of an axis, or for blocks along one.
Value dequantized(Workbench& w, Dice& dice, const Ints& shape, DType real, int64_t termAxis,
                  int64_t columnAxis) {
  const DType dtype = dice.among<DType>({Int8, UInt8, Int4, UInt4, Int2, UInt2});
  const int64_t kind = dice.between(0, 2), block = kind == 2 ? dice.among<int64_t>({16, 32, 40, 128}) : 0;
  Ints each = kind == 0 ? Ints{} : kind == 1 ? Ints{shape[columnAxis]} : shape;
  if (kind == 2) each[termAxis] = (each[termAxis] + block - 1) / block;
  return dequantize(w.b, w.b.constant(asStored(anyCodes(dice, dtype, shape))),
                    {w.b.constant(anyReals(dice, real, each, kind == 2)),
                     dice.oneIn(3) ? Value() : w.b.constant(asStored(anyCodes(dice, dtype, each))),
                     kind == 2 ? termAxis : columnAxis, block});
}

TEST(NarrowWeights, DequantizedMatrices) {
  Dice dice(3);
  int decoded = 0;
  for (int round = 0; round < 120; ++round) {
    const SimdLimit limit(simdLevels[round % 3]);
    Workbench w({.threads = 1 + round % 2});
    const DType real = dice.among<DType>({Float32, Float32, Float16, BFloat16});
    const int64_t terms = dice.among<int64_t>({256, 259, 800}),
                  columns = dice.among<int64_t>({130, 131, 192});
    const bool flips = dice.oneIn(2);
    const Value weights =
        dequantized(w, dice, flips ? Ints{columns, terms} : Ints{terms, columns}, real, flips, !flips);
    const Value y = w.b.matMul(w.input(anyReals(dice, real, {dice.among<int64_t>({1, 5, 13}), terms})),
                               weights, false, flips) +
                    1.0;
    ASSERT_TRUE(equalsPlainPath(w, y)) << round;
    decoded += decodes(w, y) ? 1 : 0;
  }
  EXPECT_GE(decoded, 110);
}

TEST(NarrowWeights, DequantizedFilters) {
  Dice dice(4);
  for (int round = 0; round < 12; ++round) {
    Workbench w;
    const int64_t groups = dice.between(1, 2), channels = dice.among<int64_t>({61, 64});
    const DType dtype = dice.among<DType>({Int8, UInt8, Int4});
    const Value stored = dequantize(
        w.b, w.b.constant(asStored(anyCodes(dice, dtype, {70, channels, 3, 3}))),
        {w.b.constant(anyReals(dice, Float32, {70})), w.b.constant(anyCodes(dice, dtype, {70})), 0});
    const Value y = w.b.conv(w.input(anyReals(dice, Float32, {1, 5, 6, groups * channels}, true)),
                             w.b.transpose(stored, {2, 3, 1, 0}), {.padding = Padding::SameUpper});
    ASSERT_TRUE(decodes(w, y) && equalsPlainPath(w, y)) << round;
  }
}

TEST(NarrowWeights, BlocksOfPackedCodes) {
  Dice dice(5);
  for (int round = 0; round < 27; ++round) {
    const SimdLimit limit(simdLevels[round % 3]);
    Workbench w;
    const int bits = 2 << (round / 3 % 3);
    const int64_t block = dice.among<int64_t>({16, 32, 256}), terms = dice.among<int64_t>({500, 512}),
                  blocks = (terms + block - 1) / block;
    const Value codes =
        unpackCodes(w.b.constant(anyCodes(dice, UInt8, {70, blocks, block * bits / 8})), bits);
    const Value rows = dequantizeBlocks(
        codes, w.b.constant(anyReals(dice, Float32, {70 * blocks}, true)),
        dice.oneIn(2) ? w.b.scalar(Float32, 2) : w.b.constant(anyReals(dice, Float32, {70 * blocks})));
    const Value y =
        w.b.matMul(w.input(anyReals(dice, Float32, {7, terms})), w.b.narrow(rows, 1, 0, terms), false, true);
    ASSERT_TRUE(decodes(w, y)) << round;
    ASSERT_TRUE(equalsPlainPath(w, y)) << round;
  }
}

TEST(NarrowWeights, EveryCastOfHalvesIsHonoured) {
  Dice dice(6);
  for (const DType stored : {Float16, BFloat16, Float32}) {
    for (const DType between : {Float16, BFloat16, Float32}) {
      for (const DType real : {Float16, BFloat16, Float32, Float64}) {
        Workbench w;
        const bool flips = dice.oneIn(2);
        const Value weights =
            w.b.cast(w.b.cast(w.b.constant(anyReals(dice, stored, {190, 190}, true)), between), real);
        const Value y = w.b.matMul(w.input(anyReals(dice, real, {3, 190})), weights, false, flips);
        EXPECT_TRUE(equalsPlainPath(w, y))
            << dtypeName(stored) << " " << dtypeName(between) << " " << dtypeName(real);
      }
    }
  }
}

// The sums must be those of Int64, which takes no dot products of bytes.
TEST(NarrowWeights, ProductsOfBytesAreExact) {
  Dice dice(7);
  int decoded = 0;
  for (int round = 0; round < 240; ++round) {
    const SimdLimit limit(simdLevels[round % 4]);
    Workbench w({.threads = 1 + round % 3});
    const bool isConv = dice.oneIn(2);
    const int64_t groups = isConv ? dice.among<int64_t>({1, 1, 2, 8, 19}) : 1,
                  taps = dice.among<int64_t>({1, 3, 3, 5});
    const int64_t channels = groups > 2 ? 1 : dice.among<int64_t>({1, 3, 8, 30, isConv ? 70 : 1700});
    const int64_t columns = groups * (groups > 2 ? 1 : dice.among<int64_t>({1, 8, 17, 70}));
    const DType xType = dice.among<DType>({Int8, UInt8, UInt8, Int16}),
                weightType = dice.among<DType>({Int8, UInt8});
    const Ints weightShape = isConv ? Ints{taps, taps, channels, columns} : Ints{channels, columns};
    // The largest of both would saturate a sum of two products in 16 bits.
    const Value stored = w.b.constant(
        dice.oneIn(8) ? Tensor::fromDoubles(weightType, weightShape,
                                            std::vector(product(weightShape), highestValue(weightType)))
                      : anyCodes(dice, weightType, weightShape));
    Value x = w.b.cast(w.input(anyCodes(dice, xType, {2, 7, 9, groups * channels})), Int16),
          weights = w.b.cast(stored, Int16);
    if (xType != Int16 && !dice.oneIn(3))
      x = x - w.b.cast(w.input(anyCodes(dice, xType, dice.oneIn(4) ? Ints{9, 1} : Ints{})), Int16);
    if (dice.oneIn(2))
      weights =
          weights -
          w.b.cast(w.b.constant(anyCodes(dice, weightType, dice.oneIn(2) ? Ints{columns} : Ints{})), Int16);
    const WindowSpec window{.strides = {dice.between(1, 2), dice.between(1, 2)},
                            .padding = dice.oneIn(3) ? Padding::Explicit : Padding::SameUpper};
    const auto multiply = [&](Value a, Value b) {
      return isConv ? w.b.conv(a, b, window) : w.b.matMul(a, b);
    };
    const Value y = multiply(x, weights);
    const Tensor wide = w.run(w.b.cast(multiply(w.b.cast(x, Int64), w.b.cast(weights, Int64)), Int32));
    ASSERT_TRUE(isClose(w.run(y), wide, 0, 0)) << round;
    ASSERT_TRUE(equalsPlainPath(w, y * 3.0)) << round;
    decoded += decodes(w, y) ? 1 : 0;
  }
  EXPECT_GE(decoded, 150);
}

TEST(NarrowWeights, TheStepsThatEndAQuantizedLayerGiveTheSameTogether) {
  Dice dice(8);
  for (int round = 0; round < 200; ++round) {
    const SimdLimit limit(simdLevels[round % 3]);
    Workbench w;
    const Ints shape{5, dice.among<int64_t>({1, 8, 37})};
    const Ints each = dice.oneIn(2) ? Ints{} : Ints{shape[1]};
    Value x = w.input(anyReals(dice, Float32, shape, true)) * dice.among<double>({900, 1e12});
    if (dice.oneIn(2)) {
      x = w.input(anyCodes(dice, dice.among<DType>({Int16, Int32}), shape));
      x = w.b.cast(x, Int32) + w.b.constant(dice.tensor(Int32, each));
      if (!dice.oneIn(4)) {
        x = w.b.requantize(x, w.b.constant(anyCodes(dice, Int32, each)),
                           w.b.constant(dice.tensor(Int32, each)) * dice.among<double>({1, 3, 9}),
                           dice.oneIn(4) ? Rounding::Single : Rounding::Double);
      }
    }
    if (dice.oneIn(2)) x = x + 5.0;
    x = w.b.cast(
        w.b.clamp(x, dice.among<double>({-INFINITY, -128, 0}), dice.among<double>({INFINITY, 127, 255})),
        dice.among<DType>({Int8, UInt8}));
    if (!dice.oneIn(3)) x = w.b.cast(x, dice.among<DType>({Int16, Float32}));
    if (dice.oneIn(2)) x = x - 7.0;
    ASSERT_TRUE(equalsPlainPath(w, x)) << round;
  }
}

TEST(NarrowWeights, AGatherReadsOnlyItsRows) {
  Dice dice(9);
  const ScratchFolder folder;
  constexpr int64_t rows = 5000, width = 64;
  for (const DType dtype : {Float16, Int8, UInt4}) {
    const std::string name(dtypeName(dtype));
    const FilePtr file = MappedFile::open(
        folder.write(name, packedBytes(isFloat(dtype) ? anyReals(dice, dtype, {rows, width}, true)
                                                      : anyCodes(dice, dtype, {rows, width}))));
    Workbench w;
    const Value stored = w.b.constant(
        dtype == UInt4 ? Weight::packed(dtype, {rows, width},
                                        Weight::inFile(UInt8, {rows * width / 2}, file, file->bytes()))
                       : Weight::inFile(dtype, {rows, width}, file, file->bytes()));
    const Value table = isFloat(dtype)
                            ? w.b.cast(stored, Float32)
                            : dequantize(w.b, stored, {w.b.constant(anyReals(dice, Float32, {rows})), {}, 0});
    const Value y = w.b.gather(table, w.input(Int64, {2, 3}, {7, 8, 9, -1, 7, 0}), 0);
    const Slot slot = y.slot();
    EXPECT_TRUE(equalsPlainPath(w, y)) << name;
    EXPECT_LT(w.executor.plan({&slot, 1}).peakBytes, rows * width / 10) << name;
    EXPECT_TRUE(
        failsWith("5000 is out of range", [&] { w.run(w.b.gather(table, w.input(Int64, {1}, {rows}), 0)); }));
  }
}

}  // namespace
}  // namespace opscope::test
