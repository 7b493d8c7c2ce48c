#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/protobuf/wire.h"
#include "formats/tensorflow/checksum.h"
#include "formats/tensorflow/sorted_table.h"
#include "runner/inputs.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/testing.h"
#include "tensor/npy.h"

// The files that tools/record/tensorflow_files.py had TensorFlow write.
namespace opscope {
namespace {

namespace fs = std::filesystem;
using test::failsWith;
using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::string_literals;

std::string recorded(const std::string& name) {
  return test::testFile("core/formats/tensorflow/recorded/" + name);
}

// Runs the model at `path` on the recorded inputs of `name`. Throws if it cannot.
void expectRecordedResults(const std::string& name, const std::string& path) {
  const ModelPtr model = openModel(path);
  const Signature* signature = model->signature("");
  RunOptions options{.root = rootGraph(signature)};
  const auto find = [&](const std::string& key) {
    return resolveName(*model, options.root, signature, key.substr(key.find('/') + 1),
                       key.starts_with("in/"))[0]
        .ref;
  };
  const NamedTensors arrays = readNpz(recorded(name + ".npz"));
  for (const auto& [key, tensor] : arrays) {
    if (key.starts_with("in/")) options.feeds[find(key)] = tensor;
  }
  ASSERT_GT(arrays.size(), options.feeds.size());
  Session session(model, options);
  const Inference inferred = inferShapes(*model, options.root);
  for (const auto& [key, tensor] : arrays) {
    if (key.starts_with("in/")) continue;
    EXPECT_TRUE(test::isClose(session.run({find(key)})[0], tensor)) << key;
    const Dims shape = inferred.types[find(key).value].shape.value_or(toDims(tensor.shape()));
    ASSERT_EQ(shape.size(), tensor.shape().size()) << key;
    for (int axis = 0; axis < tensor.rank(); ++axis)
      EXPECT_FALSE(shape[axis].differsFrom(tensor.shape()[axis])) << key;
  }
}

// A copy of a recorded folder, for tests that damage it.
struct Copy {
  explicit Copy(std::string name) : name(std::move(name)) {
    fs::copy(recorded(this->name), folder.path(), fs::copy_options::recursive);
  }
  void run() const { expectRecordedResults(name, folder.path()); }

