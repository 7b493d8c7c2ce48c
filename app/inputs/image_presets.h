#pragma once

#include <array>

namespace opscope {

// The usual ranges of an image's pixels, as --image-mean and --image-scale take them.
struct ImagePreset {
  const char* title;
  const char* mean;
  const char* scale;
};

inline constexpr std::array<ImagePreset, 4> imagePresets = {
    {{"0 to 255", "", ""},
     {"0 to 1", "0", "1/255"},
     {"-1 to 1", "127.5", "1/127.5"},
     {"ImageNet, RGB", "123.675, 116.28, 103.53", "1/58.395, 1/57.12, 1/57.375"}}};

}  // namespace opscope
