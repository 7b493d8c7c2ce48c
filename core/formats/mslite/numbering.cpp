#include "formats/mslite/numbering.h"

#include <array>
#include <charconv>

namespace opscope::mslite {

DType dtypeFromNumber(int64_t number) {
  using enum DType;
  constexpr int64_t firstNumeric = 30;
  // Each family starts with a type of unstated width, which the runtime takes as 32 bits.
  constexpr std::array numeric = {Bool,   Int32,  Int8,   Int16,   Int32,   Int64,   UInt32, UInt8,
                                  UInt16, UInt32, UInt64, Float32, Float16, Float32, Float64};
  if (number == 12) return String;
  if (number == 17) return Variant;
  if (number < firstNumeric || number >= firstNumeric + std::ssize(numeric)) return Unknown;
  return numeric[number - firstNumeric];
}

Release parseRelease(std::string_view versionText) {
  constexpr std::string_view prefix = "MindSpore Lite ";
  if (!versionText.starts_with(prefix)) return unnamedRelease;
  Release release;
  const char* end = versionText.data() + versionText.size();
  const char* dot = std::from_chars(versionText.data() + prefix.size(), end, release.major).ptr;
  if (dot != end) std::from_chars(dot + 1, end, release.minor);
  return release;
}

}  // namespace opscope::mslite
