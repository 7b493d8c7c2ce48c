#include "analysis/sources/tensor_source.h"

#include <algorithm>
#include <set>

#include "analysis/walk_back.h"
#include "base/text.h"

namespace opscope {
namespace {

using NamesAndOps = std::set<std::pair<std::string, std::string>>;

NamesAndOps encodersOf(const Model& model) {
  NamesAndOps found;
  for (const Graph& graph : model.graphs) {
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
      if (changesEncoding(graph.nodes[id])) found.emplace(graph.nodeName(id), graph.nodes[id].op);
    }
  }
  return found;
}

void absorb(SourceTensor& into, const SourceTensor& encoded) {
  into.ref = encoded.ref;
  into.aliases.insert(into.aliases.end(), encoded.aliases.begin(), encoded.aliases.end());
  into.nodes.push_back(encoded.nodes[0]);
  into.dtype = encoded.dtype;
  into.quantization = encoded.quantization;
  into.handle = encoded.handle;
  into.isAvailable = true;
  into.recipe.clear();
  into.inside = std::max(into.inside, encoded.inside);
  into.stored = std::max(into.stored, encoded.stored);
  if (into.grid.step > 0 && encoded.grid.step > 0) {
    into.grid = {std::max(into.grid.step, encoded.grid.step), std::max(into.grid.lowest, encoded.grid.lowest),
                 std::min(into.grid.highest, encoded.grid.highest)};
    into.grid.highest = std::max(into.grid.lowest, into.grid.highest);
  } else if (encoded.grid.step > 0) {
    into.grid = encoded.grid;
  }
}

}  // namespace

Tensor realValues(const Tensor& stored, const Quantization& quantization) {
  return quantization.empty() || !isInteger(stored.dtype()) ? stored : dequantize(stored, quantization);
}

Tensor TensorSource::constant(const TensorRef& tensor, const Task& /*task*/) {
  const ValueInfo& info = valueAt(*model, tensor);
  return info.weight && isReal(info.weight->dtype()) ? realValues(info.weight->load(), info.quantization)
                                                     : Tensor();
}

SourceTensor TensorSource::describe(const TensorRef& ref, DType dtype, Ints shape,
                                    const std::optional<NodeRef>& node) const {
  SourceTensor tensor{.ref = ref, .shape = std::move(shape), .dtype = dtype};
  const ValueInfo& info = valueAt(*model, ref);
  if (isInteger(dtype)) tensor.quantization = info.quantization;
  // A dump may hold the real values of a quantized tensor.
  const DType stored = isFloat(dtype) && isInteger(info.declared.dtype) ? info.declared.dtype : dtype;
  tensor.stored = std::max(precisionOf(dtype), precisionOf(stored, info.quantization));
  tensor.grid = Grid::of(stored, info.quantization);
  if (!node) return tensor;
  tensor.nodes = {*node};
  tensor.weights = precisionOfWeights(*model, *node);
  if (quantizesUnseen(*model, *node)) tensor.inside = Precision::Quantized;
  return tensor;
}

void TensorSource::foldEncodings(const Model& other) {
  const NamesAndOps sharedNodes = encodersOf(other);
  std::vector<int> uses(tensors.size());
  for (const SourceTensor& tensor : tensors) {
    for (const size_t parent : tensor.parents) ++uses[parent];
  }
  for (const SourceOutput& output : outputs) ++uses[output.tensor];
  std::vector<SourceTensor> kept;
  std::vector<size_t> placeOf;
  const auto encodesItsParent = [&](const SourceTensor& tensor) {
    if (tensor.parents.size() != 1 || uses[tensor.parents[0]] != 1 || tensor.nodes.empty()) return false;
    const SourceTensor& parent = kept[placeOf[tensor.parents[0]]];
    const NodeRef& ref = tensor.nodes[0];
    const Node& node = nodeAt(*model, ref);
    if (!changesEncoding(node) || node.outputs.size() != 1 || !tensor.isAvailable || tensor.isLabel())
      return false;
    return (!parent.isAvailable || (!parent.isLabel() && parent.shape == tensor.shape)) &&
           !sharedNodes.contains({model->graphs[ref.scope.graph()].nodeName(ref.node), node.op});
  };
  for (SourceTensor& tensor : tensors) {
    if (encodesItsParent(tensor)) {
      placeOf.push_back(placeOf[tensor.parents[0]]);
      kept[placeOf.back()].shape = tensor.shape;
      absorb(kept[placeOf.back()], tensor);
      continue;
    }
    for (size_t& parent : tensor.parents) parent = placeOf[parent];
    placeOf.push_back(kept.size());
    kept.push_back(std::move(tensor));
  }
  tensors = std::move(kept);
  for (SourceOutput& output : outputs) output.tensor = placeOf[output.tensor];
}

std::string TensorSource::nameOf(size_t index) const {
  return inQuotes(qualifiedName(*model, tensors[index].aliases[0]));
}

std::vector<size_t> TensorSource::nearest(size_t index, const std::function<bool(size_t)>& isBoundary,
                                          std::vector<size_t>* passed) const {
  if (const std::vector<size_t>& parents = tensors[index].parents;
      passed == nullptr && std::ranges::all_of(parents, isBoundary))
    return parents;
  const auto parentsOf = [&](size_t next) -> const auto& { return tensors[next].parents; };
  return walkBack(index, parentsOf, isBoundary, passed);
}

}  // namespace opscope
