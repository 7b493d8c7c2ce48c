#include "formats/bundles.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/zip_archive.h"
#include "formats/flatbuffer/flat_table.h"
#include "formats/part_writer.h"

namespace opscope {
namespace {

constexpr size_t mostBundledFiles = 10'000;

std::string startOf(const FilePart& part, size_t count) {
  return part.file->read(part.bytes.first(std::min(count, part.bytes.size())));
}

bool holdsTflite(const FilePart& part) {
  const std::string start = startOf(part, 8);
  return start.size() == 8 && start.ends_with("TFL3");
}

void countBundledFile(size_t& count) {
  if (++count > mostBundledFiles) overLimit("it holds more than {} files", mostBundledFiles);
}

// The entries go by content, as those of language models have no extension. Bundles may hold bundles.
void addModelsInTask(const Folder& folder, const std::string& prefix, int depth, size_t& fileCount,
                     std::vector<BundledModel>& models) {
  constexpr int deepest = 4;
  if (depth > deepest) overLimit("its folders and bundles are nested more than {} deep", deepest);
  for (const std::string& name : folder.files()) {
    countBundledFile(fileCount);
    const FilePart part = folder.openPart(name);
    if (holdsTflite(part)) {
      models.push_back({prefix + name, folder, name});
    } else if (lowerExtension(name) == ".task") {
      withContext(inQuotes(name), [&] {
        addModelsInTask(Folder::inArchive(std::make_shared<ZipArchive>(part)), prefix + name + "/", depth + 1,
                        fileCount, models);
      });
    } else if (lowerExtension(name) == ".tflite") {
      malformed("{} is not a TFLite model", inQuotes(name));
    }
  }
  for (const std::string& name : folder.folders())
    addModelsInTask(folder.below(name), prefix + name + "/", depth + 1, fileCount, models);
}

struct LiteRtLmSection {
  enum Slot { Notes, Begin, End, Kind };
  enum : uint8_t { HoldsModel = 3, HoldsWeights = 7 };

  uint8_t kind = 0;
  std::string role = "prefill_decode";  // Pairs a model with its weights.
  Bytes bytes;
};

LiteRtLmSection readSection(const FlatTable& table, const MappedFile& file) {
  enum { Key, ValueKind, Value };
  constexpr uint8_t isText = 9;
  constexpr std::string_view rolePrefix = "tf_lite_";
  const auto begin = table.scalar<uint64_t>(LiteRtLmSection::Begin);
  LiteRtLmSection section{.kind = table.scalar<uint8_t>(LiteRtLmSection::Kind),
                          .bytes = file.slice(begin, table.scalar<uint64_t>(LiteRtLmSection::End) - begin)};
  for (const FlatTable& note : table.tables(LiteRtLmSection::Notes)) {
    if (lowerCase(note.string(Key)) != "model_type" || note.scalar<uint8_t>(ValueKind) != isText) continue;
    section.role = lowerCase(printable(note.table(Value).string(0), 100));
    if (section.role.starts_with(rolePrefix)) section.role.erase(0, rolePrefix.size());
    std::ranges::replace(section.role, '/', '_');
  }
  return section;
}

std::vector<LiteRtLmSection> sectionsOf(const MappedFile& file) {
  constexpr size_t versionAt = 8, headerEndAt = 24, headerAt = 32;
  constexpr int sectionListSlot = 1;
  uint32_t version = 0;
  uint64_t headerEnd = 0;
  file.read(file.slice(versionAt, sizeof version), &version);
  file.read(file.slice(headerEndAt, sizeof headerEnd), &headerEnd);
  if (version != 1) unsupported("it is version {} of .litertlm, and opscope reads version 1", version);
  const FlatBuffer header(file.slice(headerAt, headerEnd - headerAt));
  std::vector<LiteRtLmSection> sections;
  size_t count = 0;
  for (const FlatTable& table : header.root().table(sectionListSlot).tables(0)) {
    countBundledFile(count);
    sections.push_back(
        withContext(fmt::format("section {}", count - 1), [&] { return readSection(table, file); }));
  }
  return sections;
}

std::vector<BundledModel> modelsInLiteRtLm(const FilePtr& file) {
  const std::vector<LiteRtLmSection> sections = sectionsOf(*file);
  std::map<std::string, std::vector<Bytes>> weights;
  for (const LiteRtLmSection& section : sections) {
    if (section.kind == LiteRtLmSection::HoldsWeights) weights[section.role].push_back(section.bytes);
  }
  std::vector<BundledModel> models;
  DistinctNames names;
  for (const LiteRtLmSection& section : sections) {
    // The same kind of section may hold a program for one backend.
    if (section.kind != LiteRtLmSection::HoldsModel || !holdsTflite({file, section.bytes})) continue;
    const std::string name = names.claim(section.role) + ".tflite";
    std::map<std::string, Bytes> files = {{name, section.bytes}};
    // A model calls the section of its weights so. Of several, none is known to be the right one.
    if (weights[section.role].size() == 1) files["tflite_weights"] = weights[section.role][0];
    models.push_back({name, Folder::inArchive(std::make_shared<ZipArchive>(file, files)), name});
  }
  return models;
}

}  // namespace

std::vector<BundledModel> modelsInBundle(const FilePtr& file) {
  std::vector<BundledModel> models;
  const bool isNamedTask = lowerExtension(file->path()) == ".task";
  if (file->hasBytesAt(0, "LITERTLM")) {
    models = modelsInLiteRtLm(file);
  } else if (isZipArchive(*file) &&
             (isNamedTask || !file->hasBytesAt(0, "PK"))) {  // MediaPipe pads its start.
    size_t fileCount = 0;
    addModelsInTask(Folder::inArchive(file), "", 0, fileCount, models);
    if (!isNamedTask) return models;
  } else {
    return {};
  }
  if (models.empty()) malformed("the bundle holds no TFLite model");
  return models;
}

}  // namespace opscope
