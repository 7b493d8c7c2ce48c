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
  nodes = 6,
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
enum : uint8_t { name, primitive = 2, inputs, outputs };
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
  data = 6,
  quantParams,
  clusters,
  name,
  huffman,
  compression,
  external
};
}
namespace quant_field {
enum : uint8_t { scale, zeroPoint, numBits = 5, inited, varCorr, meanCorr };
}
namespace external_field {
enum : uint8_t { location = 1, offset, length };
}

}  // namespace opscope::mslite
