#include "analysis/diff/judge.h"

#include <gmock/gmock.h>

#include "analysis/diff/wording.h"

// Judging needs no model: these are chains of made-up measurements.
namespace opscope::test {
namespace {

Difference errorOf(double share, double gain = 1) {
  return {.count = 1000,
          .signal = 1,
          .error = share,
          .largest = 3 * share,
          .gain = gain,
          .changed = share > 0 ? 1.0 : 0,
          .withinElements = share < 1e-4};
}

class Judging : public testing::Test {
 protected:
  PairMeasurement& add(double own, double total, const Rounded& rounded = {}, double gain = 1) {
    PairMeasurement pair{.match = {.byName = true},
                         .total = errorOf(total),
                         .own = {errorOf(own, gain), errorOf(own, gain), 0, rounded}};
    pair.precision = std::max({rounded.weightsB, rounded.result,
                               chain.pairs.empty() ? Precision::Full : chain.pairs.back().precision});
    if (!chain.pairs.empty()) pair.boundary = {chain.pairs.size() - 1};
    return chain.pairs.emplace_back(pair);
  }

  static void bridge(PairMeasurement& pair, double error) {
    pair.bridged = {errorOf(error), errorOf(error), 0, pair.own.rounded};
  }

  // The last pair is the output.
  std::string verdict(const Policy& policy = {}) {
    PairMeasurement& last = chain.pairs.back();
    last.isOutput = true;
    last.asOutput = {.whole = last.total.relative()};
    chain.probes = {chain.pairs.size() - 1};
    judgement = judge(chain, policy);
    return nameOf(judgement.verdict) + (judgement.culprit ? " at " + std::to_string(*judgement.culprit) : "");
  }

  const Rounded int8Weights{.weightsB = Precision::Quantized};
  Measurements chain;
  Judgement judgement;
};

TEST_F(Judging, RoundingIsTheSameUntilSomethingMagnifiesIt) {
  add(1e-7, 1e-7);
  add(0, 1e-6);
  EXPECT_EQ(verdict(), "same");
  chain.pairs[1].total = errorOf(0.002);
  EXPECT_EQ(verdict(), "degraded at 0");
  EXPECT_EQ(verdict({.maxError = 0.01}), "close");
}

TEST_F(Judging, EachPrecisionHasItsBound) {
  for (const auto& [precision, bound] : {std::pair(Precision::Float16, 0.02),
                                         {Precision::BFloat16, 0.05},
                                         {Precision::Quantized, 0.1},
                                         {Precision::FewBits, 0.1}}) {
    chain = {};
    add(0.005, 0.005, {.weightsB = precision});
    add(0, 0.99 * bound);
    EXPECT_EQ(verdict(), "close") << bound;
    chain.pairs[1].total = errorOf(1.01 * bound);
    EXPECT_EQ(verdict(), "degraded at 0") << bound;
  }
}

TEST_F(Judging, OnlyWeightsExcuseMoreThanTheRoundingOfTheResult) {
  add(0.08, 0.08, {.weightsB = Precision::Quantized, .result = Precision::Quantized, .step = 0.01});
  EXPECT_EQ(verdict(), "close");
  chain.pairs[0].own.rounded.weightsB = Precision::Full;
  EXPECT_EQ(verdict(), "diverges at 0");
}

TEST_F(Judging, NoiseDoesNotScaleAResult) {
  add(0.09, 0.09, int8Weights);
  EXPECT_EQ(verdict(), "close");
  chain = {};
  add(0.09, 0.09, int8Weights, 0.911);
  EXPECT_EQ(verdict(), "diverges at 0");
}

TEST_F(Judging, AStepLargerThanTheSignalIsAFault) {
  add(0.6, 0.6, {.result = Precision::Quantized, .step = 2});
  EXPECT_EQ(verdict(), "diverges at 0");
}

TEST_F(Judging, ADifferenceThatTheNextPairDoesNotBearOutWasNone) {
  add(0.5, 0.5);
  bridge(add(0.5, 1e-7), 1e-7);
  EXPECT_EQ(verdict(), "same");
  chain = {};
  add(0.5, 0.5);
  bridge(add(1e-7, 0.5), 0.5);
  EXPECT_EQ(verdict(), "diverges at 0");
}

TEST_F(Judging, AStepThatBringsTheModelsNearerIsNoFault) {
  add(0.06, 0.06, int8Weights).match = {};
  add(0.04, 0.045).inherited = 0.06;
  EXPECT_EQ(verdict(), "close");
  chain.pairs[1].total = errorOf(0.072);
  EXPECT_EQ(verdict(), "diverges at 1");
}

TEST_F(Judging, AnEffectWithinTheRoundingOfHalfPrecisionIsNone) {
  add(0.5, 0.5, {.result = Precision::Float16}).effects = {0.0004};
  bridge(add(0, 0.0005), 0.0005);
  EXPECT_EQ(verdict(), "close");
  chain.pairs[0].effects = {0.01};
  chain.pairs[1].total = errorOf(0.01);
  EXPECT_EQ(verdict(), "diverges at 0");
}

TEST_F(Judging, TheEarliestFaultThatMattersIsNamed) {
  add(0.5, 0.5).effects = {1e-4};
  bridge(add(0, 0.001), 0.001);
  add(0.3, 0.3).effects = {0.3};
  EXPECT_EQ(verdict(), "diverges at 2");
  chain.pairs[0].effects = {0.1};
  EXPECT_EQ(verdict(), "diverges at 0");
}

TEST_F(Judging, ATrialOutranksTheEstimate) {
  add(0.01, 0.01, int8Weights);
  add(0.15, 0.15, int8Weights);
  EXPECT_EQ(verdict(), "degraded at 1");
  EXPECT_THAT(judgement.worthTrying, testing::ElementsAre(0, 1));
  chain.pairs[0].effects = {0.14};
  chain.pairs[1].effects = {0.05};
  EXPECT_EQ(verdict(), "degraded at 0");
  EXPECT_THAT(judgement.worthTrying, testing::IsEmpty());
}

TEST_F(Judging, WhereMostLayersAreExactTheRestHaveNoExcuse) {
  for (int i = 0; i < 4; ++i) add(0, 0, {.weightsA = Precision::Float16, .hasProduct = true});
  add(0.005, 0.005, {.weightsA = Precision::Float16, .hasProduct = true}).precision = Precision::Float16;
  EXPECT_EQ(verdict(), "diverges at 4");
  for (int i = 0; i < 4; ++i) chain.pairs[i].own.rounded.hasProduct = false;  // As in x * 0.5.
  EXPECT_EQ(verdict(), "close");
}

}  // namespace
}  // namespace opscope::test
