#pragma once

#include <functional>
#include <limits>

#include "formats/lowering/quantized/quantized.h"

// Ops on int8, uint8 and int16 tensors, rounded as TFLite's reference kernels round them. Requantizing in
// float instead drifts by many steps over a deep network.
namespace opscope {

// Stored integers with what they stand for.
struct Quantized {
  Value stored;
  Quantization quantization;

  // These two throw unless there is one for the whole tensor. A tensor of zeros may have the scale 0.
  double scale() const;
  int64_t zeroPoint() const;
  Value real() const { return dequantize(stored.builder(), stored, quantization); }
  Quantized transposed(const Ints& permutation) const;  // The quantization's axis moves along.
};

// How a result is stored, and the real range of its fused activation: 0 to 6 for a Relu6.
struct QuantizedResult {
  DType dtype = DType::Int8;
  Quantization quantization;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();

  double scale() const;
  int64_t zeroPoint() const;
};

// A real factor as multiplier * 2^(shift - 31).
struct FixedMultiplier {
  int32_t multiplier = 0;
  int32_t shift = 0;
};
FixedMultiplier toFixedMultiplier(double factor);

// Where TFLite works out a factor in float32, the last bit of the multiplier depends on that.
double inFloat(double value);

// The steps that the ops below are made of.

Value centered(Builder& b, const Quantized& x, DType dtype = DType::Int32);  // Less its zero point.
// x (Int32 or Int64) times one factor, or one for each index of its last axis. Gives Int32.
Value multiplyFixed(Builder& b, Value x, const std::vector<double>& factors,
                    Rounding rounding = Rounding::Double);
// Adds the result's zero point to Int32 values, clamps them to its range and narrows them.
Value storeCentered(Builder& b, Value x, const QuantizedResult& result);

// Layers. Weights are laid out as the Builder takes them, and have one scale or one for each output channel.
// The bias may be left out; it is an integer vector whose scale is the input's times the weights'.

Value fixedConv(Builder& b, const Quantized& x, const Quantized& weights, Value bias,
                const WindowSpec& window, const QuantizedResult& result);
Value fixedConvTranspose(Builder& b, const Quantized& x, const Quantized& weights, Value bias,
                         const WindowSpec& window, int64_t groups, const Dims& outputSize,
                         const QuantizedResult& result);
// A fully connected layer is this with transposeB; TFLite's rounds only once, in float64.
Value fixedMatMul(Builder& b, const Quantized& x, const Quantized& weights, Value bias, bool transposeA,
                  bool transposeB, const QuantizedResult& result, Rounding rounding = Rounding::Double);
// Max or Average.
Value fixedPool(Builder& b, PoolKind kind, const Quantized& x, const WindowSpec& window,
                const QuantizedResult& result);

// Elementwise ops, which broadcast, and reductions.

Value fixedAdd(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result);
Value fixedSub(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result);
Value fixedMul(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result);
Value fixedMean(Builder& b, const Quantized& x, const Ints& axes, bool keepAxes,
                const QuantizedResult& result);
Value fixedSum(Builder& b, const Quantized& x, const Ints& axes, bool keepAxes,
               const QuantizedResult& result);
// x where it is not negative, else x times the slope.
Value fixedLeakyRelu(Builder& b, const Quantized& x, double slope, const QuantizedResult& result);
Value fixedPrelu(Builder& b, const Quantized& x, const Quantized& slope, const QuantizedResult& result);
Value fixedSquaredDifference(Builder& b, const Quantized& x, const Quantized& y,
                             const QuantizedResult& result);
// The same numbers in another scale or type. With a range, this is a Relu or a Relu6.
Value fixedRescale(Builder& b, const Quantized& x, const QuantizedResult& result);
Value fixedConcat(Builder& b, const std::vector<Quantized>& parts, int64_t axis,
                  const QuantizedResult& result);

// Over the last axis. As in TFLite, the result's type alone fixes its scale: 1/256 from its lowest value on,
// 1/65536 likewise for int16 from 8-bit logits, and 1/32768 for int16 from int16.
Value fixedSoftmax(Builder& b, const Quantized& x, double beta, const QuantizedResult& result);
// Of int8 or uint8. The result's scale is 1/16, and the top of its type stands for 0.
Value fixedLogSoftmax(Builder& b, const Quantized& x);
// These two are for int8 and uint8.
Value fixedRsqrt(Builder& b, const Quantized& x, const QuantizedResult& result);
Value fixedHardSwish(Builder& b, const Quantized& x, const QuantizedResult& result);

// Quantizes real values, and clamps them to the result's range.
Value storeReal(Builder& b, Value real, const QuantizedResult& result);

}  // namespace opscope
