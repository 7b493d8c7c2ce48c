#include "analysis/diff/comparison.h"

#include <algorithm>
#include <utility>

#include "analysis/diff/causes.h"
#include "analysis/diff/measure.h"
#include "analysis/diff/report.h"
#include "analysis/diff/runtime_comparison.h"
#include "base/parallel.h"
#include "tensor/buffers.h"

namespace opscope {
namespace {

bool lookUp(size_t pair, const PairedModels& models, Judgement judgement, const Task& task) {
  const Match& match = models.pairing.matches[pair];
  const Rounded& rounded = judgement.assessments[pair].own.rounded;
  judgement.culprit = pair;
  return filesDiffer(*models.a, suspectsBefore(match.a, *models.a, &Match::a, models.pairing, judgement),
                     *models.b, suspectsBefore(match.b, *models.b, &Match::b, models.pairing, judgement),
                     std::max(rounded.weightsA, rounded.weightsB), task);
}

OrderedTensor fetchLast(TensorSource& source, const TensorRef& ref, const Task& task) {
  for (size_t i = source.tensors.size(); i-- > 0;) {
    if (source.tensors[i].ref == ref) return source.read({i}, task)(i);
  }
  malformed("with these inputs the tensor is not computed");
}

}  // namespace

Comparison compareModels(const ComparisonRequest& request, std::vector<std::string>& notes, const Task& task,
                         std::shared_ptr<const PairedModels>* kept) {
  if (!request.runtimeB.name.empty()) return compareWithRuntime(request, notes, task, kept);
  const ThreadCount threads(request.options.execution.threads);
  const BufferReuse reuse;
  const auto paired = std::make_shared<const PairedModels>(request, notes, task);
  const PairedModels& models = *paired;
  Measurer measurer(*models.a, *models.b, models.pairing, request.policy, task);
  measurer.measurePairs();
  Judgement judgement = judge(measurer.result, request.policy);
  while (!judgement.worthLookingUp.empty() || !judgement.worthTrying.empty()) {
    if (judgement.worthLookingUp.empty()) measurer.tryOut(judgement.worthTrying, judgement.assessments);
    for (const size_t pair : judgement.worthLookingUp)
      measurer.result.pairs[pair].filesDiffer = lookUp(pair, models, judgement, task);
    judgement = judge(measurer.result, request.policy);
  }
  Comparison result = reportOn(request, {models, measurer.result, judgement}, task);
  for (const std::vector<std::string>* more :
       {&std::as_const(measurer.notes), &models.pairing.notes, &std::as_const(notes)})
    result.notes.insert(result.notes.begin(), more->begin(), more->end());
  if (kept != nullptr) *kept = paired;
  return result;
}

PairValues valuesOf(const PairedModels& models, const TensorPair& pair, const Task& task) {
  if (auto* engine = dynamic_cast<EngineSource*>(models.b.get()); engine != nullptr && pair.holdsStrings)
    return {models.a->session.run({pair.a}, task)[0], engine->session.run({pair.b}, task)[0], {}};
  const Tensor a = fetchLast(*models.a, pair.a, task).inRowMajor();
  const Tensor b =
      fetchLast(*models.b, pair.b, task).transposed(pair.permutation).inRowMajor().reshaped(a.shape());
  std::vector<double> difference = a.toDoubles();
  const std::vector<double> subtrahend = b.toDoubles();
  std::transform(difference.begin(), difference.end(), subtrahend.begin(), difference.begin(), std::minus());
  return {
      a, b,
      Tensor::fromDoubles(a.dtype() == DType::Float64 ? a.dtype() : DType::Float32, a.shape(), difference)};
}

}  // namespace opscope
