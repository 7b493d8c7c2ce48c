#include "analysis/diff/causes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "engine/strided_layout.h"
#include "model/catalog.h"
#include "model/channel_block.h"

namespace opscope {
namespace {

// Fused regions are a few dozen nodes. Past that, nothing was paired, and a difference would be a guess.
constexpr size_t mostNodesCompared = 64;
constexpr int64_t mostElementsShown = 8;
// Two forests differ in a dozen lists, of thousands of numbers each.
constexpr size_t mostSettingsShown = 4;
constexpr size_t longestSettingShown = 48;

// Nothing for a value that is not shown in full, or that says how a node is stored rather than what it does.
std::optional<std::string> settingOf(const Node& node, const std::string& name) {
  const AttributeSchema* schema = node.schema != nullptr ? node.schema->attribute(name) : nullptr;
  const AttributeValue* value = node.attribute(name);
  if (value == nullptr && schema != nullptr) value = &schema->defaultValue;
  if (value == nullptr || name.starts_with('_') || (schema != nullptr && !schema->visible))
    return std::nullopt;
  if (const auto* flag = std::get_if<bool>(value)) return *flag ? "1" : "0";
  if (const auto* number = std::get_if<double>(value)) return fmt::format("{:.6g}", *number);
  const bool isShown = std::holds_alternative<int64_t>(*value) ||
                       std::holds_alternative<std::string>(*value) || std::holds_alternative<Ints>(*value) ||
                       std::holds_alternative<std::vector<double>>(*value);
  return isShown ? std::optional(toString(*value)) : std::nullopt;
}

// Between other ops, axes and lists count in other layouts, and choices have other names.
bool meansTheSameEverywhere(const Node& node, const std::string& name) {
  const AttributeValue* value = node.attribute(name);
  return value == nullptr ? false
                          : std::holds_alternative<double>(*value) || std::holds_alternative<bool>(*value);
}

std::vector<std::string> compareAttributes(const Node& a, const Node& b, bool isOneOp) {
  std::set<std::string> names;
  for (const Node* node : {&a, &b}) {
    for (const Attribute& attribute : node->attributes) {
      if (isOneOp || meansTheSameEverywhere(*node, attribute.name)) names.insert(attribute.name);
    }
  }
  std::vector<std::string> texts, others;
  for (const std::string& name : names) {
    const std::optional<std::string> inA = settingOf(a, name), inB = settingOf(b, name);
    if (!inA || !inB || inA == inB) continue;
    if (texts.size() < mostSettingsShown && std::max(inA->size(), inB->size()) <= longestSettingShown) {
      texts.push_back(fmt::format("{} is {} in A and {} in B", inQuotes(name), *inA, *inB));
    } else {
      others.push_back(inQuotes(name));
    }
  }
  if (others.empty()) return texts;
  const size_t count = others.size();
  others.resize(std::min(count, mostSettingsShown));
  texts.push_back(
      fmt::format("A and B {}differ in {}{}", texts.empty() ? "" : "also ", joined(others, ", "),
                  count > others.size() ? fmt::format(" and {} more", count - others.size()) : ""));
  return texts;
}

bool multipliesMatrices(const Node& node) { return node.op.ends_with("MatMul") || node.op.ends_with("Gemm"); }

// An optimizer writes one product for another, so it is not the op that is wrong, but perhaps a factor.
std::vector<std::string> compareFactors(const Node& a, const Node& b) {
  std::vector<std::string> texts;
  for (const char* name : {"alpha", "beta"}) {
    const std::string inA = settingOf(a, name).value_or("1"), inB = settingOf(b, name).value_or("1");
    if (inA != inB) {
      texts.push_back(fmt::format("the factor '{}' is {} in A's {} and {} in B's {}", name, inA,
                                  printable(a.op, 100), inB, printable(b.op, 100)));
    }
  }
  return texts;
}

std::string listed(const Tensor& tensor) {
  std::vector<std::string> values;
  for (const double value : tensor.toDoubles()) values.push_back(fmt::format("{:.6g}", value));
  return values.size() == 1 ? values[0] : "[" + joined(values, ", ") + "]";
}

}  // namespace

std::optional<std::string> compareConstants(const Tensor& a, const Tensor& b, Precision precision,
                                            const Grid& grid) {
  if (a.size() != b.size())
    return fmt::format("has the shape {} in A and {} in B", toString(a.shape()), toString(b.shape()));
  const auto from = [&](const Tensor& values) {
    return measureDifference(values, b, threshold::float32Elements);
  };
  const Difference figures = from(a);
  const Allowance allowed = allowanceOf(precision);
  const bool isScaled = std::abs(figures.gain - 1) > std::min(allowed.gain, allowed.noise) &&
                        figures.afterGain() < threshold::leftUnexplained * figures.relative();
  // Each channel may have a step of its own, so the largest bounds the noise, but hides no scaling.
  const bool isNoise = grid.step > 0 ? figures.error <= threshold::stepsOfWeights * grid.step ||
                                           figures.relative() <= allowanceOf(Precision::Float16).noise
                                     : figures.relative() <= allowed.noise &&
                                           (precision != Precision::Full || figures.withinElements);
  if (!isScaled && isNoise) return std::nullopt;
  if (a.size() <= mostElementsShown) return fmt::format("is {} in A and {} in B", listed(a), listed(b));
  if (figures.vanished == 1) return "is all zeros in B";
  if (isScaled) return fmt::format("is {:.3g} times as large in B", figures.gain);
  for (int axis = 0; axis + 1 < a.rank(); ++axis) {
    Ints swap = identityOrder(a.rank());
    std::swap(swap[axis], swap[axis + 1]);
    if (from(OrderedTensor::rowMajor(a).transposed(swap).inRowMajor()).error <
        threshold::leftUnexplained * figures.error)
      return a.rank() == 2 ? "is transposed in B"
                           : fmt::format("has its axes {} and {} swapped in B", axis, axis + 1);
  }
  return fmt::format("differs by {:.2g}% of its size", 100 * figures.relative());
}

namespace {

// Of a constant that is stored quantized, or is decoded from one that is.
Grid gridOf(const Model& model, TensorRef tensor) {
  if (const NodeId producer = valueAt(model, tensor).producer; producer != noId) {
    const Node& node = nodeAt(model, {tensor.scope, producer});
    if (changesEncoding(node) && !node.inputs.empty() && node.inputs[0] != noId)
      tensor.value = node.inputs[0];
  }
  const ValueInfo& info = valueAt(model, tensor);
  return Grid::of(info.weight ? info.weight->dtype() : DType::Int8, info.quantization);
}

// The suspects' nodes, each followed by those that compute its constants.
std::vector<NodeRef> nodesOf(const TensorSource& source, const Suspects& suspects) {
  std::set<TensorRef> varying;
  for (const SourceTensor& tensor : source.tensors)
    varying.insert(tensor.aliases.begin(), tensor.aliases.end());
  std::vector<NodeRef> nodes;
  for (const size_t index : suspects.tensors)
    nodes.insert(nodes.end(), source.tensors[index].nodes.begin(), source.tensors[index].nodes.end());
  nodes.resize(std::min(nodes.size(), mostNodesCompared));
  for (size_t i = 0; i < nodes.size() && nodes.size() < mostNodesCompared; ++i) {
    const NodeRef reader = nodes[i];
    for (const ValueId input : nodeAt(*source.model, reader).inputs) {
      if (input == noId || varying.contains({reader.scope, input})) continue;
      const NodeRef producer{reader.scope, valueAt(*source.model, {reader.scope, input}).producer};
      if (producer.node != noId && nodeAt(*source.model, producer).role == Role::Operation &&
          std::ranges::count(nodes, producer) == 0)
        nodes.push_back(producer);
    }
  }
  return nodes;
}

// Where nodes were fused, their constants were folded into each other. An activation has none.
bool keepsConstants(const TensorSource& a, const Suspects& inA, const Suspects& inB) {
  return inA.tensors.size() == inB.tensors.size() || std::ranges::all_of(inA.tensors, [&](size_t index) {
           const std::vector<NodeRef>& nodes = a.tensors[index].nodes;
           if (nodes.empty() || nodes[0] == inA.first) return true;
           const OpSchema* schema = nodeAt(*a.model, nodes[0]).schema;
           return schema != nullptr && schema->category == "Activation";
         });
}

// Whether a node of its own scales the result, which the other model may have made a product's factor.
bool scalesApart(const TensorSource& source, const Suspects& suspects) {
  return std::ranges::any_of(nodesOf(source, suspects), [&](const NodeRef& node) {
    const std::string& op = nodeAt(*source.model, node).op;
    return op == "Mul" || op == "Div";
  });
}

// Filters in blocks of channels are other numbers in the file, and have more folded into them.
bool haveComparableNodes(const TensorSource& a, const Suspects& inA, const TensorSource& b,
                         const Suspects& inB) {
  return inA.first && inB.first &&
         channelBlockOf(nodeAt(*a.model, *inA.first)) == channelBlockOf(nodeAt(*b.model, *inB.first));
}

class NodeComparer {
 public:
  NodeComparer(TensorSource& a, TensorSource& b, Precision weights, const Task& task)
      : a_(a), b_(b), weights_(weights), task_(task), isOneFormat_(a.model->formatId == b.model->formatId) {}

