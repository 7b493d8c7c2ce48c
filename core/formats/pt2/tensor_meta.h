#pragma once

#include <functional>

#include "formats/pt2/json_fields.h"
#include "tensor/tensor_type.h"

// What the file says of each tensor: its type, its sizes, and how PyTorch lays it out.
namespace opscope::pt2 {

DType dtypeOfCode(int64_t code);

// What stands for a symbol such as s70.
using SymbolSizes = std::function<Dim(std::string_view name)>;

// A literal, or an expression in SymPy's constructor notation. Unknown where a Dim cannot hold it.
Dim readSize(const Json& size, const SymbolSizes& symbols);
TensorType readType(const Json& meta, const SymbolSizes& symbols);

// At the sizes of the export. Strides and offset count elements.
struct MemoryLayout {
  Ints sizes;
  Ints strides;
  int64_t offset = 0;

  // Whether a tensor of those sizes can share this one's memory, which decides if `reshape` copies.
  bool canBeViewedAs(const Ints& newSizes) const;
  // The axes from the slowest to the fastest. Nothing unless the tensor fills its memory from the start.
  std::optional<Ints> denseOrder() const;
};

MemoryLayout readLayout(const Json& meta);

}  // namespace opscope::pt2
