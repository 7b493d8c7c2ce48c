#pragma once

#include <string_view>

#include "model/model.h"

// Where PyTorch's exporters say that a node came from.
namespace opscope::onnx {

// Turns the metadata of a graph's nodes into origins, and keeps the rest as it is.
class MetadataReader {
 public:
  using Entries = std::vector<std::pair<std::string_view, std::string_view>>;

  // The node's inputs must have been read.
  void read(const Entries& entries, const Graph& graph, Node& node);

 private:
  // The nodes that one traced op became follow each other, and share an origin.
  Entries previousEntries_;
  std::shared_ptr<const Origin> previousOrigin_;
};

// For a graph of the TorchScript exporter, which names a node "/layer1/layer1.0/conv1/Conv". It leaves any
// other graph alone.
void readOriginsFromNames(Graph& graph);

// "fc" for "fc.weight" or "fc.bias", and empty for other names.
std::string_view ownerOfWeight(std::string_view name);

}  // namespace opscope::onnx
