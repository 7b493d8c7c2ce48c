#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "analysis/extract/extract.h"
#include "analysis/overlays/overlay_sources.h"
#include "base/files.h"
#include "base/folder.h"
#include "formats/catalogs.h"
#include "formats/flatbuffer/flat_table.h"
#include "formats/formats.h"
#include "formats/mslite/fields.h"
#include "formats/protobuf/writer.h"
#include "formats/tensorflow/sorted_table.h"
#include "fuzz/programs/keras_pieces.h"
#include "fuzz/programs/program_pieces.h"
#include "fuzz/targets/targets.h"
#include "support/testing.h"
#include "tensor/npy.h"

// fuzz_seeds OUT FOLDER...: sorts the files in the folders into OUT/TARGET, by which reader takes them.
namespace opscope::fuzz {
namespace {

namespace fs = std::filesystem;

class Seeds {
 public:
  explicit Seeds(fs::path out) : out_(std::move(out)) {
    for (const Target& target : allTargets()) fs::create_directories(out_ / target.name);
  }

  void take(const fs::path& path) {
    const std::string content = test::readFile(path);
    if (path.extension() == ".index") return takeCheckpoint(path, content);
    if (content.starts_with(R"({"graph_module")")) return add("pt2", content);
    if (path.extension() == ".pt2") return takeProgram(*openModel(path));
    if (content.starts_with(R"({"class_name")")) return add("keras_config", content);
    if (path.extension() == ".keras") return takeKeras(path, content);
    if (path.string().ends_with(".h5.zip"))
      return add("keras", asText(Folder::inArchive(MappedFile::open(path)).open("model.h5")->bytes()));
    if (path.extension() == ".cpp" || path.extension() == ".h" || path.extension() == ".py") return;
    if (refusals_.attempt([&] { takeModel(readModel(MappedFile::inMemory("model", content)), content); }))
      return;
    if (refusals_.attempt([&] { takeTensors(path, content); })) return;
    refusals_.attempt([&] { addIf(!readCatalogFile(path).ops().empty(), "catalog", content); });
    refusals_.attempt([&] { addIf(!diagram::readOverlayFile(path).records.empty(), "overlay", content); });
  }

 private:
  void add(std::string_view target, std::string_view content) {
    constexpr size_t largest = 48 << 10;
    if (content.size() > largest) return;
    test::overwrite(out_ / target / fmt::format("{:016x}", std::hash<std::string_view>()(content)), content);
  }

  void addIf(bool wanted, std::string_view target, std::string_view content) {
    if (wanted) add(target, content);
  }

  // A recording holds hundreds of cases. Each alone is quicker to run, and more likely to be hit by a change.
  void takeModel(const ModelPtr& model, const std::string& content) {
    constexpr size_t worthSplitting = 4096;
    if (model->file->hasBytesAt(4, "ORTM")) return add("ort", content);
    if (model->formatId == "tflite" && !model->file->hasBytesAt(4, "TFL3")) return add("bundle", content);
    add(model->formatId, content);
    add(model->formatId, asText(model->file->bytes()));  // A text graph in binary.
    if (model->formatId == "mslite") takeCompressedWeights(*model);
    if (content.size() < worthSplitting) return;
    const GraphId roots = model->formatId == "tflite" ? static_cast<GraphId>(model->graphs.size()) : 1;
    for (GraphId root = 0; root < roots; ++root) {
      for (const ValueId output : model->graphs[root].outputs) {
        if (!model->graphs[root].values[output].weight)
          refusals_.attempt([&] { takePart(model, {{root}, output}); });
      }
    }
  }

  void takePart(const ModelPtr& model, const TensorRef& output) {
    const std::string path = scratchPath("part" + partExtension(*model));
    extractPart({.model = model, .run = {.root = output.scope.root}, .to = {output}, .path = path});
    add(model->formatId, test::readFile(path));
  }

  void takeProgram(const Model& model) {
    for (const std::string& program : programsOfOneNode(model)) add("pt2", program);
  }

  void takeKeras(const fs::path& path, const std::string& content) {
    add("keras", content);
    for (const std::string& config : kerasConfigsOfOneLayer(path)) add("keras_config", config);
  }

  void takeCompressedWeights(const Model& model) {
    using namespace mslite;
    const FlatBuffer buffer(model.file);
    for (const FlatTable& tensor : buffer.root().tables(root_field::tensors)) {
      const std::vector<FlatTable> channels = tensor.tables(tensor_field::quantParams);
      const auto bits = channels.empty() ? 8 : channels[0].scalar<int32_t>(quant_field::numBits, 8);
      if (bits == 8 && tensor.scalar<uint32_t>(tensor_field::compression) == 0 &&
          !tensor.flag(tensor_field::huffman))
        continue;
      // Whichever of these suits the data gets the furthest.
      for (uint8_t codec = 0; codec < WeightHeader::CodecCount; ++codec) {
        for (const uint8_t elementBytes : {1, 2, 4}) {
          const WeightHeader header{codec, elementBytes, static_cast<int8_t>(bits),
                                    static_cast<uint8_t>(channels.size()),
                                    static_cast<uint16_t>(product(tensor.ints(tensor_field::dims)))};
          add("weights", std::string(asText(std::as_bytes(std::span(&header, 1))))
                             .append(asText(tensor.bytes(tensor_field::data))));
        }
      }
    }
  }

  void takeTensors(const fs::path& path, const std::string& content) {
    if (!content.starts_with("PK")) return addIf(parseNpy(asBytes(content)).valid(), "npy", content);
    for (const auto& [name, tensor] : readNpz(path)) addIf(tensor.size() < 64, "npy", encodeNpy(tensor));
    add("npy", content);
  }

  void takeCheckpoint(fs::path path, const std::string& index) {
    const std::map<std::string, std::string> table = tensorflow::readSortedTable(*MappedFile::open(path));
    const std::string prefix = path.replace_extension().string();
    std::vector<fs::path> files(fs::directory_iterator(path.parent_path()), {});
    std::sort(files.begin(), files.end());
    wire::Writer folder;
    for (const fs::path& file : files) {
      if (file.string().starts_with(prefix + ".data-")) folder.text(DataShard, test::readFile(file));
    }
    add("checkpoint", wire::Writer(folder).text(IndexFile, index).data());
    add("checkpoint", wire::Writer(folder).text(IndexBlock, blockOf({table.begin(), table.end()})).data());
    for (const auto& [key, value] : table)
      folder.message(IndexEntry, wire::Writer().text(1, key).text(2, value));
    add("checkpoint", folder.data());
    const fs::path savedModel = path.parent_path().parent_path() / "saved_model.pb";
    if (fs::exists(savedModel)) folder.text(SavedModelFile, test::readFile(savedModel));
    if (fs::exists(prefix + ".meta")) folder.text(MetaGraphFile, test::readFile(prefix + ".meta"));
    add("checkpoint", folder.data());
  }

  fs::path out_;
  Refusals refusals_;
};

}  // namespace
}  // namespace opscope::fuzz

int main(int argc, char** argv) try {
  if (argc < 3) opscope::malformed("usage: fuzz_seeds OUT FOLDER...");
  opscope::fuzz::Seeds seeds(argv[1]);
  for (const char* folder : std::span(argv + 2, argv + argc)) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) seeds.take(entry.path());
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
