#include "recorded.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "../../analysis/comparing.h"
#include "core/formats/rule_cases.h"
#include "formats/lowering/runtime_notes.h"
#include "model/origin.h"
#include "runner/session.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;

// By what a case's name holds.
const std::map<std::string, std::string> refusals = {
    {"Encrypted_AES-CBC", "encrypted with AES-CBC"},
    {"Encrypted_AES-GCM", "encrypted with AES-GCM"},
    {"Encrypted_SM4-CBC", "encrypted with SM4-CBC"},
    {"2.10_SharedCounter", "is written to, and then used again"},
    {"lite_BatchNorm2d_5aa4430e", "training mode"},
    {"lite_Conv2dTranspose_f73141ca", "one group, or one for each channel"},
    {"lite_tflite_int8", "it is quantized"},
    {"lite_tile_cb40934c", "axis 2 is out of range"},
};

// Writes the case's files, and gives the path of the model.
std::string unpack(const MindirCase& recorded, const ScratchFolder& folder) {
  std::string model;
  for (const auto& [name, content] : recorded.files) {
    std::filesystem::create_directories(std::filesystem::path(folder.path(name)).parent_path());
    const std::string path = folder.write(name, content);
    if (name.ends_with(".mindir")) model = path;
  }
  return model;
}

void checkResults(const ModelPtr& model, const MindirCase& recorded, double tolerance) {
  const Graph& graph = model->graphs[0];
  ASSERT_EQ(graph.inputs.size(), recorded.inputs.size());
  ASSERT_EQ(graph.outputs.size(), recorded.outputs.size());
  RunOptions options;
  for (size_t i = 0; i < graph.inputs.size(); ++i) options.feeds[{{}, graph.inputs[i]}] = recorded.inputs[i];
  const Inference inference = inferShapes(*model, 0);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    SCOPED_TRACE(graph.valueName(graph.outputs[i]));
    Session session(model, options);
    const Tensor result = session.run({{{}, graph.outputs[i]}})[0];
    // Where Lite's kernel departs from MindSpore's, the run must say so.
    const bool departs = std::ranges::any_of(session.notes(), [](const RunNote& note) {
      return runtimeNoteIn(note.text) == RuntimeNote::Departure;
    });
    const testing::AssertionResult agrees = isClose(result, recorded.outputs[i], tolerance, tolerance);
    if (!departs) {
      EXPECT_TRUE(agrees);
    }
    const TensorType& shown = inference.types[graph.outputs[i]];
    const Dims sizes = shown.shape.value_or(toDims(result.shape()));
    EXPECT_TRUE(std::ranges::equal(sizes, result.shape(), [](Dim a, Dim b) { return !a.differsFrom(b); }))
        << shown.toString();
  }
  for (const auto& refusal : inference.refusals) ADD_FAILURE() << refusal.second;
}

using MindirRecorded = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, MindirRecorded, testing::ValuesIn(keysOf(mindirCases())), nameOfCase);

TEST_P(MindirRecorded, GivesTheRecordedResultsOrRefuses) {
  const MindirCase& recorded = mindirCases().at(GetParam());
  // Lite's runtime approximates some functions, and its converter takes another form of GELU.
  const double tolerance = GetParam().starts_with("lite") || GetParam().ends_with("Half") ? 2e-3 : 1e-4;
  const auto check = [&] {
    const ScratchFolder folder;
    const bool isSplit = GetParam().ends_with("_Split");
    checkResults(isSplit && !recorded.files.contains("lite.mindir") ? openModel(unpack(recorded, folder))
                                                                    : mindirOf(recorded.file()),
                 recorded, tolerance);
  };
  for (const auto& [part, message] : refusals) {
    // Nothing quantized is left of the lone Transpose.
    if (GetParam().find(part) == std::string::npos || GetParam().ends_with("int8_transpose")) continue;
    EXPECT_TRUE(failsWith(message, check));
    return;
  }
  check();
}

TEST(Mindir, FoldsPlumbingAway) {
  for (const char* name : {"2.0_ResNet", "2.10_Loops", "2.10_Reused", "lite_ResNet"}) {
    const ModelPtr model = mindirOf(mindirCases().at(name).file());
    for (const Graph& graph : model->graphs) {
      for (const Node& node : graph.nodes) {
        EXPECT_THAT(node.op, testing::Not(testing::AnyOf("Load", "UpdateState", "Depend", "MakeTuple",
                                                         "TupleGetItem", "Constant")));
        EXPECT_NE(node.schema, nullptr) << node.op;
      }
    }
  }
}

TEST(Mindir, NamesParametersAndModules) {
  const ModelPtr model = mindirOf(mindirCases().at("2.10_ResNet").file());
  const Graph& graph = model->graphs[0];
  EXPECT_EQ(graph.valueName(graph.inputs[0]), "x");
  const Node& last = graph.nodes.back();
  EXPECT_EQ(last.op, "BiasAdd");
  EXPECT_EQ(graph.valueName(last.inputs[1]), "fc.bias");
  EXPECT_EQ(last.origin->modules, (std::vector<ModuleCall>{{"fc", "Dense"}}));
  EXPECT_EQ(toString(*last.attribute("data_format")), toString(AttributeValue(std::string("NCHW"))));
}

