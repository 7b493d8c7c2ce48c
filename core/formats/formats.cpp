#include "formats/formats.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/gguf/gguf.h"
#include "formats/keras/keras.h"
#include "formats/mindir/mindir.h"
#include "formats/mslite/mslite.h"
#include "formats/onnx/onnx_format.h"
#include "formats/pt2/pt2.h"
#include "formats/safetensors/safetensors.h"
#include "formats/samediff/samediff.h"
#include "formats/tensorflow/tensorflow.h"
#include "formats/tflite/tflite.h"
#include "formats/torch_save/torch_save.h"

namespace opscope {

std::span<const Format> allFormats() {
  static const std::vector<Format> formats = {tensorflowFormat(),  msliteFormat(),   onnxFormat(),
                                              pt2Format(),         tfliteFormat(),   samediffFormat(),
                                              kerasFormat(),       mindirFormat(),   ggufFormat(),
                                              safetensorsFormat(), torchSaveFormat()};
  return formats;
}

std::span<const Format> graphFormats() {
  const std::span<const Format> all = allFormats();
  return {all.begin(), std::ranges::find(all, false, &Format::hasGraph)};  // Those of weights come last.
}

bool hasGraph(const Model& model) {
  return model.whyNoGraph.empty() && std::ranges::none_of(allFormats(), [&](const Format& format) {
           return format.id == model.formatId && !format.hasGraph;
         });
}

void requireGraph(const Model& model, std::string_view purpose) {
  if (!model.whyNoGraph.empty()) {
    unsupported("{}: it opens only as weights, and {} needs a graph: {}", printable(model.path), purpose,
                model.whyNoGraph);
  }
  if (!hasGraph(model)) {
    wrongUsage("{}: it holds weights without a graph, and {} needs one; export the model with torch.export",
               printable(model.path), purpose);
  }
}

std::string formatTitles(std::string_view conjunction) {
  std::vector<std::string> titles;
  for (const Format& format : graphFormats()) titles.emplace_back(format.title);
  return fmt::format("{} {} {}", joined(std::span(titles).first(titles.size() - 1), ", "), conjunction,
                     titles.back());
}

const Format& formatById(std::string_view id) {
  std::vector<std::string> ids;
  for (const Format& format : allFormats()) {
    if (format.id == lowerCase(id)) return format;
    if (format.hasGraph) ids.emplace_back(format.id);
  }
  malformed("there is no format {}; the formats are {}", inQuotes(id), joined(ids, ", "));
}

}  // namespace opscope
