#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include <gmock/gmock.h>
#include "base/error.h"
#include "cases.h"
#include "core/formats/rule_cases.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

namespace fs = std::filesystem;

const char* const debianData = "/usr/share/libonnx-testdata/data";

std::vector<Tensor> readTensors(const fs::path& folder, const std::string& stem) {
  std::vector<Tensor> tensors;
  for (fs::path file; fs::exists(file = folder / fmt::format("{}_{}.pb", stem, tensors.size()));) {
    tensors.push_back(readTensorProto(readFile(file)));
  }
  return tensors;
}

// False for a case that takes or gives strings, sequences or optionals.
bool isPlain(const Graph& graph) {
  const auto isPlainValue = [&](ValueId value) {
    const DType dtype = graph.values[value].declared.dtype;
    return dtype != DType::Variant && dtype != DType::String;
  };
  return std::all_of(graph.inputs.begin(), graph.inputs.end(), isPlainValue) &&
         std::all_of(graph.outputs.begin(), graph.outputs.end(), isPlainValue);
}

Verdict judgeFolder(const fs::path& folder, const std::string& model) {
  const fs::path data = folder / "test_data_set_0";
  try {
    return judge({folder.filename(), model, readTensors(data, "input"), readTensors(data, "output")});
  } catch (const Error& error) {
    return {Verdict::Refused, error.what()};
  }
}

// not_passing.txt has a heading for each reason, and under it the cases.
std::map<std::string, Verdict::Kind> listedCases(bool isOther) {
  std::istringstream lines(readFile(testFile("core/formats/onnx/not_passing.txt")));
  std::map<std::string, Verdict::Kind> listed;
  Verdict::Kind kind = Verdict::Passes;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("The cases below") && !isOther) break;
    if (line.starts_with("Refused:")) kind = Verdict::Refused;
    if (line.starts_with("Random:")) kind = Verdict::Random;
    if (line.starts_with("Differs:")) kind = Verdict::Wrong;
    if (line.starts_with("  test_")) listed[line.substr(2)] = kind;
  }
  return listed;
}

// Each folder holds a model and its tensors. OPSCOPE_ONNX_CASES names a folder of more, such as
// tools/record/onnx_node_tests.py writes.
const std::map<std::string, fs::path>& caseFolders() {
  static const auto folders = [] {
    std::map<std::string, fs::path> all;
    const auto add = [&](const std::string& suite, const fs::path& root) {
      for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
        if (isPlain(readOnnx(readFile(entry.path() / "model.onnx"))->graphs[0]))
          all[fmt::format("{}_{}", suite, entry.path().filename().string())] = entry.path();
      }
    };
    for (const char* suite : {"node", "simple", "pytorch-converted", "pytorch-operator"})
      add(suite, fs::path(debianData) / suite);
    if (const char* other = std::getenv("OPSCOPE_ONNX_CASES")) add("other", other);
    return all;
  }();
  return folders;
}

using OnnxStandardCase = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, OnnxStandardCase, testing::ValuesIn(keysOf(caseFolders())), nameOfCase);

TEST_P(OnnxStandardCase, PassesUnlessListed) {
  const bool isOther = GetParam().starts_with("other_");
  const std::map<std::string, Verdict::Kind> listed = listedCases(isOther);
  const fs::path& folder = caseFolders().at(GetParam());
  const Verdict verdict = judgeFolder(folder, readFile(folder / "model.onnx"));
  const auto entry = listed.find(folder.filename());
  if (isOther && verdict.kind == Verdict::Refused) GTEST_SKIP() << verdict.detail;
  // Other releases have mended some of the listed cases.
  if (isOther && verdict.kind == Verdict::Passes) return;
  EXPECT_EQ(verdict.kind, entry != listed.end() ? entry->second : Verdict::Passes)
      << (verdict.kind == Verdict::Passes ? "it passes, so take it out of not_passing.txt" : verdict.detail);
}

TEST(OnnxConformance, NoticesAWrongResult) {
  OnnxCase tampered = recordedCases().at(0);
  tampered.outputs[0] = Tensor::zeros(tampered.outputs[0].dtype(), tampered.outputs[0].shape());
  EXPECT_EQ(judge(tampered).kind, Verdict::Wrong);
}

TEST(OnnxConformance, NoticesAMissingNote) {
  OnnxCase tampered = recordedCases().at(0);
  tampered.note = "anything";
  EXPECT_EQ(judge(tampered).kind, Verdict::Wrong);
}

const std::map<std::string, OnnxCase>& runtimeCases() {
  static const auto cases = [] {
    std::map<std::string, OnnxCase> all;
    for (const char* file : {"recorded.pb", "fitted.pb", "saved_8.pb", "saved_16.pb"}) {
      for (const OnnxCase& recorded : recordedCases(file)) {
        if (recorded.name.starts_with("blocks that nothing shows")) continue;  // In saved_models_test.cpp.
        if (!all.emplace(recorded.name, recorded).second) malformed("two cases are named {}", recorded.name);
      }
    }
    return all;
  }();
  return cases;
}

using OnnxRuntimeCase = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, OnnxRuntimeCase, testing::ValuesIn(keysOf(runtimeCases())), nameOfCase);

TEST_P(OnnxRuntimeCase, GivesTheRecordedResults) {
  const Verdict verdict = judge(runtimeCases().at(GetParam()));
  EXPECT_EQ(verdict.kind, Verdict::Passes) << verdict.detail;
}

TEST(OnnxConformance, CoversEveryRule) {
  OpCoverage coverage;
  for (const auto& [name, folder] : caseFolders()) coverage.add(*readOnnx(readFile(folder / "model.onnx")));
  for (const auto& [name, recorded] : runtimeCases()) coverage.add(*readOnnx(recorded.model));
  EXPECT_THAT(coverage.rulesWithoutCase("onnx"),
              testing::ElementsAre("Optional", "OptionalGetElement", "OptionalHasElement", "SequenceMap"))
      << "which OnnxRules tests";
}

}  // namespace
}  // namespace opscope::test
