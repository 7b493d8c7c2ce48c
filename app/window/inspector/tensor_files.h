#pragma once

#include <string>

#include "window/inspector/tensor_picture.h"

namespace opscope::gui {

// By the path's ending: the whole tensor as .npy, the slice as .csv, or a picture of `kind` as .png.
void saveTensor(const std::string& path, const TensorSummary& summary, const Slice& slice,
                const PictureStyle& style, const Task& task);

}  // namespace opscope::gui
