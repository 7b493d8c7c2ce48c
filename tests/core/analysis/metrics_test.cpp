#include <gmock/gmock.h>

#include <cmath>

#include "analysis/diff/output_error.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

Difference between(const std::vector<double>& a, const std::vector<double>& b, DType dtype = DType::Float32) {
  return measureDifference(Tensor::fromDoubles(dtype, {std::ssize(a)}, a),
                           Tensor::fromDoubles(dtype, {std::ssize(b)}, b), threshold::float32Elements);
}

OutputError asOutput(const Ints& shape, const std::vector<double>& a, const std::vector<double>& b) {
  return measureOutput(floats(shape, a), floats(shape, b), between(a, b), false, Precision::Quantized);
}

TEST(Measuring, GivesTheFiguresOfTheirDefinitions) {
  const Difference figures = between({3, 4}, {3, 0});
  EXPECT_DOUBLE_EQ(figures.relative(), 0.8);
  EXPECT_DOUBLE_EQ(figures.largest, 4);
  EXPECT_DOUBLE_EQ(figures.cosine, 0.6);
  EXPECT_DOUBLE_EQ(figures.gain, 0.36);
  EXPECT_DOUBLE_EQ(figures.vanished, 0.5);
}

TEST(Measuring, HoldsAtAnyMagnitude) {
  for (const double unit : {1e-30, 1e-20, 1e20, 1e30})
    EXPECT_NEAR(between({3 * unit, 4 * unit}, {3 * unit, 0}).relative(), 0.8, 1e-6) << unit;
  EXPECT_GT(between({3e200, 4e200}, {3e200, 0}, DType::Float64).relative(), 0.5);
  EXPECT_EQ(between({0, 0}, {0, 1e-30}).relative(), HUGE_VAL);
  const Tensor large = Tensor::fromInts(DType::Int64, {1}, {int64_t{1} << 60}),
               next = Tensor::fromInts(DType::Int64, {1}, {(int64_t{1} << 60) + 1});
  EXPECT_EQ(measureDifference(large, next, {}).changed, 1);
}

TEST(Measuring, LeavesOutWhatBothMask) {
  for (const double mask : {-HUGE_VAL, -3.4e38, -1e9, -65504.0, -10003.0})
    EXPECT_DOUBLE_EQ(between({3, 4, -3.4e38}, {3, 0, mask}).relative(), 0.8) << mask;
  EXPECT_TRUE(between({3, 4, -1e9}, {3, -1e9, -1e9}).masksDiffer);
  EXPECT_GT(between({1, -30000}, {1, -90000}).relative(), 1);
  EXPECT_GT(between({-1e4}, {-1e5}).relative(), 1);
  EXPECT_EQ(between({1, NAN}, {1, NAN}).relative(), 0);
  EXPECT_EQ(between({1, 2}, {1, NAN}).relative(), HUGE_VAL);
  EXPECT_EQ(between({1, HUGE_VAL}, {1, -HUGE_VAL}).relative(), HUGE_VAL);
}

TEST(Measuring, SeesScoresBesidePixelsAndOneWrongToken) {
  std::vector<double> a = seededValues(2000, 1), b = a;
  std::fill(b.begin() + 70, b.begin() + 90, 0);
  const OutputError token = asOutput({100, 20}, a, b);
  EXPECT_LT(token.whole, 0.15);
  EXPECT_GT(token.worst(), 0.1);
  EXPECT_THAT(token.worstPart->where, testing::HasSubstr("of axis 0"));
  for (size_t i = 0; i < a.size(); ++i) b[i] = i % 5 < 4 ? a[i] *= 600 : 0;
  const OutputError scores = asOutput({400, 5}, a, b);
  EXPECT_LT(scores.whole, 0.001);
  EXPECT_DOUBLE_EQ(scores.worst(), 1);
}

TEST(Measuring, ReadsLogits) {
  const auto logits = compareAsLogits("logits", floats({2, 2}, {0, std::log(3), 5, 0}),
                                      floats({2, 2}, {std::log(3), 0, 6, 1}));
  EXPECT_DOUBLE_EQ(logits->sameTop, 0.5);
  EXPECT_NEAR(logits->divergence, 0.5 * std::log(3) / 2, 1e-6);
  EXPECT_FALSE(compareAsLogits("last_hidden_state", floats({1, 2}, {0, 1}), floats({1, 2}, {0, 1})));
}

}  // namespace
}  // namespace opscope::test
