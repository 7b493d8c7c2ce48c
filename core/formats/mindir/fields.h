#pragma once

#include <cstdint>

// The numbers of the protobuf fields that are read.
namespace opscope::mindir {

// The domain of the nodes that have MindSpore Lite's ops.
inline constexpr const char* liteDomain = "lite";

namespace model_field {
enum : uint32_t {
  irVersion = 1,
  producer = 2,
  release = 5,
  graph = 7,
  functions = 8,
  preprocessor = 9,
  littleEndian = 10,
  primitives = 12,
};
}

namespace graph_field {
enum : uint32_t { nodes = 1, name = 2, parameters = 3, inputs = 5, outputs = 6, attributes = 8 };
}

namespace node_field {
enum : uint32_t { inputs = 1, output = 2, callee = 4, attributes = 5, fullName = 7 };
}

namespace primitive_field {
enum : uint32_t { name = 1, op = 2, attributes = 3 };
}

namespace port_field {
enum : uint32_t { name = 1, tensor = 2, otherType = 5 };
}

namespace tensor_field {
enum : uint32_t {
  dims = 1,
  type = 2,
  name = 7,
  data = 9,
  external = 12,
  compression = 16,
  quantization = 17,
};
}

namespace external_field {
enum : uint32_t { location = 1, offset = 2, length = 3 };
}

namespace attribute_field {
enum : uint32_t {
  name = 1,
  float32 = 2,
  integer = 3,
  float64 = 4,
  text = 5,
  floats = 8,
  doubles = 9,
  integers = 10,
  texts = 11,
  tensors = 12,
  oldEncoding = 15,
  kind = 16,
  items = 17,
};
}

// What an attribute holds. Up to 16 these are the numbers of the element types.
namespace attribute_kind {
enum : int64_t { tensors = 19, tuple = 20, list = 21, stateMonad = 23, ioMonad = 24, none = 25, scalar = 39 };
}

}  // namespace opscope::mindir
