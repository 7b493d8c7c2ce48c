#include "formats/tflite/model_metadata.h"

#include <algorithm>

#include <fmt/format.h>
#include <cmath>

#include "base/changed_files.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/zip_archive.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tensors.h"
#include "formats/usage_notes.h"

namespace opscope::tflite {
namespace {

struct AboutModel {
  enum { Name, Description, Version, Subgraphs, Author, License };
};

struct AboutSubgraph {
  enum { Inputs = 2, Outputs = 3, InputSteps = 5 };
};

struct AboutTensor {
  enum { Name, Description, AxisNames, Content, Steps, Range, Files };
};

struct AboutFile {
  enum { Name, Description, Kind, Locale };
  enum : uint8_t { AxisLabels = 2 };
};

// A tensor's content and a step of processing are each a kind, and a table of that kind.
struct Variant {
  enum { Kind, Details };
  enum : uint8_t { Image = 2, Boxes = 3, Audio = 4 };
  enum : uint8_t { Normalization = 1, Threshold = 3 };
};

FlatTable metadataRoot(const FlatBuffer& buffer, Bytes bytes) {
  if (bytes.size() < 8 || !asText(bytes).substr(4).starts_with("M001"))
    malformed("it is damaged, or of a version that opscope does not read");
  return buffer.root();
}

FlatTable mainSubgraphOf(const FlatTable& root) {
  const std::vector<FlatTable> subgraphs = root.tables(AboutModel::Subgraphs);
  return subgraphs.empty() ? FlatTable() : subgraphs[0];
}

std::string nameAt(std::initializer_list<const char*> names, uint8_t code) {
  return code < names.size() ? names.begin()[code] : fmt::format("kind {}", code);
}

std::string numbersText(const std::vector<double>& numbers) {
  return numbers.size() == 1 ? fmt::format("{:g}", numbers[0])
                             : fmt::format("[{:g}]", fmt::join(numbers, ", "));
}

PixelNormalization normalizationIn(const FlatTable& step) {
  enum { Mean, Deviation };
  return {step.table(Variant::Details).numbers(Mean), step.table(Variant::Details).numbers(Deviation)};
}

std::string describeContent(const FlatTable& content) {
  enum { ColorSpace = 0, SampleRate = 0, BoxOrder = 0, BoxForm = 1, BoxUnit = 2 };
  const FlatTable details = content.table(Variant::Details);
  switch (content.scalar<uint8_t>(Variant::Kind)) {
    case Variant::Image:
      return nameAt({"image", "RGB image", "grey image"}, details.scalar<uint8_t>(ColorSpace));
    case Variant::Audio: return fmt::format("audio at {} Hz", details.scalar<uint32_t>(SampleRate));
    case Variant::Boxes:
      return fmt::format(
          "{} in {}, in the order {}",
          nameAt({"boxes", "boxes' edges", "boxes' corners and sizes", "boxes' centres and sizes"},
                 details.scalar<uint8_t>(BoxForm)),
          nameAt({"fractions", "pixels"}, details.scalar<uint8_t>(BoxUnit)),
          details.has(BoxOrder) ? toString(details.ints(BoxOrder)) : "[0, 1, 2, 3]");
    default: return "";
  }
}

std::string describeStep(const FlatTable& step) {
  const auto kind = step.scalar<uint8_t>(Variant::Kind);
  if (kind == Variant::Threshold)
    return fmt::format("scores count from {:g}", step.table(Variant::Details).scalar<float>(0));
  if (kind != Variant::Normalization)
    return nameAt(
        {"", "", "score calibration", "", "BERT tokenizer", "SentencePiece tokenizer", "regex tokenizer"},
        kind);
  const PixelNormalization normalization = normalizationIn(step);
  return fmt::format("(x - {}) / {}", numbersText(normalization.mean), numbersText(normalization.deviation));
}

std::string describeTensor(const FlatTable& tensor) {
  std::vector<std::string> parts = {tensor.string(AboutTensor::Name),
                                    describeContent(tensor.table(AboutTensor::Content))};
  for (const FlatTable& step : tensor.tables(AboutTensor::Steps)) parts.push_back(describeStep(step));
  for (const FlatTable& file : tensor.tables(AboutTensor::Files)) {
    parts.push_back(fmt::format(
        "{} in {}",
        nameAt({"data", "notes", "labels", "labels of its values", "calibration", "vocabulary", "index"},
               file.scalar<uint8_t>(AboutFile::Kind)),
        file.string(AboutFile::Name)));
  }
  parts.push_back(tensor.string(AboutTensor::Description));
  std::erase(parts, "");
  return joined(parts, "; ");
}

// Calls `use` with each input or output of the main graph and its description. They match by position, so
// a list of another length is stale.
void forEachDescribedPort(const Model& model, int slot,
                          const std::function<void(ValueId, const FlatTable&, const FilePart&)>& use) {
  if (model.formatId != "tflite" || !model.file || model.graphs.empty()) return;
  const std::vector<ValueId>& ports =
      slot == AboutSubgraph::Inputs ? model.graphs[0].inputs : model.graphs[0].outputs;
  walkMapping(*model.file, [&] {
    try {
      const FilePart content = contentOf(model);
      const FlatBuffer file(content.file, content.bytes);
      for (const FlatTable& entry : file.root().tables(ModelField::Metadata)) {
        if (entry.string(NamedIndexField::Name) != metadataName) continue;
        const Bytes bytes =
            TensorReader(file.root(), nullptr).buffer(entry.scalar<uint32_t>(NamedIndexField::Index));
        const FlatBuffer metadata(bytes);
        const std::vector<FlatTable> tensors = mainSubgraphOf(metadataRoot(metadata, bytes)).tables(slot);
        for (size_t i = 0; i < tensors.size() && tensors.size() == ports.size(); ++i)
          use(ports[i], tensors[i], content);
        return;
      }
    } catch (const Error&) {
      // Nobody asked for these notes, and the model works without them.
    }
  });
}

}  // namespace

void describeMetadata(Bytes metadata, Model& model) {
  const auto add = [&](const std::string& name, const std::string& text) {
    if (!text.empty()) model.properties.emplace_back(name, text);
  };
  const FlatBuffer buffer(metadata);
  const FlatTable root = metadataRoot(buffer, metadata);
  add("name", root.string(AboutModel::Name));
  add("about", root.string(AboutModel::Description));
  add("version", root.string(AboutModel::Version));
  add("author", root.string(AboutModel::Author));
  add("license", root.string(AboutModel::License));
  const FlatTable subgraph = mainSubgraphOf(root);
  for (const FlatTable& step : subgraph.tables(AboutSubgraph::InputSteps))
    add("inputs from", describeStep(step));
  for (const int slot : {AboutSubgraph::Inputs, AboutSubgraph::Outputs}) {
    int position = 0;
    for (const FlatTable& tensor : subgraph.tables(slot))
      add(fmt::format("{} {}", slot == AboutSubgraph::Inputs ? "input" : "output", position++),
          describeTensor(tensor));
  }
}

void describeAttachedFiles(const FilePart& content, Model& model) {
  constexpr size_t endRecordBytes = 22;
  if (content.bytes.size() < endRecordBytes ||
      !asText(content.bytes.last(endRecordBytes)).starts_with("PK\5\6"))
    return;
  try {
    const ZipArchive archive(content);
    std::vector<std::string> files;
    for (const auto& [name, entry] : archive.entries())
      files.push_back(fmt::format("{} ({})", name, formatBytes(static_cast<double>(entry.size))));
    if (!files.empty()) model.properties.emplace_back("attached files", joined(files, ", "));
  } catch (const Error& error) {
    model.problems.push_back({fmt::format("the files after the model: {}", error.what())});
  }
}

}  // namespace opscope::tflite

