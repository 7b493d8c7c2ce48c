#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "core/formats/weights/made_files.h"
#include "formats/formats.h"
#include "model/tensor_tree.h"
#include "support/seeds.h"
#include "tensor/convert.h"
#include "tensor/npy.h"

// The recorded files are from tools/record/weight_files.py.
namespace opscope::test {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string recorded(const std::string& name) { return testFile("core/formats/weights/recorded/" + name); }
ModelPtr modelOf(std::string content) { return readModel(memoryFile("weights", std::move(content))); }

const Weight& weightNamed(const Model& model, const std::string& name) {
  for (const ValueInfo& value : model.graphs[0].values) {
    if (value.name == name) return *value.weight;
  }
  throw std::runtime_error("no tensor " + name);
}

std::vector<std::string> namesIn(const Model& model) {
  std::vector<std::string> names;
  names.reserve(model.graphs[0].values.size());
  for (const ValueInfo& value : model.graphs[0].values) names.push_back(value.name);
  return names;
}

// A file in the form from before PyTorch 1.6, with no storages.
std::string savedPickle(const std::string& pickle) {
  return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N."s + pickle + ".].";
}

class RecordedWeights : public testing::TestWithParam<const char*> {};

TEST_P(RecordedWeights, HoldPyTorchsValues) {
  const std::string name = GetParam();
  const ModelPtr model = openModel(recorded(name));
  const NamedTensors expected = readNpz(recorded(name.substr(0, name.find_first_of("-.")) + ".npz"));
  EXPECT_FALSE(hasGraph(*model));
  EXPECT_TRUE(model->problems.empty());
  ASSERT_EQ(model->graphs[0].values.size(), expected.size());
  for (const auto& [key, values] : expected) {
    const Tensor read = weightNamed(*model, key).load();
    const bool isWidened = key == "bfloat16" || key.starts_with("float8");
    ASSERT_EQ(read.dtype() != values.dtype(), isWidened) << key;
    const Tensor compared = isWidened ? convert(read, DType::Float32) : read;
    EXPECT_EQ(compared.shape(), values.shape()) << key;
    EXPECT_EQ(asText(compared.bytes()), asText(values.bytes())) << key;
  }
}

INSTANTIATE_TEST_SUITE_P(, RecordedWeights,
                         testing::Values("types.safetensors", "types.pt", "types-old.pt",
                                         "types-protocol5.pt", "views.pt", "views-old.pt",
                                         "views-protocol5.pt", "checkpoint.pt", "checkpoint-old.pt",
                                         "checkpoint-protocol5.pt", "module.pt", "module.bin.index.json"));

TEST(TorchSave, TiedTensorsAreOneWeightAndOtherViewsAreNot) {
  const ModelPtr model = openModel(recorded("views.pt"));
  EXPECT_EQ(weightNamed(*model, "tied").identity(), weightNamed(*model, "base").identity());
  EXPECT_NE(weightNamed(*model, "parameter").identity(), weightNamed(*model, "base").identity());
}

TEST(TorchSave, ShowsACheckpointsPlainValues) {
  const ModelPtr model = openModel(recorded("checkpoint.pt"));
  EXPECT_THAT(model->properties, Contains(Pair("epoch", "3")));
  EXPECT_THAT(model->properties, Contains(Pair("args", "an object of argparse.Namespace")));
}