  std::vector<std::string> compareSettings(const NodeRef& inA, const NodeRef& inB, bool isOneForOne) const {
    const Node &a = nodeAt(*a_.model, inA), &b = nodeAt(*b_.model, inB);
    // A quantizer or an optimizer puts its own ops in place of others.
    if (isOneFormat_ && a.op != b.op && isOneForOne && weights_ < Precision::Quantized &&
        a.domain == b.domain)
      return {fmt::format("the op is {} in A and {} in B", printable(a.op, 100), printable(b.op, 100))};
    return compareAttributes(a, b, isOneFormat_ && b.op.ends_with(a.op));
  }

  std::vector<std::string> compareOperands(const NodeRef& inA, const NodeRef& inB) const {
    const Node &a = nodeAt(*a_.model, inA), &b = nodeAt(*b_.model, inB);
    std::vector<std::string> texts;
    for (size_t i = 0; isOneFormat_ && a.op == b.op && i < std::min(a.inputs.size(), b.inputs.size()); ++i) {
      if (a.inputs[i] == noId || b.inputs[i] == noId) continue;
      const TensorRef ref{inA.scope, a.inputs[i]};
      const Tensor ofA = a_.constant(ref, task_),
                   ofB = ofA.valid() ? b_.constant({inB.scope, b.inputs[i]}, task_) : Tensor();
      if (!ofB.valid()) continue;
      const Grid grid = std::max(gridOf(*a_.model, ref), gridOf(*b_.model, {inB.scope, b.inputs[i]}),
                                 [](const Grid& x, const Grid& y) { return x.step < y.step; });
      // Nobody rounds a lone number to a few bits.
      const Precision precision = ofA.size() == 1 ? std::min(weights_, Precision::BFloat16) : weights_;
      if (const std::optional<std::string> text =
              compareConstants(ofA, ofB, isFloat(ofA.dtype()) ? precision : Precision::Full, grid))
        texts.push_back(inQuotes(qualifiedName(*a_.model, ref)) + " " + *text);
    }
    return texts;
  }

