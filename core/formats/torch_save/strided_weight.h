#pragma once

#include "base/file_part.h"
#include "tensor/weight.h"

namespace opscope {

// A view of a storage of little-endian elements, as PyTorch saves one. `strides` and `offset` count elements.
// `storage` is called at each load, which throws if the view does not lie inside it.
Weight stridedWeight(DType dtype, const Ints& shape, const Ints& strides, int64_t offset,
                     std::function<FilePart()> storage);

// How many elements a storage needs for such a view. Throws if these numbers describe none.
int64_t endOfView(const Ints& shape, const Ints& strides, int64_t offset);

}  // namespace opscope
