#include "formats/gguf/gguf.h"

#include <algorithm>

#include "base/files.h"
#include "base/folder.h"
#include "formats/gguf/decoder_graph.h"
#include "formats/gguf/rules.h"
#include "formats/weight_files/weight_file.h"

// A GGUF file holds settings and weights. Its graph is rebuilt from them where all of them are understood.
namespace opscope::gguf {
namespace {

// With one token, attention would ignore its queries and keys.
constexpr int64_t usualSequence = 16;

void addGraph(Model& model, const Header& header, const StoredTensors& tensors) {
  if (!tensors.firstUnreadable.empty()) unsupported("{}", tensors.firstUnreadable);
  const Architecture architecture = readArchitecture(header);
  model.graphs.push_back(rebuildGraph(architecture, tensors));
  const std::optional<int64_t> most = architecture.longestSequence;
  model.dimensionRanges["sequence"] = {1, most, std::min(usualSequence, most.value_or(usualSequence))};
}

void read(Model& model, const Task& task) {
  const Header header = readHeader(model.file->bytes());
  model.formatName =
      fmt::format("GGUF v{}{}", header.dialect.version, header.dialect.isBigEndian ? " (big-endian)" : "");
  StoredTensors tensors = readTensors(model, header, task);
  for (const Setting& setting : header.settings) model.properties.emplace_back(setting.key, setting.text);
  if (!tensors.types.empty()) model.properties.emplace_back("tensor types", tensors.types);
  const Setting* tokens = header.find("tokenizer.ggml.tokens");
  if (const auto* list = tokens != nullptr ? std::get_if<Setting::List>(&tokens->value) : nullptr) {
    model.readVocabulary = [file = model.file, bytes = list->bytes, dialect = header.dialect] {
      return readStrings(asBytes(file->read(bytes)), dialect);
    };
  }
  try {
    addGraph(model, header, tensors);
  } catch (const Error& error) {
    model.whyNoGraph = error.what();
    model.properties.emplace_back("no graph", model.whyNoGraph);
    addTensorTree(model, std::move(tensors.all));
  }
}

// Any part stands for the first, which has the settings.
std::string firstPartFor(const Folder& folder, const std::string& name) {
  const std::optional<PartName> part = PartName::parse(name);
  return part && folder.has(name) && folder.has(part->ofPart(1)) ? part->ofPart(1) : "";
}

bool isLaterPart(const Folder& folder, const std::string& name) {
  const std::string first = firstPartFor(folder, name);
  return !first.empty() && first != name;
}

// Only a split model needs finding: its parts would otherwise count as several models.
std::string splitModelIn(const Folder& folder) {
  std::string first;
  for (const std::string& name : folder.files()) {
    if (lowerExtension(name) != ".gguf" || name.starts_with('.') || isLaterPart(folder, name)) continue;
    if (!first.empty() || !PartName::parse(name)) return "";
    first = name;
  }
  return first;
}

}  // namespace
}  // namespace opscope::gguf

namespace opscope {

Format ggufFormat() {
  return {.id = "gguf",
          .title = "GGUF",
          .extensions = {".gguf"},
          .match =
              [](const MappedFile& file) {
                return file.hasBytesAt(0, "GGUF") ? FormatMatch::Certain : FormatMatch::No;
              },
          .read = gguf::read,
          .rules = gguf::rules,
          .fileInFolder = gguf::splitModelIn,
          .fileForName = gguf::firstPartFor,
          .isPieceOfModel = gguf::isLaterPart};
}

}  // namespace opscope
