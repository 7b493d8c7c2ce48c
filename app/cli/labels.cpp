#include "cli/labels.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_table.h"

namespace opscope::cli {
namespace {

// Hugging Face's config.json, its id2label alone, or a list.
std::vector<std::string> labelsInJson(const nlohmann::json& whole) {
  const nlohmann::json& table =
      whole.is_object() && whole.contains("id2label") ? whole.at("id2label") : whole;
  std::vector<std::string> labels;
  labels.reserve(table.size());
  for (size_t id = 0; id < table.size(); ++id) {
    const auto entry =
        table.is_array() ? table.begin() + static_cast<int64_t>(id) : table.find(std::to_string(id));
    if (entry == table.end() || !entry->is_string())
      malformed("it has no label for class {}; give a list of texts, or a config.json with id2label", id);
    labels.push_back(entry->get<std::string>());
  }
  return labels;
}

std::vector<std::string> labelsInLines(std::string_view text) {
  std::vector<std::string> labels;
  while (!text.empty()) labels.emplace_back(trimmed(takeLine(text)));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

}  // namespace

Option labelsOption() {
  return {"--labels", "FILE", "The names of the classes: one on each line, or a config.json with id2label"};
}

std::vector<std::string> labelsFrom(const Arguments& arguments) {
  if (!arguments.has("--labels")) return {};
  const std::string path = arguments.text("--labels");
  return withContext(path, [&] {
    const FilePtr file = MappedFile::open(path);
    refuseLfsPointer(*file);
    const std::string text = plainText(*file);
    // A vocabulary may well start with "[PAD]".
    const nlohmann::json json = nlohmann::json::parse(text, nullptr, false);
    if (!json.is_structured() && lowerExtension(path) == ".json")
      malformed("it is not a list or an object in JSON");
    std::vector<std::string> labels = json.is_structured() ? labelsInJson(json) : labelsInLines(text);
    if (labels.empty()) malformed("it holds no labels");
    return labels;
  });
}

}  // namespace opscope::cli
