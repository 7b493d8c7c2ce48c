#include "analysis/changes.h"

#include <algorithm>
#include <set>

#include "analysis/diff/metrics.h"
#include "analysis/sources/tensor_source.h"
#include "analysis/tensor_stream.h"
#include "engine/program.h"

namespace opscope {
namespace {

std::set<TensorRef> descendantsOf(Session& session, const std::vector<TensorRef>& tensors, const Task& task) {
  std::set<Slot> reached;
  for (const TensorRef& tensor : tensors) reached.insert(session.lower(tensor, task));
  for (const Instruction& instruction : session.program().instructions) {
    if (std::ranges::any_of(instruction.operands, [&](Slot slot) { return reached.contains(slot); }))
      reached.insert(instruction.results.begin(), instruction.results.end());
  }
  // A size or a branch that they decide can change anything after it.
  const bool decides =
      std::ranges::any_of(session.decidingSlots(), [&](Slot slot) { return reached.contains(slot); });
  std::set<TensorRef> descendants;
  for (const NodeResult& result : lastResults(session)) {
    if (decides || reached.contains(result.slot)) descendants.insert(result.tensor);
  }
  return descendants;
}

}  // namespace

std::vector<Change> changesBetween(Session& before, Session& after, const std::vector<TensorRef>& altered,
                                   const Task& task) {
  after.unroll(Unrolling::Graphs, task);
  const std::set<TensorRef> wanted = descendantsOf(after, altered, task);
  std::vector<Change> changes;
  const auto measure = [&](const TensorRef& ref, const DeviceTensor& now) {
    const Tensor earlier = before.tryRun({ref}, task)[0].tensor;
    if (!earlier.valid() || earlier.shape() != now.shape()) return;
    const Quantization& quantization = valueAt(after.model(), ref).quantization;
    changes.push_back({ref, measureDifference(realValues(earlier, quantization),
                                              realValues(now.download(), quantization), {})
                                .relative()});
  };
  for (const TensorRef& tensor : altered) {
    const DeviceTensor fed = after.tryRunOnDevice({tensor}, task)[0].tensor;
    if (fed.valid() && !wanted.contains(tensor)) measure(tensor, fed);
  }
  streamResults(
      after, [&](const TensorRef& tensor, const NodeRef&) { return wanted.contains(tensor); }, task, measure);
  return changes;
}

}  // namespace opscope
