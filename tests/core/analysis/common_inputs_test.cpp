#include <gmock/gmock.h>

#include "core/analysis/comparing.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

std::shared_ptr<Model> oneOpOn(const std::string& input, const Dims& shape, const std::string& op) {
  OnnxGraph graph;
  graph.output(graph.node("y", op, {graph.openInput(input, shape)}));
  return std::make_shared<Model>(*modelOf(graph));
}

// Generated floats are never negative, so only the sample tells Relu from Abs.
TEST(CommonInputs, BothModelsGetTheSamplesOfEither) {
  const std::shared_ptr<Model> sampled = oneOpOn("x", {Dim::named("s0")}, "Relu");
  const ModelPtr other = oneOpOn("input", {Dim::named("length")}, "Abs");
  EXPECT_EQ(compare(requestOf(other, sampled)).verdict, Verdict::Same);
  Graph& graph = sampled->graphs[0];
  graph.values[graph.inputs[0]].sample = Weight(floats({3}, {1, -2, 3}));
  for (const ComparisonRequest& request : {requestOf(sampled, other), requestOf(other, sampled)}) {
    const Comparison comparison = compare(request);
    EXPECT_EQ(comparison.verdict, Verdict::Diverges);
    EXPECT_EQ(comparison.outputs.at(0).shapeA, Ints{3});
    EXPECT_FALSE(comparison.generatedInputs);
  }
}

TEST(CommonInputs, AnOpenDimensionTakesTheSizeThatTheOtherModelFixes) {
  const Comparison comparison =
      compare(requestOf(oneOpOn("x", {1, Dim::named("n")}, "Abs"), oneOpOn("x", {1, 21}, "Abs")));
  EXPECT_EQ(comparison.outputs.at(0).shapeA, (Ints{1, 21}));
}

}  // namespace
}  // namespace opscope::test
