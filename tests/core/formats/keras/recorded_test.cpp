#include <gmock/gmock.h>

#include <filesystem>

#include "core/formats/rule_cases.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/shape_checks.h"
#include "support/testing.h"
#include "tensor/npy.h"

// Compares every layer with what Keras 3 and Keras 2 gave. tools/record/keras_layers makes the recordings.
namespace opscope {
namespace {

const std::string recordings = test::testFile("core/formats/keras/recorded");

std::vector<std::string> recordedModels() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(recordings)) {
    if (entry.path().extension() != ".npz") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

struct Recording {
  explicit Recording(const std::string& name) : model(openModel(recordings + "/" + name)) {
    for (auto& [key, tensor] : readNpz(recordings + "/" + name.substr(0, name.find('.')) + ".npz")) {
      const TensorRef place = resolveName(*model, 0, nullptr, key.substr(key.find(' ') + 1)).at(0).ref;
      if (key.starts_with("in ")) {
        options.feeds[place] = tensor;
      } else {
        results.push_back(place);
        expected.emplace_back(key, tensor);
      }
    }
  }

  ModelPtr model;
  RunOptions options;
  std::vector<TensorRef> results;
  NamedTensors expected;
};

// A few steps of a narrow float, since Keras also rounds inside a layer.
double toleranceOf(DType dtype) {
  return dtype == DType::BFloat16 ? 0.06 : dtype == DType::Float16 ? 0.008 : isFloat(dtype) ? 2e-5 : 0;
}

using KerasFamily = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, KerasFamily, testing::ValuesIn(recordedModels()), test::nameOfCase);

TEST_P(KerasFamily, GivesKerasResults) {
  const Recording recorded(GetParam());
  for (const Problem& problem : recorded.model->problems) ADD_FAILURE() << problem.text;
  ASSERT_GE(recorded.results.size(), recorded.model->graphs[0].nodes.size());
  const std::vector<TensorResult> results =
      Session(recorded.model, recorded.options).tryRun(recorded.results);
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [name, expected] = recorded.expected[i];
    if (results[i].error) {
      ADD_FAILURE() << name << ": " << results[i].error->what();
      continue;
    }
    const double tolerance = toleranceOf(results[i].tensor.dtype());
    // numpy has no bfloat16.
    EXPECT_TRUE(
        test::isClose(parseNpy(asBytes(encodeNpy(results[i].tensor))), expected, tolerance, tolerance))
        << name;
  }
}

TEST_P(KerasFamily, InfersShapesThatTheResultsHave) {
  const Recording recorded(GetParam());
  const Inference inference = inferShapes(*recorded.model, 0);
  for (const auto& refusal : inference.refusals) ADD_FAILURE() << refusal.second;
  for (size_t i = 0; i < recorded.results.size(); ++i) {
    TensorType inferred = inference.types[recorded.results[i].value];
    const auto& [name, expected] = recorded.expected[i];
    if (inferred.dtype == DType::BFloat16) inferred.dtype = DType::Float32;
    EXPECT_TRUE(inferred.shape && !test::contradicts(inferred, expected, {}))
        << name << ": " << inferred.toString() << " for " << expected.type().toString();
  }
}

TEST(KerasRecorded, CoversEveryRule) {
  test::OpCoverage coverage;
  for (const std::string& name : recordedModels()) coverage.add(*Recording(name).model);
  // What Functional was called before Keras 2.4.
  EXPECT_THAT(coverage.rulesWithoutCase("keras"), testing::ElementsAre("Model"));
}

}  // namespace
}  // namespace opscope
