#pragma once

#include "tensor/tensor.h"

namespace opscope {

// How many elements files pack into a byte: 4 or 2 for the 2-bit and 4-bit types, else 1.
int elementsPerByte(DType dtype);

// Gives each element of such a type its own byte. The first of a byte is in its lowest bits. Throws if there
// are too few bytes.
Tensor unpackNarrow(DType dtype, const Ints& shape, Bytes packed);

// The elements as files hold them: the reverse of unpackNarrow, and the tensor's own bytes for wider types.
std::string packedBytes(const Tensor& tensor);

}  // namespace opscope
