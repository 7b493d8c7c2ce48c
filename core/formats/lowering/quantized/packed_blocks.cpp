#include "formats/lowering/quantized/packed_blocks.h"

#include "base/error.h"

namespace opscope {

Value unpackCodes(Value bytes, int bits, bool highFirst) {
  Builder& b = bytes.builder();
  if (bytes.dtype() != DType::UInt8)
    malformed("packed weights must be uint8, not {}", dtypeName(bytes.dtype()));
  const int perByte = 8 / bits;
  Dims shape = bytes.shape();
  shape[bytes.axis(-1)] = bytes.dim(-1) * perByte;
  Values codes;
  for (int i = 0; i < perByte; ++i) {
    const Value shifted = b.binary(BinaryKind::ShiftRight, bytes, bits * (highFirst ? perByte - 1 - i : i));
    codes.push_back(b.binary(BinaryKind::And, shifted, (1 << bits) - 1));
  }
  return b.reshape(b.stack(codes, -1), shape);
}

Value dequantizeBlocks(Value codes, Value scales, Value zeroPoints) {
  Builder& b = codes.builder();
  const auto perBlock = [&](Value parameter) {
    return b.cast(b.reshape(parameter, {codes.dim(0), codes.dim(1), 1}), scales.dtype());
  };
  const Value steps = b.cast(codes, scales.dtype()) -
                      (zeroPoints.rank() == 0 ? b.cast(zeroPoints, scales.dtype()) : perBlock(zeroPoints));
  return b.reshape(steps * perBlock(scales), {codes.dim(0), -1});
}

Tensor float4Levels() {
  return Tensor::fromDoubles(DType::Float32, {16},
                             {0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25, -0.0, -1.0 / 192,
                              -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25});
}

Tensor normalFloat4Levels() {
  return Tensor::fromDoubles(
      DType::Float32, {16},
      {-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0, 0.0795803,
       0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1});
}

}  // namespace opscope
