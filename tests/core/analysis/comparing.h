#pragma once

#include "analysis/diff/comparison.h"
#include "formats/formats.h"
#include "runner/inputs.h"
#include "support/onnx_graph.h"

namespace opscope::test {

inline ModelPtr modelOf(const OnnxGraph& graph) {
  return readModel(MappedFile::inMemory("test.onnx", graph.bytes()));
}

inline ComparisonRequest requestOf(const ModelPtr& a, const ModelPtr& b,
                                   const std::map<std::string, Tensor>& inputs = {}) {
  const Signature* signature = a->signature("");
  ComparisonRequest request{
      a, signature,       {.root = rootGraph(signature)}, modelOutputs(*a, rootGraph(signature), signature),
      b, b->signature("")};
  for (const auto& [name, tensor] : inputs)
    request.options.feeds[resolveName(*a, request.options.root, signature, name, true)[0].ref] = tensor;
  return request;
}

inline Comparison compare(const ComparisonRequest& request) {
  std::vector<std::string> notes;
  return compareModels(request, notes);
}

}  // namespace opscope::test
