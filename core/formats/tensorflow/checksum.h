#pragma once

#include "base/mapped_file.h"

namespace opscope::tensorflow {

// CRC-32C, rotated and offset as TensorFlow's files store it.
uint32_t maskedChecksum(Bytes bytes);

// A little-endian integer of up to eight bytes.
uint64_t littleEndian(Bytes bytes);

}  // namespace opscope::tensorflow
