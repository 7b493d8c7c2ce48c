#include "formats/catalogs.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "formats/flatbuffer/flat_spec.h"
#include "formats/formats.h"
#include "runner/session.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// An old MindSpore Lite file: a leaky ReLU that leaves its slope at the default of 0.2, then an unknown op.
std::string modelFile() {
  const auto node = [](uint8_t op, const FlatSpec& options, int64_t input) {
    return FlatSpec()
        .table(2, FlatSpec().scalar(0, op).table(1, options))
        .ints(3, {input})
        .ints(4, {input + 1});
  };
  return FlatSpec()
      .ints(3, {0})
      .ints(4, {2})
      .tables(6, {node(3, FlatSpec().scalar<int8_t>(0, 5), 0), node(250, {}, 1)})
      .tables(7, std::vector(3, FlatSpec().scalar<int32_t>(1, 43).ints(2, {1})))
      .finish("MSL1");
}

constexpr const char* teamMetadata = R"([
  {"name": "Activation", "version": 9, "category": "Pool", "description": "Ours.",
   "inputs": [{"name": "signal"}, {"name": "surplus"}],
   "attributes": [{"name": "alpha", "slot": 3, "default": 7, "description": "The slope."}]},
  {"name": "Unknown250", "category": "Layer", "attributes": [{"name": "gain", "default": 1}]}
])";

class UserMetadata : public testing::Test {
 protected:
  UserMetadata() { setenv("XDG_CONFIG_HOME", folder_.path().c_str(), 1); }  // NOLINT(concurrency-mt-unsafe)
  ~UserMetadata() override { useCatalogFiles({}); }

  std::string write(const std::string& name, const std::string& content) const {
    return folder_.write(name, content);
  }
  std::string modelPath() const { return write("model.ms", modelFile()); }

 private:
  ScratchFolder folder_;
};

TEST_F(UserMetadata, OverridesWordsButNoNumber) {
  write("opscope/metadata/mslite-metadata.json", teamMetadata);
  const ModelPtr model = openModel(modelPath());
  const OpSchema& activation = *model->graphs[0].nodes[0].schema;
  EXPECT_EQ(activation.category, "Pool");
  EXPECT_EQ(activation.description, "Ours.");
  ASSERT_EQ(activation.inputs.size(), 1);
  EXPECT_EQ(activation.inputs[0].name, "signal");
  EXPECT_EQ(activation.attribute("alpha")->description, "The slope.");
  EXPECT_EQ(toString(activation.attribute("alpha")->defaultValue), "0.2");
  const Tensor result = Session(model, {.feeds = {{{{}, 0}, floats({1}, {-10})}}}).run({{{}, 1}})[0];
  EXPECT_TRUE(isClose(result, floats({1}, {-2})));

  const OpSchema& added = *model->graphs[0].nodes[1].schema;
  EXPECT_EQ(added.category, "Layer");
  EXPECT_TRUE(std::holds_alternative<std::monostate>(added.attribute("gain")->defaultValue));
}

TEST_F(UserMetadata, GoesByTheFilesNameAndLetsGivenFilesWin) {
  const auto category = [&] { return openModel(modelPath())->graphs[0].nodes[0].schema->category; };
  write("opscope/onnx-metadata.json", teamMetadata);
  EXPECT_EQ(category(), "Activation");
  write("opscope/team.json", std::string("\xEF\xBB\xBF") + teamMetadata);
  EXPECT_EQ(category(), "Pool");
  useCatalogFiles({write("given.json", R"([{"name": "Activation", "category": "Data"}])")});
  EXPECT_EQ(category(), "Data");
}

TEST_F(UserMetadata, MatchesNetronsSpellingOfTfliteOps) {
  write("opscope/tflite-metadata.json", R"([{"name": "Conv2D", "description": "Ours."}])");
  EXPECT_EQ(catalogForUsers("tflite").catalog->find("CONV_2D")->description, "Ours.");
}

TEST_F(UserMetadata, TakesAReleaseAsAVersionAndAnAttributeWithoutAName) {
  const Catalog catalog = readCatalogFile(write(
      "odd.json", R"([{"name": "ABS", "version": "0.80", "attributes": [{"default": 0}, {"name": "a"}]}])"));
  EXPECT_EQ(catalog.find("ABS")->attributes.size(), 1);
}

TEST_F(UserMetadata, ABadFileIsAProblemUnlessItWasAskedFor) {
  const std::string bad = write("opscope/metadata/bad.json", "[{");
  const ModelPtr model = openModel(modelPath());
  ASSERT_EQ(model->problems.size(), 1);
  EXPECT_THAT(model->problems[0].text, HasSubstr("bad.json"));
  const ProgramResult asked = runOpscope({"info", modelPath(), "--catalog", bad});
  EXPECT_EQ(asked.status, 2);
  EXPECT_THAT(asked.err, HasSubstr("not valid JSON"));
}

TEST_F(UserMetadata, OpsListsAndShowsOps) {
  EXPECT_THAT(runOpscope({"ops", "--format", "mslite"}).out,
              AllOf(testing::ContainsRegex("Conv2DFusion +Layer +runs"),
                    HasSubstr("does not run: it computes a gradient"), Not(HasSubstr("CONV_2D"))));
  EXPECT_THAT(runOpscope({"ops", "conv2d"}).out, AllOf(HasSubstr("CONV_2D (tflite"), HasSubstr("kernelH")));
  EXPECT_THAT(runOpscope({"ops", "--json", "--catalog", write("team.json", teamMetadata)}).out,
              AllOf(HasSubstr("Unknown250"), Not(HasSubstr("Conv2D"))));
  const ProgramResult wrong = runOpscope({"ops", "Conv2DFuzion", "--format", "mslite"});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr("Conv2DFusion"));
}

TEST_F(UserMetadata, InfoListsOpsWithoutACounterpart) {
  const ModelPtr model = openModel(modelPath());
  EXPECT_THAT(opsWithoutCounterpart(*model, Catalog({{.name = "ACTI_VATION"}})),
              testing::ElementsAre("Unknown250"));
  EXPECT_THAT(runOpscope({"info", modelPath(), "--against", "onnx"}).out,
              testing::ContainsRegex("counterpart of that name in onnx\n +Activation +1\n +Unknown250"));
}

}  // namespace
}  // namespace opscope::test
