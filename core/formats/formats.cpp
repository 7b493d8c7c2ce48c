#include "formats/formats.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/mslite/mslite.h"
#include "formats/onnx/onnx_format.h"
#include "formats/pt2/pt2.h"
#include "formats/samediff/samediff.h"
#include "formats/tensorflow/tensorflow.h"
#include "formats/tflite/tflite.h"

namespace opscope {

std::span<const Format> allFormats() {
  static const std::vector<Format> formats = {tensorflowFormat(), msliteFormat(), onnxFormat(),
                                              pt2Format(),        tfliteFormat(), samediffFormat()};
  return formats;
}

std::string formatTitles(std::string_view conjunction) {
  std::vector<std::string> titles;
  for (const Format& format : allFormats()) titles.emplace_back(format.title);
  return fmt::format("{} {} {}", joined(std::span(titles).first(titles.size() - 1), ", "), conjunction,
                     titles.back());
}

const Format& formatById(std::string_view id) {
  std::vector<std::string> ids;
  for (const Format& format : allFormats()) {
    if (format.id == lowerCase(id)) return format;
    ids.emplace_back(format.id);
  }
  malformed("there is no format {}; the formats are {}", inQuotes(id), joined(ids, ", "));
}

}  // namespace opscope