namespace opscope {

std::optional<PixelNormalization> statedNormalization(const Model& model, GraphId graph, ValueId input) {
  using namespace tflite;
  // The makers' libraries give an 8-bit input its pixels as they are.
  if (graph != 0 || !isFloat(model.graphs[0].values[input].declared.dtype)) return std::nullopt;
  std::optional<PixelNormalization> found;
  forEachDescribedPort(model, AboutSubgraph::Inputs,
                       [&](ValueId port, const FlatTable& tensor, const FilePart&) {
                         for (const FlatTable& step : tensor.tables(AboutTensor::Steps)) {
                           if (port == input && step.scalar<uint8_t>(Variant::Kind) == Variant::Normalization)
                             found = normalizationIn(step);
                         }
                       });
  const auto divides = [](double deviation) { return std::isnormal(deviation); };
  if (!found || found->mean.empty() || found->deviation.empty() ||
      !std::ranges::all_of(found->deviation, divides))
    return std::nullopt;
  return found;
}

std::vector<LabelFile> statedLabels(const Model& model) {
  using namespace tflite;
  constexpr uint64_t largestLabelFile = 16 << 20;
  constexpr size_t mostLabelFiles = 16;
  std::vector<LabelFile> found;
  std::optional<ZipArchive> archive;
  forEachDescribedPort(model, AboutSubgraph::Outputs,
                       [&](ValueId port, const FlatTable& tensor, const FilePart& content) {
                         for (const FlatTable& file : tensor.tables(AboutTensor::Files)) {
                           if (file.scalar<uint8_t>(AboutFile::Kind) != AboutFile::AxisLabels) continue;
                           if (!archive) archive.emplace(content);
                           const std::string name = file.string(AboutFile::Name);
                           if (found.size() < mostLabelFiles && archive->entries().contains(name) &&
                               archive->sizeOf(name) <= largestLabelFile)
                             found.push_back({port, name, plainText(*archive->unpack(name))});
                           return;  // Any further ones are translations.
                         }
                       });
  return found;
}

}  // namespace opscope
