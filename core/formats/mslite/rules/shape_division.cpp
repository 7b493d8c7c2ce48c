#include <algorithm>
#include <cmath>

#include "formats/mslite/rules/kernels.h"

// When it loads a model, the runtime folds arithmetic on a Shape into factor * size + constant, in floats,
// and cuts each of the two terms to an integer. That goes wrong with a division that leaves a remainder.
namespace opscope::mslite {
namespace {

struct Linear {
  double factor = 1;
  double constant = 0;
};

std::optional<double> constantOperand(const Graph& graph, const Node& node) {
  if (node.inputs.size() != 2) return std::nullopt;
  const std::optional<Weight>& weight = graph.values[node.inputs[1]].weight;
  return weight && weight->size() == 1 ? std::optional(weight->load().at(0)) : std::nullopt;
}

// How a value follows from one size of a Shape, if it does.
std::optional<Linear> fromSize(const Graph& graph, ValueId value) {
  constexpr int longestChain = 16;
  Linear form;
  for (int step = 0; step < longestChain && graph.values[value].producer != noId; ++step) {
    const Node& node = graph.nodes[graph.values[value].producer];
    if (node.op == "Shape") return form;
    if (node.inputs.empty()) break;
    if (node.op != "Gather" && node.op != "Cast" && node.op != "Squeeze" && node.op != "Unsqueeze") {
      const std::optional<double> operand = constantOperand(graph, node);
      if (!operand || (node.op != "MulFusion" && node.op != "AddFusion" && node.op != "SubFusion")) break;
      if (node.op == "MulFusion") form.factor *= *operand;
      if (node.op == "AddFusion") form.constant += form.factor * *operand;
      if (node.op == "SubFusion") form.constant -= form.factor * *operand;
    }
    value = node.inputs[0];
  }
  return std::nullopt;
}

// 1, and the constants that the quotient is multiplied by next, which release 2.0 folds in too.
std::vector<double> multiples(const Graph& graph, ValueId quotient) {
  std::vector<double> found = {1};
  for (const Node& node : graph.nodes) {
    if (node.op != "MulFusion" || node.inputs.empty() || node.inputs[0] != quotient) continue;
    if (const std::optional<double> operand = constantOperand(graph, node)) found.push_back(*operand);
  }
  return found;
}

}  // namespace

Value divisionKernel(Builder& b, const NodeView& node, Value byFile) {
  if (isFloat(byFile.dtype()) || !byFile.size().is(1)) return byFile;
  const std::optional<double> divisor = constantOperand(node.graph(), node.node());
  const std::optional<Linear> form = fromSize(node.graph(), node.node().inputs[0]);
  if (!divisor || !form || *divisor == 0 || form->factor == 0) return byFile;
  const double size = (b.number(node.input(0)) - form->constant) / form->factor;
  const auto goesWrong = [&](double multiple) {
    const auto folded = [&](double term) {
      return static_cast<float>(term / *divisor) * static_cast<float>(multiple);
    };
    const double actual =
        std::trunc(static_cast<float>(size) * folded(form->factor)) + std::trunc(folded(form->constant));
    const double wanted = b.number(byFile) * multiple;
    // The last of PyTorch's chunks may end anywhere past the axis.
    const bool endsLastChunk =
        form->constant == *divisor - 1 && multiple == *divisor && std::min(actual, wanted) >= size;
    return actual != wanted && !endsLastChunk;
  };
  if (std::ranges::any_of(multiples(node.graph(), node.node().outputs[0]), goesWrong))
    noteDoubt(node, "it divides the sizes of a Shape as floats, and so mishandles this remainder");
  return byFile;
}

}  // namespace opscope::mslite
