#include <algorithm>
#include <bit>

#include "analysis/repair/edits.h"
#include "analysis/repair/fixes.h"
#include "analysis/repair/half_regions.h"

namespace opscope {

Fix fixToFloat16(const FixRequest& request, const Task& task) {
  constexpr double fortyDecibels = 0.01;
  const Model& model = *request.source;
  const Graph& graph = model.graphs[0];
  if (model.formatId != "onnx")
    unsupported("--fp16 writes only ONNX; `opscope nan --fp16` finds the overflow in any format");
  if (std::ranges::any_of(graph.values, [](const ValueInfo& value) {
        return value.weight && value.weight->dtype() == DType::Float16;
      }))
    unsupported("it has float16 weights already; give the float32 model that it was made from");
  checkRevisionPath(model, request.path);
  const TrialRuns runs(request.source, request.samples, task);
  const HalfRegions regions(request.source, runs, task);
  const auto modelWith = [&](const std::set<NodeId>& kept) {
    return std::make_shared<const Model>(regions.convert(kept).model);
  };
  Fix fix{.bound = request.maxError.value_or(fortyDecibels),
          .errorBefore = runs.errorOf(modelWith({}), Precision::Float16),
          .masks = regions.masks};
  std::set<NodeId> kept = regions.needed;
  const auto suffices = [&] {
    return runs.errorOf(modelWith(kept), Precision::Float16, fix.bound) <= fix.bound;
  };
  // Nothing overflows now, but rounding may still add up. The most harmful nodes follow, twice as many each
  // time.
  if (!suffices()) {
    const Ranking ranking = rankOver(runs, request.source, modelWith(kept), task);
    for (size_t taken = 0; taken < ranking.layers.size();) {
      if (const std::optional<NodeRef>& node = ranking.layers[taken++].a; node && node->scope.calls.empty())
        kept.insert(node->node);
      if (std::has_single_bit(taken) && suffices()) break;
    }
  }
  for (const NodeId node : kept) fix.kept.push_back(graph.nodeName(node));
  finishFix(regions.convert(kept), request, runs, Precision::Float16, fix, task);
  return fix;
}

}  // namespace opscope