 private:
  TensorSource& a_;
  TensorSource& b_;
  Precision weights_;
  const Task& task_;
  bool isOneFormat_;
};

std::optional<std::string> describeStep(const Difference& figures, const TensorSource& source,
                                        const Suspects& suspects, const char* side) {
  const auto coarsest = std::ranges::max_element(
      suspects.tensors, {}, [&](size_t index) { return source.tensors[index].grid.step; });
  const SourceTensor& tensor = source.tensors[*coarsest];
  const Grid& grid = tensor.grid;
  const bool isOwn = *coarsest == suspects.tensors.back();
  const bool vanishes = isOwn && figures.vanished > threshold::vanishedShare;
  if (grid.step == 0 || (!vanishes && grid.step <= figures.signal)) return std::nullopt;
  return fmt::format("{} stores {} in steps of {:.3g}, since its range reaches {:.4g}: {}", side,
                     inQuotes(qualifiedName(*source.model, tensor.aliases[0])), grid.step,
                     -grid.lowest > grid.highest ? grid.lowest : grid.highest,
                     vanishes ? fmt::format("{:.0f}% of the values round to zero", 100 * figures.vanished)
                              : fmt::format("that is more than the signal of {:.3g}", figures.signal));
}

}  // namespace

std::optional<FileCause> findCauseInFiles(TensorSource& a, const Suspects& inA, TensorSource& b,
                                          const Suspects& inB, Precision weights, const Task& task) {
  if (!haveComparableNodes(a, inA, b, inB)) return std::nullopt;
  std::map<std::string, NodeRef> byName;
  for (const NodeRef& node : nodesOf(b, inB)) byName.emplace(qualifiedName(*b.model, node), node);
  const NodeComparer comparer(a, b, weights, task);
  // A constant that is computed wrongly shows at its reader, but is the fault of the node that computes it.
  for (const NodeRef& node : nodesOf(a, inA)) {
    const auto namesake = byName.find(qualifiedName(*a.model, node));
    if (node == inA.first || namesake == byName.end() ||
        nodeAt(*a.model, node).op != nodeAt(*b.model, namesake->second).op)
      continue;
    if (std::vector<std::string> texts = comparer.compareSettings(node, namesake->second, false);
        !texts.empty())
      return FileCause{node, namesake->second, std::move(texts)};
  }
  const Node &firstA = nodeAt(*a.model, *inA.first), &firstB = nodeAt(*b.model, *inB.first);
  if (a.model->formatId == b.model->formatId && firstA.op != firstB.op && multipliesMatrices(firstA) &&
      multipliesMatrices(firstB)) {
    std::vector<std::string> texts = compareFactors(firstA, firstB);
    if (texts.empty() || scalesApart(a, inA) || scalesApart(b, inB)) return std::nullopt;
    return FileCause{*inA.first, *inB.first, std::move(texts)};
  }
  const bool isOneForOne = inA.tensors.size() == inB.tensors.size();
  FileCause cause{*inA.first, *inB.first, comparer.compareSettings(*inA.first, *inB.first, isOneForOne)};
  if (cause.texts.empty() && keepsConstants(a, inA, inB))
    cause.texts = comparer.compareOperands(*inA.first, *inB.first);
  return cause.texts.empty() ? std::nullopt : std::optional(cause);
}

bool filesDiffer(TensorSource& a, const Suspects& inA, TensorSource& b, const Suspects& inB,
                 Precision weights, const Task& task) {
  if (!haveComparableNodes(a, inA, b, inB)) return false;
  const Node &nodeA = nodeAt(*a.model, *inA.first), &nodeB = nodeAt(*b.model, *inB.first);
  if (a.model->formatId != b.model->formatId || !nodeB.op.ends_with(nodeA.op)) return false;
  const NodeComparer comparer(a, b, weights, task);
  return !comparer.compareSettings(*inA.first, *inB.first, false).empty() ||
         (keepsConstants(a, inA, inB) && !comparer.compareOperands(*inA.first, *inB.first).empty());
}

std::vector<std::string> findCausesInValues(const Assessment& assessed, const TensorSource& a,
                                            const Suspects& inA, const TensorSource& b, const Suspects& inB) {
  const Difference& figures = assessed.own.figures;
  std::vector<std::string> texts;
  if (figures.masksDiffer) return {"one model masks places that the other does not"};
  if (std::isinf(figures.largest))
    return {"one model has NaN or Inf where the other does not; `opscope nan` finds where it starts"};
  for (const std::optional<std::string>& text :
       {describeStep(figures, a, inA, "A"), describeStep(figures, b, inB, "B")}) {
    if (text) texts.push_back(*text);
  }
  if (assessed.own.saturation > 0 && assessed.own.inRange.error < threshold::leftUnexplained * figures.error)
    texts.push_back(fmt::format("{:.2g}% of the values lie beyond the quantized range, and are clipped",
                                100 * assessed.own.saturation));
  if (texts.empty() && assessed.standing == Standing::Differs && figures.count > 1 &&
      figures.afterGain() < threshold::leftUnexplained * figures.relative())
    texts.push_back(figures.vanished == 1 ? "B's result is all zeros"
                                          : fmt::format("B's result is {:.4g} times A's", figures.gain));
  return texts;
}

}  // namespace opscope
