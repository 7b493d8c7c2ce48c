#include "runner/unsized_nodes.h"

namespace opscope {

int64_t countUnsized(const Model& model, const Inference& inference) {
  int64_t count = 0;
  const std::vector<Node>& nodes = model.graphs[inference.graph].nodes;
  for (const Node& node : nodes) {
    if (node.role != Role::Operation || node.outputs.empty() || node.outputs[0] == noId) continue;
    const TensorType& type = inference.types[node.outputs[0]];
    if (type.dtype < DType::String && type.elementCount().isUnknown()) ++count;
  }
  for (const auto& [call, inner] : inference.calls) {
    if (nodes[call.node].role != Role::Plumbing) count += countUnsized(model, inner);
  }
  return count;
}

}  // namespace opscope
