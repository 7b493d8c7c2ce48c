#pragma once

#include <compare>
#include <string_view>

#include "tensor/dtype.h"

namespace opscope::mslite {

// A node's and a catalogue entry's version.
inline constexpr int32_t oldOperatorSet = 1;  // MSL0 and MSL1.
inline constexpr int32_t newOperatorSet = 2;  // MSL2.

DType dtypeFromNumber(int64_t number);  // Unknown for a number that names no type.

// The converter that wrote a file. It decides what some fields mean.
struct Release {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Release&) const = default;
};

// Only recent builds write no version, such as the converter in the Python package.
inline constexpr Release unnamedRelease{.major = INT32_MAX};

// From "MindSpore Lite 2.2.0".
Release parseRelease(std::string_view versionText);

}  // namespace opscope::mslite
