#include "support/torch_graph.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/text_table.h"

namespace opscope::test {
namespace {

wire::Writer bareNode(const std::string& name, const std::string& op, const OnnxGraph::Names& inputs,
                      const std::string& output) {
  wire::Writer node = wire::Writer().text(2, output).text(3, name).text(4, op);
  for (const std::string& input : inputs) node.text(1, input);
  return node;
}

}  // namespace

std::string TorchGraph::traced(const std::string& name, const std::string& op, const Names& inputs,
                               const Frames& frames, const Metadata& more, const Names& arguments) {
  std::string paths, classes, traceback;
  for (const Frame& frame : frames) {
    paths += fmt::format("'{}', ", frame.path);
    classes += fmt::format("'{}', ", frame.className);
    traceback +=
        fmt::format("  File \"{}\", line {}, in forward\n    {}\n", frame.file, frame.line, frame.code);
  }
  const std::string target = "aten." + lowerCase(op) + ".default";
  Metadata entries = {
      {"pkg.torch.onnx.class_hierarchy", fmt::format("[{}'{}']", classes, target)},
      {"pkg.torch.onnx.fx_node",
       fmt::format("%{} : [num_users=1] = call_function[target=torch.ops.{}](args = (%{}), kwargs = {{}})",
                   name, target, joined(arguments.empty() ? inputs : arguments, ", %"))},
      {"pkg.torch.onnx.name_scopes", fmt::format("[{}'{}']", paths, name)},
      {"pkg.torch.onnx.stack_trace", std::string(trimmed(traceback))}};
  entries.insert(entries.end(), more.begin(), more.end());
  wire::Writer node = bareNode("node_" + name, op, inputs, name);
  for (const auto& [key, value] : entries) node.message(9, wire::Writer().text(1, key).text(2, value));
  add(node);
  return name;
}

std::string TorchGraph::scoped(const std::string& scope, const std::string& op, const Names& inputs) {
  const std::string name = scope + "/" + op;
  add(bareNode(name, op, inputs, name + "_output_0"));
  return name + "_output_0";
}

TorchGraph layeredNet(int layers, double lastFactor) {
  TorchGraph g;
  std::string x = g.input("x", {4});
  for (int i = 0; i < layers; ++i) {
    const std::string path = fmt::format("layers.{}", i), mlp = path + ".mlp";
    const TorchGraph::Frame root{"", "net.Net", 10, "x = layer(x)"},
        block{path, "net.Block", 20, "return x + self.mlp(x)"},
        inner{mlp, "net.Mlp", 30, "return self.act(self.scale(x))"},
        scale{mlp + ".scale", "zoo.Scale", 7, "return x * self.weight", "/env/site-packages/zoo/scale.py"},
        act{mlp + ".act", "torch.nn.modules.activation.ReLU", 143, "return F.relu(input)",
            "/env/site-packages/torch/nn/modules/activation.py"};
    const std::string weight =
        g.constant(mlp + ".scale.weight", {4}, std::vector(4, i + 1 == layers ? lastFactor : 2));
    std::string y = g.traced(fmt::format("mul_{}", i), "Mul", {x, weight}, {root, block, inner, scale});
    y = g.traced(fmt::format("relu_{}", i), "Relu", {y}, {root, block, inner, act});
    x = g.traced(fmt::format("add_{}", i), "Add", {x, y}, {root, block});
  }
  g.output(g.traced(
      "log", "Log", {x},
      {{"", "net.Net", 11, "return self.head(x)"}, {"head", "net.Head", 41, "return x.log()  # <b>"}},
      {{"reviewed by", "nobody"}}));
  return g;
}

}  // namespace opscope::test
