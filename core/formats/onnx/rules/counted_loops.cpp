#include "formats/onnx/rules/counted_loops.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace opscope::onnx {
namespace {

struct Nesting {
  const Graph& graph;
  const Nesting* outer = nullptr;

  ValueId beforeCopies(ValueId id) const {
    // A graph that has been read may still have a cycle.
    for (size_t hops = 0; hops < graph.nodes.size() && id != noId; ++hops) {
      const NodeId producer = graph.values[id].producer;
      if (producer == noId || graph.nodes[producer].op != "Identity" || graph.nodes[producer].inputs.empty())
        break;
      id = graph.nodes[producer].inputs[0];
    }
    return id;
  }

  // 0 unless the file stores it. An input's default may be fed.
  double storedNumber(ValueId id) const {
    id = beforeCopies(id);
    if (id == noId) return 0;
    const auto fromEnd = std::find(graph.inputs.rbegin(), graph.inputs.rend(), id) - graph.inputs.rbegin();
    if (fromEnd < std::ssize(graph.captures) && outer != nullptr)
      return outer->storedNumber(graph.captures.rbegin()[fromEnd]);
    const std::optional<Weight>& weight = graph.values[id].weight;
    const bool isFixed =
        fromEnd == std::ssize(graph.inputs) && weight && weight->size() == 1 && isReal(weight->dtype());
    return isFixed ? weight->load().at(0) : 0;
  }
};

double leastSteps(const Model& model, const Nesting& place, const Node& loop) {
  const auto* ref = std::get_if<GraphRef>(loop.attribute("body"));
  if (loop.op != "Loop" || loop.inputs.size() < 2 || ref == nullptr || ref->graph == noId) return 0;
  const Nesting body{model.graphs[ref->graph], &place};
  if (body.graph.inputs.size() < 2 || body.graph.outputs.empty()) return 0;
  const ValueId again = body.beforeCopies(body.graph.outputs[0]);
  const bool starts = loop.inputs[1] == noId || place.storedNumber(loop.inputs[1]) != 0;
  if (!starts || (again != body.graph.inputs[1] && body.storedNumber(again) == 0)) return 0;
  const double count = place.storedNumber(loop.inputs[0]);
  if (count <= 0) return 0;
  if (count > limits::loopIterations)
    overLimit("{} iterations are past the limit of {}", count, limits::loopIterations);
  double steps = 0;
  for (const Node& node : body.graph.nodes) steps += 1 + leastSteps(model, body, node);
  return count * steps;
}

}  // namespace

void checkCountedLoop(const Model& model, const Graph& graph, const Node& loop) {
  if (leastSteps(model, {graph}, loop) > limits::stepsPerRun)
    overLimit("with its loops unrolled it is past the limit of {} steps", limits::stepsPerRun);
}

}  // namespace opscope::onnx
