#pragma once

#include "engine/strided_layout.h"

namespace opscope {

struct BlockCodec;

// A product's weights as a matrix, with a row for each term of the sums and a column for each result. An
// element lies at terms.offsetOf(term) + columns.offsetOf(column).
struct MatrixWalk {
  StridedLayout terms;
  StridedLayout columns;
};

// How a product finds its weights in what a file stores: (code - zero point) * scale. The arithmetic is in
// float32, or for a product of integers exact and without a scale. Floats have neither parameter.
struct WeightEncoding {
  struct Parameter {
    int input;  // Of the group: Float32, or Int16 for a product of integers.
    MatrixWalk walk;
    int64_t block;  // So many consecutive terms share a value.
  };

  Ints shape;        // Of the weights, as the primitive takes them.
  DType codeType;    // Codes of 2 or 4 bits are packed, the first in a byte's lowest bits.
  MatrixWalk codes;  // Counted in codes.
  std::optional<Parameter> zeroPoints;
  std::optional<Parameter> scales;
  DType roundedTo = DType::Float32;  // What the weights pass through before they are multiplied.
  // If set, the UInt8 input holds its blocks. `codes` is then counted in elements, and each column is whole
  // blocks in a row.
  const BlockCodec* blocks = nullptr;
};

}  // namespace opscope