TEST(TorchSave, ReadsSparseMetaAndPackedTensors) {
  const ModelPtr model = openModel(recorded("rare.pt"));
  EXPECT_THAT(weightNamed(*model, "sparse.indices").load().toDoubles(), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(weightNamed(*model, "sparse.values").load().toDoubles(), ElementsAre(2, 3));
  EXPECT_THAT(weightNamed(*model, "float4").load().toDoubles(), ElementsAre(0.5, 1, 6, -6));
  EXPECT_THAT(weightNamed(*model, "meta").shape(), ElementsAre(3, 4));
  EXPECT_TRUE(failsWith("meta device", [&] { weightNamed(*model, "meta").load(); }));
}

TEST(TorchSave, NotesACallAndDoesNotMakeIt) {
  const ScratchFolder folder;
  const std::string path = folder.path("made");
  const std::string text = "X" + withLength(path).substr(0, 4) + path;
  const ModelPtr model = modelOf(savedPickle("cos\nmkdir\n" + text + "\x85R"));
  EXPECT_THAT(model->properties, ElementsAre(Pair("holds", "an object of os.mkdir")));
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(TorchSave, EndsOnPicklesThatLoopOrNestDeeply) {
  EXPECT_TRUE(modelOf(savedPickle("]q\0h\0a"s))->graphs[0].values.empty());
  EXPECT_TRUE(
      failsWith("nested past the limit", [] { modelOf(savedPickle("N" + std::string(5000, '\x85'))); }));
  EXPECT_TRUE(failsWith("has not made", [] { modelOf(savedPickle("h\x05")); }));
}

TEST(Safetensors, SortsNumbersAsNumbersAndFoldsLayersThatRepeat) {
  const Tensor one = floats({1}, {1}), two = floats({2}, {1, 2});
  const ModelPtr model = modelOf(safetensorsOf(
      {{"h.8.b", one}, {"h.8.w", two}, {"h.9.b", one}, {"h.9.w", two}, {"h.10.b", two}, {"h.10.w", two}}));
  EXPECT_THAT(namesIn(*model), ElementsAre("h.8.b", "h.8.w", "h.9.b", "h.9.w", "h.10.b", "h.10.w"));
  const TensorTree tree(model->graphs[0]);
  const std::vector<TensorTree::Run> layers = tree.childrenOf(tree.branches[0].children.at(0), true);
  ASSERT_EQ(layers.size(), 2);
  EXPECT_EQ(layers[0].label, "8 to 9");
  EXPECT_EQ(tree.branches[0].elements, 10);
}

TEST(Safetensors, NamesWhatIsWrongWithAHeader) {
  const auto entry = [](const std::string& fields) { return R"({"w":{"dtype":"F32",)" + fields + "}}"; };
  for (const auto& pair : std::vector<std::pair<std::string, std::string>>{
           {entry(R"("shape":[3],"data_offsets":[0,8])"), "cannot have 8 bytes"},
           {entry(R"("shape":[-2],"data_offsets":[0,8])"), "no list of counts"},
           {entry(R"("shape":[2],"data_offsets":[8,0])"), "its start and end"},
           {entry(R"("shape":[2],"data_offsets":[0,8]},"v":{"dtype":"F32","shape":[1],"data_offsets":[4,8])"),
            "overlaps"},
           {R"({"w":{"dtype":)", "damaged or cut short"}}) {
    EXPECT_TRUE(failsWith(pair.second, [&] { modelOf(withLength(pair.first) + std::string(8, '\0')); }));
  }
}

TEST(Safetensors, AFileThatIsCutShortGivesWhatIsLeft) {
  const std::string whole = safetensorsOf({{"a", floats({1}, {7})}, {"b", floats({2}, {1, 2})}});
  const ModelPtr model = modelOf(whole.substr(0, whole.size() - 1));
  EXPECT_THAT(model->problems.at(0).text, HasSubstr("cut short"));
  EXPECT_THAT(weightNamed(*model, "a").load().toDoubles(), ElementsAre(7));
  EXPECT_TRUE(failsWith("cut short", [&] { weightNamed(*model, "b").load(); }));
}

TEST(Safetensors, ReadsATensorPastEightGibibytes) {
  constexpr int64_t gap = int64_t{8} << 30;
  const nlohmann::json header = {
      {"large", {{"dtype", "U8"}, {"shape", {gap}}, {"data_offsets", {0, gap}}}},
      {"last", {{"dtype", "U8"}, {"shape", {2}}, {"data_offsets", {gap, gap + 2}}}}};
  const ScratchFolder folder;
  const std::string path = folder.write("large.safetensors", withLength(header.dump()));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) + gap);
  std::ofstream(path, std::ios::app) << "\x05\x06";
  EXPECT_THAT(weightNamed(*openModel(path), "last").load().toDoubles(), ElementsAre(5, 6));
}

TEST(Shards, OpenByFolderOrIndexAndKeepTheNamesOfWhatIsMissing) {
  const ScratchFolder folder;
  const std::string first =
      folder.write("m/m-00001-of-00002.safetensors", safetensorsOf({{"a", floats({}, {1})}}));
  const std::string second =
      folder.write("m/m-00002-of-00002.safetensors", safetensorsOf({{"b", floats({}, {2})}}));
  folder.write("outside.safetensors", safetensorsOf({{"c", floats({}, {3})}}));
  const std::string index = folder.write("m/m.safetensors.index.json",
                                         "\xef\xbb\xbf"
                                         R"({"weight_map": {
    "a": "m-00001-of-00002.safetensors", "b": "m-00002-of-00002.safetensors", "c": "../outside.safetensors",
    "d": "m-00001-of-00002.safetensors"}})");
  const ModelPtr model = openModel(folder.path("m"));
  EXPECT_THAT(namesIn(*model), ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(weightNamed(*model, "b").load().toDoubles(), ElementsAre(2));
  EXPECT_TRUE(failsWith("outside the model's folder", [&] { weightNamed(*model, "c").load(); }));
  EXPECT_TRUE(failsWith("which lacks it", [&] { weightNamed(*model, "d").load(); }));
  EXPECT_THAT(openModel(first)->problems.at(0).text, HasSubstr("one shard of several"));
  std::filesystem::remove(second);
  EXPECT_TRUE(failsWith("m-00002-of-00002", [&] { weightNamed(*openModel(index), "b").load(); }));
}

// Whether all of its tensors were read.
bool readsWhole(const std::string& content) {
  try {
    const ModelPtr model = readModel(MappedFile::inMemory("weights", content));
    for (const ValueInfo& value : model->graphs[0].values) {
      if (value.weight->size() < 1 << 16) value.weight->load();
    }
    return true;
  } catch (const Error& error) {
    EXPECT_NE(error.kind, ErrorKind::Internal) << error.what();
    return false;
  }
}

TEST(WeightFiles, SurvivesAnyCutOrChangedByte) {
  for (const char* name : {"types.safetensors", "views.pt", "views-old.pt", "rare.pt", "module.pt"}) {
    const std::string whole = readFile(recorded(name));
    for (size_t at = 0; at < whole.size(); ++at) {
      // A ZIP64 archive says nothing in its last record that it has not said before.
      const bool hasLostNothing = whole.starts_with("PK") && at > whole.rfind("PK\5\6");
      EXPECT_TRUE(!readsWhole(whole.substr(0, at)) || hasLostNothing) << name << " cut at " << at;
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
      readsWhole(changed);
    }
  }
}

}  // namespace
}  // namespace opscope::test
