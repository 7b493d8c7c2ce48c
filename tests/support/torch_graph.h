#pragma once

#include "support/onnx_graph.h"

namespace opscope::test {

// Writes nodes as PyTorch's two ONNX exporters do. Each method gives the name of the node's result.
class TorchGraph : public OnnxGraph {
 public:
  // A module that is being called, and the line that its `forward` is at.
  struct Frame {
    std::string path;
    std::string className;
    int line = 0;
    std::string code;
    std::string file = "/home/me/net.py";
  };
  using Frames = std::vector<Frame>;  // The root's comes first.
  using Metadata = std::vector<std::pair<std::string, std::string>>;

  // As the default exporter. `arguments` are the traced nodes that it read, if they are not its inputs.
  std::string traced(const std::string& name, const std::string& op, const Names& inputs,
                     const Frames& frames, const Metadata& more = {}, const Names& arguments = {});
  // As the TorchScript exporter: `scope` is like "/layer1/layer1.0".
  std::string scoped(const std::string& scope, const std::string& op, const Names& inputs);
};

// x[4] passes through `layers`, a list of Block, and then `head`, which takes the logarithm on line 41. A
// Block gives x + mlp(x) on line 20, and an Mlp act(scale(x)): a ReLU, and a factor of 2 unless it is the
// last one.
TorchGraph layeredNet(int layers = 3, double lastFactor = 2);

}  // namespace opscope::test