TEST(Mindir, DoesNotBelieveTheNameOfAnEarlierCell) {
  for (const char* name : {"2.0_ResNet", "2.10_ResNet"}) {
    const ModelPtr model = mindirOf(mindirCases().at(name).file());
    const Graph& graph = model->graphs[0];
    std::vector<std::string> ofSums;
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
      const Node& node = graph.nodes[id];
      const std::string path = modulePathOf(*model, {{}, id}).value_or("");
      if (node.op == "Add") ofSums.push_back(path);
      if (node.op == "BatchNorm") {
        EXPECT_EQ(path + ".gamma", graph.valueName(node.inputs[1])) << name;
      }
    }
    EXPECT_THAT(ofSums, testing::ElementsAre("layers.0", testing::AnyOf("layers.1", ""))) << name;
  }
}

TEST(Mindir, InfersShapesThroughLoops) {
  for (const char* name : {"2.0_Loops", "2.10_Loops"}) {
    const ModelPtr model = mindirOf(mindirCases().at(name).file());
    EXPECT_EQ(inferShapes(*model, 0).types[model->graphs[0].outputs[0]].toString(), "float32[5, 6]") << name;
  }
}

TEST(Mindir, OpensWithoutItsWeightsAndSaysWhichFileIsMissing) {
  const MindirCase& recorded = mindirCases().at("2.10_Split");
  const ScratchFolder folder;
  const ModelPtr model =
      openModel(folder.write("model_graph.mindir", recorded.files.at("model_graph.mindir")));
  ASSERT_EQ(model->problems.size(), 1);
  EXPECT_THAT(model->problems[0].text, HasSubstr("model_variables/data_0"));
  EXPECT_TRUE(failsWith("data_0", [&] { checkResults(model, recorded, 0); }));
}

Comparison compareWithConverted(const MindirCase& recorded, const ModelPtr& source) {
  const ModelPtr converted = readModel(memoryFile("model.ms", recorded.files.at("model.ms")));
  const Graph& graph = source->graphs[0];
  return compare(requestOf(source, converted, {{graph.valueName(graph.inputs[0]), recorded.inputs[0]}}));
}

TEST(Mindir, DiffPassesRightConversions) {
  for (const char* name : {"2.0_ResNet", "2.0_MobileNet", "2.0_UNet", "2.0_Rows"}) {
    const MindirCase& recorded = mindirCases().at(name);
    EXPECT_EQ(compareWithConverted(recorded, mindirOf(recorded.file())).verdict, Verdict::Same) << name;
  }
}

const Node& culpritIn(const Model& source, const Comparison& comparison) {
  EXPECT_EQ(comparison.verdict, Verdict::Diverges);
  return source.graphs[0].nodes.at(comparison.firstDivergence.value_or(Divergence()).a.node);
}

TEST(Mindir, DiffNamesTheLayerWhoseWeightsDiffer) {
  const MindirCase& recorded = mindirCases().at("2.0_UNet");
  const ModelPtr right = mindirOf(recorded.file());
  const auto& values = right->graphs[0].values;
  const Tensor weights = std::ranges::find(values, "up.weight", &ValueInfo::name)->weight->load();  // NOLINT
  std::string file = recorded.file();
  const auto start = file.begin() + static_cast<int64_t>(file.find(asText(weights.bytes())));
  std::rotate(start, start + sizeof(float), start + static_cast<int64_t>(weights.byteSize()));
  const ModelPtr source = mindirOf(file);
  EXPECT_EQ(culpritIn(*source, compareWithConverted(recorded, source)).op, "Conv2DTranspose");
}

// MindSpore's GeLU is the approximation with tanh. The converter writes the exact form.
TEST(Mindir, DiffNamesTheGeluThatTheConverterChanges) {
  const MindirCase& recorded = mindirCases().at("2.0_Transformer");
  const ModelPtr source = mindirOf(recorded.file());
  EXPECT_EQ(culpritIn(*source, compareWithConverted(recorded, source)).op, "GeLU");
}

// Anything but an Error escapes, and fails the test.
bool opensAndInfers(const std::string& file) {
  try {
    const ModelPtr model = readModel(MappedFile::inMemory("model.mindir", file));
    for (const auto& refusal : inferShapes(*model, 0).refusals)
      EXPECT_THAT(refusal.second, testing::Not(HasSubstr("has a fault")));
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST(Mindir, SurvivesCutAndCorruptedFiles) {
  for (const char* name : {"2.0_UNet", "2.10_Rows", "2.10_AnyLength", "2.0_Choice", "lite_MobileNet"}) {
    const std::string& file = mindirCases().at(name).file();
    int opened = 0;
    for (size_t position = 0; position < file.size(); position += file.size() / 300 * 2 + 1) {
      EXPECT_FALSE(position + 8 < file.size() && opensAndInfers(file.substr(0, position)))
          << name << position;
      std::string damaged = file;
      damaged[position] = static_cast<char>(damaged[position] ^ (position % 3 == 0 ? 0xFF : 0x04));
      opened += opensAndInfers(damaged) ? 1 : 0;
    }
    EXPECT_GT(opened, 0) << name;
  }
}

}  // namespace
}  // namespace opscope::test
