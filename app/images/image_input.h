#pragma once

#include "inputs/input_source.h"

namespace opscope {

// Throws if the file is not an image that Qt reads, or if `expected` is not the type of an image.
LoadedInput loadImage(const MappedFile& file, const ImageOptions& options, const TensorType& expected);

}  // namespace opscope
