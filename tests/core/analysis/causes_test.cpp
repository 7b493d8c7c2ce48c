#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "comparing.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

ModelPtr productOf(const std::string& op, const OnnxGraph::Attributes& attributes = {}) {
  OnnxGraph graph;
  graph.output(graph.node(
      "y", op, {graph.input("x", {2, 4}), graph.constant("w", {4, 4}, seededValues(16, 1))}, attributes));
  return modelOf(graph);
}

TEST(Causes, AGemmInPlaceOfAMatMulIsBlamedForItsFactorAndNotForItsOp) {
  const Comparison comparison = compare(requestOf(productOf("MatMul"), productOf("Gemm", {{"alpha", 0.5}})));
  EXPECT_THAT(comparison.firstDivergence.value().causes,
              testing::ElementsAre("the factor 'alpha' is 1 in A's MatMul and 0.5 in B's Gemm",
                                   "B's result is 0.5 times A's"));
}

TEST(Causes, AFactorThatStandsForAMulIsNotBlamed) {
  OnnxGraph graph;
  graph.node("product", "MatMul",
             {graph.input("x", {2, 4}), graph.constant("w", {4, 4}, seededValues(16, 1))});
  graph.output(graph.node("y", "Mul", {"product", graph.constant("half", {}, {0.5})}));
  const Comparison comparison =
      compare(requestOf(modelOf(graph), productOf("Gemm", {{"alpha", 0.5}, {"transB", int64_t{1}}})));
  EXPECT_THAT(comparison.firstDivergence.value().causes, testing::IsEmpty());
}

// Puts one of 40 values, counted from `first`, wherever the input is `first`.
ModelPtr imputerOf(int64_t first) {
  Ints values(40);
  std::iota(values.begin(), values.end(), first);
  OnnxGraph graph;
  graph.output(graph.node("y", "ai.onnx.ml:Imputer", {graph.input("x", {1, 40}, DType::Int64)},
                          {{"imputed_value_int64s", values}, {"replaced_value_int64", first}}));
  return modelOf(graph);
}

TEST(Causes, LongListsAreOnlyNamed) {
  const Comparison comparison =
      compare(requestOf(imputerOf(0), imputerOf(1), {{"x", Tensor::zeros(DType::Int64, {1, 40})}}));
  EXPECT_THAT(comparison.firstDivergence.value().causes,
              testing::ElementsAre("'replaced_value_int64' is 0 in A and 1 in B",
                                   "A and B also differ in 'imputed_value_int64s'"));
}

TEST(StringLabels, HaveNoErrorFigures) {
  const ScratchFolder folder;
  const auto labeler = [&](const std::string& label) {
    TextGraph graph;
    graph.node("y", "Const", {},
               {{"dtype", "type: DT_STRING"},
                {"value", "tensor { dtype: DT_STRING tensor_shape { dim { size: 1 } } string_val: '" + label +
                              "' }"}});
    return folder.write(label + ".pbtxt", graph.text());
  };
  std::vector<std::string> diff{"diff", labeler("cat"), labeler("dog")};
  EXPECT_THAT(runOpscope(diff).out, testing::ContainsRegex("sure +- +- +- +- +-"));
  diff.emplace_back("--json");
  const nlohmann::json pair = nlohmann::json::parse(runOpscope(diff).out).at("pairs").at(0);
  for (const char* figure : {"max_error", "cosine", "snr_db"}) {
    EXPECT_TRUE(pair.at(figure).is_null());
    EXPECT_TRUE(pair.at("own").at(figure).is_null());
  }
  EXPECT_EQ(pair.at("within_tolerance"), false);
}

}  // namespace
}  // namespace opscope::test
