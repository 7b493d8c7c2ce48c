#pragma once

#include <cstdint>

// The field ids of the tables that make up a model. Those of the operators' options are in the metadata.
namespace opscope::mslite {

inline constexpr int32_t nhwcFormat = 1;  // A value of tensor_field::format.

namespace root_field {
enum : uint8_t {
  name,
  version,
  framework,
  inputs,
  outputs,
  poolSize,
  nodes,
  tensors,
  subgraphs,
  obfuscated,
  encrypted
};
}
namespace subgraph_field {
enum : uint8_t { name, inputs, outputs, nodes, tensors };
}
namespace node_field {
enum : uint8_t { name, kind, primitive, inputs, outputs, quantType, device };
}
namespace primitive_field {
enum : uint8_t { number, options };
}
namespace tensor_field {
enum : uint8_t {
  kind,
  dataType,
  dims,
  format,
  refCount,
  offset,
  data,
  quantParams,
  clusters,
  name,
  huffman,
  compression,
  external
};
}
namespace quant_field {
enum : uint8_t {
  scale,
  zeroPoint,
  min,
  max,
  narrowRange,
  numBits,
  inited,
  varCorr,
  meanCorr,
  targetType,
  rounding,
  multiplier
};
}
namespace external_field {
enum : uint8_t { checksum, location, offset, length };
}

}  // namespace opscope::mslite
