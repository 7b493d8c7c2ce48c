#include "formats/keras/release.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace opscope::keras {
namespace {

constexpr std::string_view producerPrefix = "Keras ";

Release parseRelease(std::string_view text) {
  Release release{};
  for (int& part : release) {
    std::from_chars(text.data(), text.data() + text.size(), part);
    text.remove_prefix(std::min(text.find('.'), text.size() - 1) + 1);
  }
  return release;
}

}  // namespace

void setRelease(Model& model, const std::string& version) {
  const int major = parseRelease(version)[0];
  if (major == 0) malformed("it does not say which Keras wrote it");
  if (major != 2 && major != 3)
    unsupported("Keras {} wrote it, and opscope reads the files of Keras 2 and 3", printable(version, 40));
  model.properties.emplace_back("Producer", std::string(producerPrefix) + version);
}

Release releaseOf(const Model& model) {
  for (const auto& [key, text] : model.properties) {
    if (key == "Producer") return parseRelease(std::string_view(text).substr(producerPrefix.size()));
  }
  return {};
}

}  // namespace opscope::keras
