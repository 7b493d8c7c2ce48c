#pragma once

#include "tensor/block_codec.h"
#include "tensor/dtype.h"

// The types of a GGUF tensor, by their number in the file.
namespace opscope::gguf {

DType plainType(uint32_t id);              // Unknown unless its elements are stored one by one.
const BlockCodec* blockType(uint32_t id);  // Null for a plain or unknown type.

}  // namespace opscope::gguf