  std::string name;
  test::ScratchFolder folder;
};

using TensorFlowFiles = testing::TestWithParam<std::string>;

TEST_P(TensorFlowFiles, GiveTensorFlowsResults) {
  const std::string& path = GetParam();
  expectRecordedResults(path.substr(0, path.find('/')), recorded(path));
  EXPECT_THAT(openModel(recorded(path))->problems, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Recorded, TensorFlowFiles,
                         testing::Values("module", "module/saved_model.pb", "no_signature", "keras_export",
                                         "no_saver", "no_saver_or_signature", "text_init_op",
                                         "dataflow/model.pb", "functional/model.pb", "checkpoint",
                                         "checkpoint/checkpoint", "checkpoint/model.ckpt-12.meta",
                                         "checkpoint/model.ckpt-12.index", "checkpoint/model.ckpt-12",
                                         "checkpoint/model.ckpt",
                                         "checkpoint/model.ckpt-12.data-00001-of-00002", "graph_log",
                                         "traced_log", "graph_log/train/events.out.tfevents.1"));

TEST(SavedModel, ServesItsDefaultSignatureFirstAndSetsTheSaverAside) {
  const ModelPtr model = openModel(recorded("module"));
  ASSERT_EQ(model->signatures.size(), 2);
  EXPECT_EQ(model->signatures[0].name, "serving_default");
  const Graph& graph = model->graphs[0];
  ASSERT_EQ(graph.inputs.size(), 1);
  EXPECT_EQ(graph.values[graph.inputs[0]].declared.toString(), "float32[?, 3]");
  std::vector<Role> callRoles;
  for (const Node& node : graph.nodes) {
    if (node.op == "StatefulPartitionedCall") callRoles.push_back(node.role);
  }
  EXPECT_THAT(callRoles, ElementsAre(Role::Call, Role::Call, Role::Plumbing, Role::Plumbing));

  const Tensor labels = Session(model, {}).run({{{}, model->signature("labels")->outputs[0].value}})[0];
  EXPECT_THAT(std::vector(labels.strings().begin(), labels.strings().end()), ElementsAre("cat", "dog"));
}

TEST(SavedModel, CountsEachVariableOnceWithoutASaver) {
  for (const char* name : {"no_signature", "no_saver", "no_saver_or_signature"}) {
    const ModelPtr model = openModel(recorded(name));
    std::set<std::string> keys;
    for (const ValueInfo& value : model->graphs[0].values) {
      if (value.isVariable()) keys.insert(value.variableKey);
    }
    EXPECT_EQ(keys.size(), 4) << name;
  }
}

TEST(Checkpoint, OpensWithoutItsGraph) {
  const Copy copy("checkpoint");
  fs::remove(copy.folder.path("model.ckpt-12.meta"));
  const ModelPtr model = openModel(copy.folder.path());
  const Graph& graph = model->graphs[0];
  ASSERT_EQ(graph.nodes.size(), 2);
  EXPECT_EQ(graph.nodes[0].name, "kernel");
  EXPECT_EQ(graph.values[0].weight->load().shape(), (Ints{2, 70}));
}

TEST(Checkpoint, IsNeverReplacedByInitializers) {
  for (const auto& [name, file] : {std::pair("checkpoint", "model.ckpt-12.index"),
                                   std::pair("checkpoint", "model.ckpt-12.data-00001-of-00002"),
                                   std::pair("module", "variables/variables.index"),
                                   std::pair("no_saver", "variables/variables.index")}) {
    const Copy copy(name);
    ASSERT_TRUE(fs::remove(copy.folder.path(file)));
    const ModelPtr model = openModel(copy.folder.path());
    ASSERT_EQ(model->problems.size(), 1);
    EXPECT_THAT(model->problems[0].text, HasSubstr(file));
    EXPECT_TRUE(failsWith(file, [&] { copy.run(); }));
  }
}

TEST(Checkpoint, IsNotNeededForShapes) {
  const Copy copy("checkpoint");
  const auto outputType = [&] {
    const ModelPtr model = openModel(copy.folder.path());
    return inferShapes(*model, 0).types[model->graphs[0].outputs.at(0)];
  };
  const TensorType whole = outputType();
  ASSERT_TRUE(whole.shape && fs::remove(copy.folder.path("model.ckpt-12.index")));
  EXPECT_EQ(outputType().toString(), whole.toString());
}

TEST(Checkpoint, RefusesDamagedData) {
  for (const auto& [file, message] : {std::pair("model.ckpt-12.data-00000-of-00002", "checksum"),
                                      std::pair("model.ckpt-12.index", "damaged")}) {
    const Copy copy("checkpoint");
    std::string bytes = test::readFile(copy.folder.path(file));
    bytes[20] ^= 1;
    copy.folder.write(file, bytes);
    EXPECT_TRUE(failsWith(message, [&] { copy.run(); }));
  }
}

TEST(Checkpoint, IsFoundAfterItsFolderHasMoved) {
  const Copy copy("checkpoint");
  fs::rename(copy.folder.path("model.ckpt-12.meta"), copy.folder.path("model.ckpt-0.meta"));
  copy.folder.write("checkpoint", R"(model_checkpoint_path: "C:\\runs\\model.ckpt-12")");
  copy.run();
}

// The recorded checkpoint, in a folder that has no file "checkpoint" and to which more are added.
struct CheckpointChoice : testing::Test {
  CheckpointChoice() { fs::remove(path("checkpoint")); }

  std::string path(const std::string& name) const { return copy.folder.path(name); }

  void add(const std::string& prefix, bool withGraph = false) const {
    for (const char* end : {".index", ".data-00000-of-00002", ".data-00001-of-00002", ".meta"}) {
      if (withGraph || end != ".meta"s) fs::copy(path("model.ckpt-12") + end, path(prefix) + end);
    }
  }

  void makeGraphBare(const std::string& name) const {
    const std::string metaGraph = test::readFile(path("model.ckpt-12.meta"));
    copy.folder.write(name, std::string(asText(wire::Message(asBytes(metaGraph)).message(2).bytes())));
    fs::remove(path("model.ckpt-12.meta"));
  }

  // What a run says of its variables.
  std::string notes(const std::string& name) const {
    const ModelPtr model = openModel(path(name));
    Session session(model, {});
    session.run({resolveName(*model, 0, nullptr, "y")[0].ref});
    return joined(summarizeNotes(session.notes()), "\n");
  }

  auto names(const std::string& prefix) const { return HasSubstr("checkpoint '" + path(prefix) + "'"); }

  Copy copy{"checkpoint"};
};

TEST_F(CheckpointChoice, IsNamedByTheRunOfABareGraph) {
  makeGraphBare("graph.pb");
  add("model.ckpt-9");
  EXPECT_THAT(notes("graph.pb"), names("model.ckpt-12"));
  EXPECT_THAT(notes("graph.pb"), HasSubstr("one of 2"));
  copy.folder.write("checkpoint", "model_checkpoint_path: 'model.ckpt-9'");
  EXPECT_THAT(notes("graph.pb"), names("model.ckpt-9"));
  add("graph.ckpt");
  EXPECT_THAT(notes("graph.pb"), names("graph.ckpt"));
}

TEST_F(CheckpointChoice, IsTheLatestThoughAnEarlierOneHasTheGraph) {
  add("model.ckpt-100");
  add("model.ckpt-50");
  EXPECT_THAT(notes(""), names("model.ckpt-100"));
  EXPECT_THAT(notes("model.ckpt"), names("model.ckpt-100"));
  EXPECT_THAT(notes("model.ckpt-50"), names("model.ckpt-50"));
  EXPECT_THAT(notes("model.ckpt-12.meta"), names("model.ckpt-12"));
}

TEST_F(CheckpointChoice, IsMadeByThePrefixForTheFoldersBareGraph) {
  makeGraphBare("graph.pbtxt");
  add("model.ckpt-9");
  EXPECT_THAT(notes("model.ckpt-9"), names("model.ckpt-9"));
}

TEST_F(CheckpointChoice, IsNeverOneThatHasItsOwnGraph) {
  add("model.ckpt-100", true);
  fs::remove(path("model.ckpt-12.index"));
  EXPECT_TRUE(failsWith("model.ckpt-12.index", [&] { notes("model.ckpt-12.meta"); }));
}

TEST_F(CheckpointChoice, IsNotGuessed) {
  add("best", true);
  EXPECT_TRUE(failsWith("several checkpoints", [&] { notes(""); }));
  EXPECT_THAT(notes("best"), names("best"));
  makeGraphBare("graph.pb");
  EXPECT_THAT(notes("graph.pb"), HasSubstr("not trained ones"));
  EXPECT_THAT(openModel(path("graph.pb"))->problems.at(0).text, HasSubstr("none of the 2 checkpoints"));
  copy.folder.write("checkpoint", "model_checkpoint_path: 'gone'");
  EXPECT_THAT(openModel(path("graph.pb"))->problems.at(0).text, HasSubstr("gone.index"));
}

TEST(Checkpoint, ReadsASnappyIndex) {
  const auto block = [](const std::string& content, char compression) {
    const uint32_t checksum = tensorflow::maskedChecksum(asBytes(content + compression));
    return content + compression + std::string(asText(std::as_bytes(std::span(&checksum, 1))));
  };
  // Unpacks to 18 bytes: "ab" is "xxxxx", "ac" is empty, and no restart points. The x's are a copy command.
  const std::string packed = "\x12\x14\0\2\5abx\x01\x01\x1c\1\1\0c\0\0\0\0"s;
  const std::string data = block(packed, 1);
  const std::string index = "\0\1\2b\0"s + static_cast<char>(packed.size()) + "\0\0\0\0"s;
  std::string footer = "\0\0"s + static_cast<char>(data.size()) + static_cast<char>(index.size());
  footer.resize(40);
  const FilePtr file =
      MappedFile::inMemory("t", data + block(index, 0) + footer + "\x57\xfb\x80\x8b\x24\x75\x47\xdb");
  EXPECT_THAT(tensorflow::readSortedTable(*file),
              ElementsAre(testing::Pair("ab", "xxxxx"), testing::Pair("ac", "")));
}

TEST(EventFile, OpensIfItsGraphIsWhole) {
  const Copy copy("graph_log");
  const std::string name = "train/events.out.tfevents.1";
  const std::string bytes = test::readFile(copy.folder.path(name));
  copy.folder.write(name, bytes.substr(0, bytes.size() - 10));
  copy.run();
  const std::string path = copy.folder.write(name, bytes.substr(0, bytes.size() / 2));
  EXPECT_TRUE(failsWith("truncated", [&] { openModel(path); }));
}

TEST(GraphDef, SaysWhenItIsTruncated) {
  for (const char* name : {"dataflow/model.pb", "module/saved_model.pb"}) {
    const std::string bytes = test::readFile(recorded(name));
    EXPECT_TRUE(failsWith(
        "truncated", [&] { readModel(MappedFile::inMemory("m.pb", bytes.substr(0, bytes.size() - 1))); }));
  }
}

TEST(Sample, FindsTheDirectionOfItsOwnStripes) {
  const ModelPtr model = openModel(installedPath("share/opscope/resources/sample.pbtxt"));
  EXPECT_THAT(model->problems, testing::IsEmpty());
  const std::vector<double> scores =
      Session(model, {}).run({{{}, model->graphs[0].outputs.at(0)}})[0].toDoubles();
  constexpr int rising = 2;
  EXPECT_EQ(std::max_element(scores.begin(), scores.end()) - scores.begin(), rising);
}

}  // namespace
}  // namespace opscope
