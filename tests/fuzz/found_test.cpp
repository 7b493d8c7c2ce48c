#include <gmock/gmock.h>

#include "base/error.h"
#include "fuzz/targets/targets.h"
#include "model/catalog.h"
#include "support/testing.h"

// What the fuzzers and the sweep found, each cut down to one node.
namespace opscope::fuzz {
namespace {

struct Found {
  std::string format;
  std::string op;
  std::vector<ValueInfo> inputs;
  std::vector<Attribute> attributes;
  std::string refusal;
  std::vector<ValueInfo> outputs = {{}};
  std::string domain;
};

ValueInfo input(const Ints& shape, DType dtype = DType::Float32) {
  return {.declared = {dtype, toDims(shape)}};
}

ValueInfo quantized(DType dtype, int64_t zeroPoint) {
  return {.declared = {dtype, Dims{2}}, .quantization = {.scales = {0.5}, .zeroPoints = {zeroPoint}}};
}

ValueInfo ints(const Ints& shape, const Ints& values) {
  return {.weight = Weight(Tensor::fromInts(DType::Int32, shape, values))};
}

ModelPtr modelOf(const Found& found) {
  auto model = std::make_shared<Model>();
  model->formatId = found.format;
  model->catalog = Catalog::shipped(found.format);
  Graph& graph = model->graphs.emplace_back();
  Node node{.op = found.op, .domain = found.domain, .attributes = found.attributes};
  if (found.format == "mslite") node.version = 2;
  if (found.format == "onnx") node.version = found.domain.empty() ? 11 : 1;
  for (const ValueInfo& value : found.inputs) {
    node.inputs.push_back(graph.addValue(value));
    if (!value.weight) graph.inputs.push_back(node.inputs.back());
  }
  for (const ValueInfo& value : found.outputs) node.outputs.push_back(graph.addValue(value));
  graph.outputs = node.outputs;
  graph.addNode(std::move(node));
  linkModel(*model);
  return model;
}

std::vector<Found> allFound() {
  using I = int64_t;
  return {
      {"tflite", "MATRIX_SET_DIAG", {input({3, 2}), input({2, 2})}, {}, "does not fit shape [3, 2]"},
      {"tflite",
       "EXP",
       {quantized(DType::Int16, INT64_MAX)},
       {},
       "does not fit in 32 bits",
       {quantized(DType::Int16, 0)}},
      {"tensorflow",
       "Mfcc",
       {input({1, 1, 9}), ints({}, {16000})},
       {{"filterbank_channel_count", I{INT64_MAX}}},
       "filters are more than"},
      {"tensorflow",
       "ResizeBilinear",
       {input({0, 2, 2, 1}), ints({2}, {INT32_MAX, 1})},
       {},
       "past the limit"},
      {"tensorflow",
       "LRN",
       {input({1, 1, 1, 1 << 30})},
       {{"depth_radius", I{1 << 30}}},
       "channels is past the limit"},
      {"mslite",
       "MaxPoolFusion",
       {input({1, 2, 2, 1})},
       {{"kernel_size", Ints{INT64_MAX, 1}},
        {"pad", Ints{-9, 1 << 16, 0, 0}},
        {"pad_mode", std::string("PAD")}},
       "does not fit in 64 bits"},
      {"mslite",
       "Split",
       {input({4}), ints({2}, {1, 3}), ints({}, {0})},
       {},
       "input 2 is not implemented",
       {{}, {}}},
      {"onnx",
       "Conv",
       {input({1, 2, 5, 4}), input({2, 2, 2})},
       {{"auto_pad", std::string("SAME_UPPER")}},
       "do not fit an input of rank 4"},
      {"onnx",
       "GroupQueryAttention",
       {input({1, 1, 2}), input({1, 1, 2}), input({1, 1, 2}), input({1, 2, 1, 2}), input({1, 2, 1, 2}),
        ints({1}, {1}), ints({}, {2})},
       {{"num_heads", I{1}}, {"kv_num_heads", I{1}}},
       "does not fit the new heads",
       {{}},
       "com.microsoft"},
      {"tflite", "ABS", {input({2})}, {{"keep_dims", true}}, "the attribute 'keep_dims' is not implemented"},
      {"tflite",
       "FlexRelu",
       {input({2})},
       {{"T", DType::Float32}, {"cap", 6.0}},
       "the attribute 'cap' is not implemented",
       {{}},
       "custom"},
  };
}

TEST(Found, IsRefusedWithItsCause) {
  for (const Found& found : allFound()) {
    Refusals refusals;
    runModel(modelOf(found), refusals);
    EXPECT_THAT(refusals.text(), testing::HasSubstr(found.refusal)) << found.op;
  }
}

TEST(Found, AListingWhoseFirstGroupHasNoNumber) {
  Refusals refusals;
  exerciseOverlay("Group \n  Order: 0, Name: y\n", refusals);
  EXPECT_THAT(refusals.text(), testing::HasSubstr("no names with values"));
}

TEST(Found, MetadataWithAHugeVersion) {
  Refusals refusals;
  exerciseCatalog(R"([{"name": "A", "version": 1e99}])", refusals);
  EXPECT_THAT(refusals.text(), testing::HasSubstr("out of range"));
}

TEST(Targets, TakeAnInternalErrorForAFault) {
  Refusals refusals;
  EXPECT_FALSE(refusals.attempt([] { malformed("a bad file"); }));
  EXPECT_THROW(refusals.attempt([] { throw Error(ErrorKind::Internal, "a bad rule"); }), std::logic_error);
}

// Without this, a target that never got past its reader would seem to find nothing.
TEST(Targets, RunAGoodModelAndReportABadOne) {
  const std::string model = test::readFile(test::testFile("app/export/profiled.onnx"));
  Refusals none;
  targetNamed("onnx").exercise(model, none);
  EXPECT_EQ(none.text(), "");
  EXPECT_FALSE(test::readFile(scratchPath("part.onnx")).empty());
  for (const Target& target : allTargets()) {
    Refusals refusals;
    target.exercise(model.substr(0, model.size() / 2), refusals);
    EXPECT_NE(refusals.text(), "") << target.name;
  }
}

}  // namespace
}  // namespace opscope::fuzz
