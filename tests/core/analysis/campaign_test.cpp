#include <gtest/gtest.h>

#include <cmath>

#include "analysis/diff/wording.h"
#include "analysis/nan/nan_hunt.h"
#include "comparing.h"
#include "core/cuda/support/host_twin.h"
#include "engine/cuda/cuda_device.h"
#include "networks.h"
#include "tensor/statistics.h"

// Plants every fault that a generated network can have, one at a time, and holds `diff` to its contract.
namespace opscope::test {
namespace {

std::vector<Tensor> run(const Network& network, const std::vector<std::string>& names) {
  const ModelPtr model = modelOf(network.graph);
  std::vector<TensorRef> refs;
  refs.reserve(names.size());
  for (const std::string& name : names) refs.push_back(resolveName(*model, 0, nullptr, name)[0].ref);
  return Session(model, requestOf(model, model, network.inputs).options).run(refs);
}

// From plain runs, with none of the analysis.
double outputError(const Network& a, const Network& b) {
  const std::vector<double> x = run(a, {"y"})[0].toDoubles(), y = run(b, {"y"})[0].toDoubles();
  double signal = 0;
  double error = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    signal += x[i] * x[i];
    error += (x[i] - y[i]) * (x[i] - y[i]);
  }
  return std::sqrt(error / signal);
}

// A quantizer measures the ranges of the model that it is given, faults and all.
Network converted(NetworkSpec spec) {
  const Network floats = generateNetwork({.family = spec.family, .seed = spec.seed, .fault = spec.fault});
  const std::vector<Tensor> results = run(floats, floats.results);
  for (size_t i = 0; i < results.size(); ++i) {
    const Statistics figures = computeStatistics(results[i]);
    spec.ranges[floats.results[i]] = std::max(-figures.min, figures.max);
  }
  return generateNetwork(spec);
}

class Campaign : public testing::TestWithParam<std::tuple<Family, Encoding, bool>> {
 protected:
  static NetworkSpec specFor(uint64_t seed) {
    return {std::get<0>(GetParam()), seed, std::get<1>(GetParam()), std::get<2>(GetParam())};
  }
  static double bound() {
    return std::array{0.001, 0.02, 0.1, 0.1}[static_cast<size_t>(std::get<1>(GetParam()))];
  }
  static Comparison compareNetworks(const Network& a, const Network& b) {
    return compare(requestOf(modelOf(a.graph), modelOf(b.graph), a.inputs));
  }
};

TEST_P(Campaign, AFaithfulCopyHasNoNodeAtFault) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const NetworkSpec spec = specFor(seed);
    const Network source = generateNetwork({spec.family, seed}), copy = converted(spec);
    const Verdict expected = outputError(source, copy) > bound()  ? Verdict::Degraded
                             : spec.encoding == Encoding::Float32 ? Verdict::Same
                                                                  : Verdict::Close;
    EXPECT_EQ(nameOf(compareNetworks(source, copy).verdict), nameOf(expected)) << "seed " << seed;
    EXPECT_NE(compareNetworks(copy, source).verdict, Verdict::Diverges) << "reversed, seed " << seed;
  }
}

TEST_P(Campaign, EachFaultThatMovesTheOutputIsNamed) {
  int moving = 0;
  for (uint64_t seed = 0; seed < 2; ++seed) {
    NetworkSpec spec = specFor(seed);
    const Network source = generateNetwork({spec.family, seed}), faithful = converted(spec);
    const ModelPtr model = modelOf(source.graph);
    const double noise = outputError(source, faithful);
    for (const Fault& fault : source.possibleFaults) {
      SCOPED_TRACE(fmt::format("seed {}, fault {} at {}", seed, static_cast<int>(fault.kind), fault.node));
      spec.fault = fault;
      const Network faulty = converted(spec);
      const Comparison comparison = compareNetworks(source, faulty);
      ASSERT_EQ(comparison.firstDivergence.has_value(), comparison.verdict >= Verdict::Degraded);
      if (outputError(source, faulty) <= bound()) continue;
      ASSERT_TRUE(comparison.firstDivergence);
      if (outputError(faithful, faulty) <= noise) continue;
      ++moving;
      const std::string named = qualifiedName(*model, comparison.firstDivergence->a);
      EXPECT_EQ(named.substr(0, named.find('@')), fault.node);
      EXPECT_EQ(nameOf(comparison.verdict), "diverges");
    }
  }
  EXPECT_GE(moving, 30);
}

TEST(OnTheCudaDevice, DiffAndNanGiveTheirVerdicts) {
  const Network source = generateNetwork({Family::Attention});
  const Network faulty = converted(
      {Family::Attention, 0, Encoding::Float16, true, Fault{FaultKind::ShiftedWeights, "layer1/value"}});
  ComparisonRequest request = requestOf(modelOf(source.graph), modelOf(faulty.graph), source.inputs);
  request.options.device = cuda::makeDevice(std::make_shared<HostTwin>());
  EXPECT_EQ(qualifiedName(*request.a, compare(request).firstDivergence.value().a), "layer1/value");

  request.options.roundTo = DType::Float16;
  request.options.feeds.begin()->second = Tensor::fromDoubles(
      DType::Float32, source.inputs.at("x").shape(), std::vector<double>(source.inputs.at("x").size(), 3000));
  Session session(request.a, request.options);
  EXPECT_EQ(qualifiedName(*request.a, huntNan(session, {request.outputs[0].ref}).culprit.value().node),
            "layer0/scores");
}

std::string nameOfCase(const testing::TestParamInfo<Campaign::ParamType>& info) {
  const auto [family, encoding, renamed] = info.param;
  return fmt::format("{}_{}_{}",
                     std::array{"convolutional", "attention", "recurrent"}[static_cast<size_t>(family)],
                     std::array{"float32", "float16", "int8", "4bit"}[static_cast<size_t>(encoding)],
                     renamed ? "renamed" : "named");
}

INSTANTIATE_TEST_SUITE_P(, Campaign,
                         testing::Combine(testing::Values(Family::Convolutional, Family::Attention,
                                                          Family::Recurrent),
                                          testing::Values(Encoding::Float32, Encoding::Float16,
                                                          Encoding::Int8, Encoding::FourBits),
                                          testing::Bool()),
                         nameOfCase);

}  // namespace
}  // namespace opscope::test
