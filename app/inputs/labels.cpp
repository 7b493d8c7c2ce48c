#include "inputs/labels.h"

#include <nlohmann/json.hpp>

#include "base/data_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_table.h"
#include "formats/usage_notes.h"

namespace opscope {
namespace {

using Json = nlohmann::json;

// A tokenizer's table goes from text to number, or lists texts with their scores.
Json tokensByNumber(const Json& vocabulary, const Json& added) {
  Json table = Json::object();
  size_t next = 0;
  for (const auto& [token, entry] : vocabulary.items()) {
    if (vocabulary.is_array()) {
      table[std::to_string(next++)] = entry.at(0);
    } else {
      table[entry.dump()] = token;
    }
  }
  for (const Json& token : added) table[token.at("id").dump()] = token.at("content");
  return table;
}

std::vector<std::string> labelsInJson(const Json& whole) {
  const Json::json_pointer vocabulary("/model/vocab");
  const bool isVocabulary =
      whole.is_object() && !whole.empty() && std::ranges::all_of(whole, &Json::is_number_integer);
  const Json table = whole.contains("id2label") ? whole.at("id2label")
                     : whole.contains(vocabulary)
                         ? tokensByNumber(whole.at(vocabulary), whole.value("added_tokens", Json()))
                     : isVocabulary ? tokensByNumber(whole, {})
                                    : whole;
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

std::vector<std::string> labelsInText(const std::string& text, bool mustBeJson) {
  // A vocabulary may well start with "[PAD]".
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_structured() && mustBeJson) malformed("it is not a list or an object in JSON");
  std::vector<std::string> labels;
  try {
    if (json.is_structured()) labels = labelsInJson(json);
  } catch (const Json::exception&) {
    malformed("its table of tokens is damaged");
  }
  if (!json.is_structured()) labels = labelsInLines(text);
  if (labels.empty()) malformed("it holds no labels");
  return labels;
}

// Ultralytics writes them as Python prints a dict: {0: 'person', 1: "jack-o'-lantern"}.
std::vector<std::string> labelsInPythonDict(std::string_view text) {
  std::vector<std::string> labels;
  for (std::string key = "{0: "; text.starts_with(key) && text.size() > key.size();
       key = fmt::format(", {}: ", labels.size())) {
    text.remove_prefix(key.size());
    const size_t end = text.find(text[0], 1);
    if (end == std::string_view::npos) break;
    labels.emplace_back(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
  }
  return text == "}" ? labels : std::vector<std::string>();
}

}  // namespace

std::optional<size_t> Labels::axisIn(const Ints& shape) const {
  for (size_t axis = shape.size(); !names.empty() && axis-- > 0;) {
    if (shape[axis] == std::ssize(names)) return axis;
  }
  return std::nullopt;
}

Labels readLabels(const std::string& path) {
  return withContext(path, [&] {
    const FilePtr file = MappedFile::open(path);
    refuseLfsPointer(*file);
    return Labels{labelsInText(plainText(*file), lowerExtension(path) == ".json"), path};
  });
}

std::map<ValueId, Labels> labelsOfOutputs(const Model& model) {
  std::map<ValueId, Labels> found;
  for (const LabelFile& file : statedLabels(model)) {
    if (Labels labels{labelsInLines(file.text), file.name}; !labels.names.empty())
      found[file.output] = std::move(labels);
  }
  if (model.readVocabulary && model.whyNoGraph.empty())
    found[model.graphs[0].outputs.at(0)] = {model.readVocabulary(), "tokenizer.ggml.tokens"};
  return found;
}

std::vector<Labels> labelsAround(const Model& model) {
  std::vector<Labels> found;
  for (auto& [output, labels] : labelsOfOutputs(model)) found.push_back(std::move(labels));
  const auto attempt = [&](const std::function<Labels()>& read) {
    try {
      if (Labels labels = read(); labels.names.size() > 1) found.push_back(std::move(labels));
    } catch (const Error&) {
      // Nobody asked for this file, and most of that name hold something else.
    }
  };
  for (const auto& property : model.properties) {
    const std::string& text = property.second;
    if (property.first != "names" && property.first != "labels" && property.first != "id2label") continue;
    attempt([&] {
      return Labels{text.starts_with("{0: ") ? labelsInPythonDict(text) : labelsInText(text, true)};
    });
  }
  if (!model.dataFiles) return found;
  for (const char* name : {"labels.txt", "config.json", "tokenizer.json", "vocab.txt"}) {
    attempt([&] {
      const FilePtr file = model.dataFiles->folder().open(name);
      return Labels{labelsInText(plainText(*file), lowerExtension(name) == ".json"), file->path()};
    });
  }
  return found;
}

}  // namespace opscope
