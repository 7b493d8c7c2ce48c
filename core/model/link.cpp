#include "base/error.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/model.h"
#include "model/origin.h"
#include "model/size_limits.h"

namespace opscope {
namespace {

void checkIndex(int32_t index, size_t count, std::string_view what) {
  if (index < 0 || static_cast<size_t>(index) >= count) {
    malformed("it refers to {} {}, but there are only {}", what, index, count);
  }
}

void checkOptionalValue(const Graph& graph, ValueId value) {
  if (value != noId) checkIndex(value, graph.values.size(), "tensor");
}

void checkNode(const Model& model, const Graph& graph, const Node& node) {
  for (const ValueId value : node.inputs) checkOptionalValue(graph, value);
  for (const ValueId value : node.outputs) checkOptionalValue(graph, value);
  for (const NodeId other : node.controlInputs) checkIndex(other, graph.nodes.size(), "node");
  for (const GraphId called : node.calledGraphs()) checkIndex(called, model.graphs.size(), "graph");
  checkIndex(node.capturedInputs, node.inputs.size() + 1, "input");
}

void setProducers(Model& model, GraphId graphId) {
  Graph& graph = model.graphs[graphId];
  for (ValueInfo& value : graph.values) value.producer = noId;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    for (const ValueId output : graph.nodes[id].outputs) {
      if (output == noId) continue;
      ValueInfo& value = graph.values[output];
      if (value.producer == noId) {
        value.producer = id;
      } else if (value.producer != id && !value.weight && !value.isVariable()) {
        // Which of the two a reader sees would be a guess.
        value.absence = fmt::format("it is written by both {} and {}", describeNode(graph, value.producer),
                                    describeNode(graph, id));
        model.problems.push_back(
            {fmt::format("tensor {}: {}", inQuotes(graph.valueName(output)), value.absence), graphId, id});
      }
    }
  }
}

void linkGraph(Model& model, GraphId graphId) {
  Graph& graph = model.graphs[graphId];
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    try {
      checkNode(model, graph, node);
    } catch (const Error& error) {
      throw inContext(fmt::format("node {} ({})", i, printable(node.op, 100)), error);
    }
    if (model.catalog && node.schema == nullptr) {
      node.schema = model.catalog->find(node.op, node.domain, node.version);
    }
  }
  for (const ValueId value : graph.inputs) checkIndex(value, graph.values.size(), "input tensor");
  for (const ValueId value : graph.outputs) checkIndex(value, graph.values.size(), "output tensor");
  for (const NodeId node : graph.controlOutputs) checkIndex(node, graph.nodes.size(), "node");
  for (const ValueInfo& value : graph.values) checkOptionalValue(graph, value.initializer);
  setProducers(model, graphId);
  adoptNeighbours(graph);
}

void checkSignature(const Model& model, const Signature& signature) {
  checkIndex(signature.graph, model.graphs.size(), "graph");
  for (const auto* ports : {&signature.inputs, &signature.outputs}) {
    for (const Signature::Port& port : *ports) {
      checkIndex(port.value, model.graphs[signature.graph].values.size(), "tensor");
    }
  }
}

}  // namespace

void linkModel(Model& model) {
  if (model.graphs.empty()) malformed("the model has no graph");
  int64_t nodes = 0;
  int64_t tensors = 0;
  for (const Graph& graph : model.graphs) {
    checkNodeCount(nodes += std::ssize(graph.nodes));
    checkTensorCount(tensors += std::ssize(graph.values));
  }
  for (GraphId id = 0; id < std::ssize(model.graphs); ++id) {
    withContext(fmt::format("graph {}", id), [&] { linkGraph(model, id); });
  }
  for (const Signature& signature : model.signatures) {
    withContext("signature " + inQuotes(signature.name), [&] { checkSignature(model, signature); });
  }
}

}  // namespace opscope
