#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <sstream>

#include "base/error.h"
#include "cases.h"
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
std::map<std::string, Verdict::Kind> listedCases() {
  std::istringstream lines(readFile(testFile("core/formats/onnx/not_passing.txt")));
  std::map<std::string, Verdict::Kind> listed;
  Verdict::Kind kind = Verdict::Passes;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("Refused:")) kind = Verdict::Refused;
    if (line.starts_with("Random:")) kind = Verdict::Random;
    if (line.starts_with("Differs:")) kind = Verdict::Wrong;
    if (line.starts_with("  test_")) listed[line.substr(2)] = kind;
  }
  return listed;
}

// Each folder below `root` holds a model and its tensors. Gives how many pass.
int score(const fs::path& root, bool anyMayBeRefused = false) {
  const std::map<std::string, Verdict::Kind> listed = listedCases();
  int passed = 0;
  int total = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    const std::string name = entry.path().filename();
    const std::string model = readFile(entry.path() / "model.onnx");
    if (!isPlain(readOnnx(model)->graphs[0])) continue;
    const Verdict verdict = judgeFolder(entry.path(), model);
    ++total;
    if (verdict.kind == Verdict::Passes) {
      ++passed;
    } else if (anyMayBeRefused && verdict.kind == Verdict::Refused) {
      std::cout << name << ": " << verdict.detail << "\n";
    } else {
      EXPECT_TRUE(listed.contains(name) && listed.at(name) == verdict.kind) << name << ": " << verdict.detail;
    }
  }
  std::cout << root.string() << ": " << passed << " of " << total << " pass\n";
  return passed;
}

TEST(OnnxConformance, PassesTheNodeTests) { EXPECT_GE(score(fs::path(debianData) / "node"), 840); }

TEST(OnnxConformance, PassesTheModelTestsOfEarlyOperatorSets) {
  for (const char* suite : {"simple", "pytorch-converted", "pytorch-operator"}) {
    EXPECT_GT(score(fs::path(debianData) / suite), 0);
  }
}

// For what tools/record/onnx_node_tests.py writes.
TEST(OnnxConformance, ScoresAnotherFolder) {
  const char* folder = std::getenv("OPSCOPE_ONNX_CASES");
  if (folder == nullptr) GTEST_SKIP() << "OPSCOPE_ONNX_CASES names no folder";
  EXPECT_GT(score(folder, true), 0);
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

void expectToPass(const std::vector<OnnxCase>& cases) {
  ASSERT_FALSE(cases.empty());
  for (const OnnxCase& recorded : cases) {
    const Verdict verdict = judge(recorded);
    EXPECT_EQ(verdict.kind, Verdict::Passes) << recorded.name << ": " << verdict.detail;
  }
}

TEST(OnnxConformance, MatchesOnnxRuntime) { expectToPass(recordedCases()); }

TEST(OnnxConformance, MatchesOnnxRuntimeOnFittedModels) { expectToPass(recordedCases("fitted.pb")); }

}  // namespace
}  // namespace opscope::test
