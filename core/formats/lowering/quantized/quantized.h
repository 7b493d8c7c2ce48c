#pragma once

#include "engine/builder.h"
#include "tensor/quantization.h"

// Between real numbers and the integers that stand for them. For arithmetic on the integers themselves, see
// fixed_point.h.
namespace opscope {

// The stored values as `dtype`, less their zero points.
Value lessZeroPoints(Builder& b, Value stored, const Quantization& quantization, DType dtype);

// The real values as float32, per tensor, per axis or from a codebook. With no quantization, a cast.
Value dequantize(Builder& b, Value stored, const Quantization& quantization);

// round(real / scale) + zeroPoint, clamped to the range of `dtype`.
Value quantize(Builder& b, Value real, const Quantization& quantization, DType dtype,
               UnaryKind rounding = UnaryKind::RoundAway);

// Parameters that are tensors of the graph, as ONNX has them. Each is one element; or a vector along `axis`;
// or with a `blockSize`, of the data's rank with one entry for each block along `axis`.
struct LinearQuantization {
  Value scale;
  Value zeroPoint;  // May be left out.
  int64_t axis = 1;
  int64_t blockSize = 0;
};

// (stored - zeroPoint) * scale, in the scale's type.
Value dequantize(Builder& b, Value stored, const LinearQuantization& quantization);

// To an integer type as above. To a float type the quotient is only clamped to the finite range and cast.
Value quantize(Builder& b, Value real, const LinearQuantization& quantization, DType dtype,
               UnaryKind rounding = UnaryKind::RoundEven);

}  // namespace opscope
