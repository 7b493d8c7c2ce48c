#include "runner/inputs.h"

#include <algorithm>
#include <random>
#include <set>

#include "tensor/convert.h"

namespace opscope {
namespace {

std::vector<ValueId> inputValues(const Graph& graph) {
  std::vector<ValueId> inputs = graph.inputs;
  const std::set<ValueId> listed(inputs.begin(), inputs.end());
  for (const Node& node : graph.nodes) {
    if (node.role != Role::Input || node.outputs.empty()) continue;
    if (node.outputs[0] != noId && !listed.contains(node.outputs[0])) inputs.push_back(node.outputs[0]);
  }
  return inputs;
}

std::set<std::string> namesIn(const std::map<ValueId, TensorType>& types) {
  std::set<std::string> names;
  for (const auto& [value, type] : types) {
    for (const Dim dim : type.shape.value_or(Dims())) {
      for (const std::string& name : dim.names()) names.insert(name);
    }
  }
  return names;
}

}  // namespace

GraphId rootGraph(const Signature* signature) { return signature != nullptr ? signature->graph : 0; }

std::map<ValueId, TensorType> inputTypes(const Graph& graph, const DimSizes& dims) {
  const std::vector<ValueId> inputs = inputValues(graph);
  std::map<ValueId, TensorType> types;
  for (const ValueId value : inputs) types[value] = graph.values[value].declared;
  const std::set<std::string> taken = namesIn(types);
  int serial = 0;
  const auto freshName = [&] {
    std::string name;
    while (name.empty() || taken.contains(name)) name = "d" + std::to_string(serial++);
    return Dim::named(name);
  };
  for (const ValueId value : inputs) {
    TensorType& type = types[value];
    if (!type.shape) continue;
    for (Dim& dim : *type.shape) dim = (dim.isUnknown() ? freshName() : dim).with(dims);
  }
  return types;
}

std::vector<std::string> dimensionNames(const Graph& graph) {
  const std::set<std::string> names = namesIn(inputTypes(graph));
  return {names.begin(), names.end()};
}

std::vector<ModelInput> modelInputs(const Model& model, GraphId root, const Signature* signature) {
  const Graph& graph = model.graphs[root];
  const std::map<ValueId, TensorType> types = inputTypes(graph);
  std::vector<ModelInput> inputs;
  const auto add = [&](const std::string& name, ValueId value) {
    const ValueInfo& info = graph.values[value];
    const bool computed = info.producer != noId && !graph.nodes[info.producer].inputs.empty();
    inputs.push_back(
        {name, value, types.contains(value) ? types.at(value) : info.declared, info.weight || computed});
  };
  if (signature != nullptr) {
    for (const Signature::Port& port : signature->inputs) add(port.key, port.value);
  } else {
    for (const ValueId value : graph.inputs) add(graph.valueName(value), value);
  }
  return inputs;
}

Tensor generateTensor(DType dtype, const Ints& shape, uint64_t seed) {
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  // The engine's bits are the same everywhere; the standard library's distributions are not.
  std::mt19937_64 engine(seed);
  const bool isByte = dtype == DType::Int8 || dtype == DType::UInt8;
  // Few enough bits that rounding to a narrow float cannot give 1.
  const int bits = !isFloat(dtype) ? (isByte ? 8 : 1) : elementSize(dtype) < 4 ? 8 : 24;
  const float scale = isFloat(dtype) ? 1.0F / static_cast<float>(1 << bits) : 1.0F;
  std::vector<float> block(4096);
  for (int64_t start = 0; start < tensor.size(); start += std::ssize(block)) {
    const int64_t count = std::min<int64_t>(std::ssize(block), tensor.size() - start);
    for (int64_t i = 0; i < count; ++i) block[i] = static_cast<float>(engine() >> (64 - bits)) * scale;
    convertElements(DType::Float32, block.data(), dtype,
                    static_cast<std::byte*>(tensor.mutableData()) + start * elementSize(dtype), count);
  }
  return tensor;
}

}  // namespace opscope
