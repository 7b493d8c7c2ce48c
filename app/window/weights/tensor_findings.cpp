#include "window/weights/tensor_findings.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <sstream>

#include "analysis/diff/wording.h"
#include "analysis/nan/explanation.h"
#include "analysis/weights/non_finite.h"
#include "analysis/weights/weight_comparison.h"
#include "model/describe.h"
#include "model/tensor_tree.h"
#include "tensor/element_blocks.h"

namespace opscope::gui {
namespace {

Tensor subtracted(const Tensor& a, const Tensor& b) {
  constexpr int64_t block = 4096;
  Tensor result = Tensor::uninitialized(a.dtype() == DType::Float64 ? a.dtype() : DType::Float32, a.shape());
  std::vector<double> x(block), y(block);
  for (int64_t start = 0; start < a.size(); start += block) {
    const int64_t count = std::min(block, a.size() - start);
    readDoubles(a, start, count, x.data());
    readDoubles(b, start, count, y.data());
    std::transform(x.begin(), x.end(), y.begin(), x.begin(), std::minus());
    writeDoubles(result, start, count, x.data());
  }
  return result;
}

void addProblems(const Model& model, TensorFindings& found) {
  for (const std::string& problem : briefProblems(model)) found.summary.push_back({{problem}});
}

}  // namespace

TensorFindings findByName(const Model& model, const std::string& words) {
  std::istringstream stream(lowerCase(words));
  const std::vector<std::string> wanted(std::istream_iterator<std::string>(stream), {});
  TensorFindings found;
  const std::vector<ValueInfo>& values = model.graphs[0].values;
  for (ValueId value = 0; value < std::ssize(values); ++value) {
    const std::string type = describeType(*values[value].weight);
    const std::string text = lowerCase(fmt::format("{} {}", values[value].name, type));
    if (std::ranges::all_of(wanted,
                            [&](const std::string& word) { return text.find(word) != std::string::npos; }))
      found.tensors.push_back({TensorRef{{}, value}, {}, type});
  }
  found.title = fmt::format("{} found", found.tensors.size());
  return found;
}

TensorFindings findNanInWeights(const Model& model, DType roundTo, const Task& task) {
  const NonFiniteWeights scan = findNonFiniteWeights(model, chosenTensors(model, {}), roundTo, task);
  TensorFindings found = {roundTo == DType::Float32 ? "NaN and Inf"
                                                    : fmt::format("NaN and Inf in {}", dtypeName(roundTo))};
  for (const NanOrigin& origin : scan.tensors)
    found.tensors.push_back({origin.tensor, {}, amountOf(origin), true});
  for (const auto& [tensor, cause] : scan.unread)
    found.tensors.push_back({tensor, {}, "not checked: " + cause, true});
  for (const NanOrigin& origin : scan.masks)
    found.tensors.push_back({origin.tensor, {}, "taken for a mask: " + amountOf(origin)});
  for (const NanReport::Magnitude& entry : scan.report.nearLimit)
    found.tensors.push_back(
        {entry.tensor, {}, fmt::format("near the limit: it reaches {:.5g}", entry.largest)});
  // The list has the rest.
  Statement verdict = findingsOf(scan, model)[0].headline;
  if (verdict.text.ends_with(':')) verdict.text.back() = '.';
  found.summary = {{verdict}};
  addProblems(model, found);
  return found;
}

TensorFindings compareAsWeights(const Model& a, const Model& b, const Task& task) {
  const WeightComparison weights = compareWeights(a, b, {}, {}, task);
  const Comparison& comparison = weights.comparison;
  TensorFindings found = {"Differences, the largest first", {}, findingsOf(weights, a, b)};
  for (size_t i = 0; i < comparison.pairs.size(); ++i) {
    const TensorPair& pair = comparison.pairs[i];
    const double error = pair.total.relative();
    const std::string amount = error > 0 && std::isfinite(error) ? percent(error) + " · " : "";
    found.tensors.push_back({pair.a, pair.b, amount + weights.changes[i].text, !pair.totalIsWithin});
  }
  for (const TensorRef& tensor : comparison.unpairedA)
    found.tensors.push_back({tensor, {}, "only in A", true});
  for (const TensorRef& tensor : comparison.unpairedB)
    found.tensors.push_back({{}, tensor, "only in B", true});
  std::stable_partition(found.tensors.begin(), found.tensors.end(), std::mem_fn(&ListedTensor::isAlarming));
  if (!weights.refusal.empty()) found.summary.push_back({{weights.refusal}});
  for (const std::string& note : comparison.notes) found.summary.push_back({{note}});
  addProblems(a, found);
  addProblems(b, found);
  return found;
}

std::vector<ViewerEntry> entriesFor(const ListedTensor& listed, const ModelPtr& a, const ModelPtr& b) {
  std::vector<ViewerEntry> entries;
  const auto add = [&](const std::string& side, const Model& model, const TensorRef& tensor) {
    const ValueInfo& value = valueAt(model, tensor);
    entries.push_back({side + value.name, *value.weight, value.quantization});
  };
  if (listed.a) add(b ? "A: " : "", *a, *listed.a);
  if (listed.b) add("B: ", *b, *listed.b);
  if (!listed.a || !listed.b) return entries;
  const Weight &inA = *valueAt(*a, *listed.a).weight, &inB = *valueAt(*b, *listed.b).weight;
  if (inA.shape() != inB.shape() || !isReal(inA.dtype()) || !isReal(inB.dtype())) return entries;
  const Weight difference(inA.dtype() == DType::Float64 ? DType::Float64 : DType::Float32, inA.shape(), [=] {
    return subtracted(comparedValues(*a, *listed.a), comparedValues(*b, *listed.b));
  });
  entries.insert(entries.begin(),
                 {"A minus B: " + qualifiedName(*a, *listed.a), difference, {}, listed.detail});
  return entries;
}

}  // namespace opscope::gui
