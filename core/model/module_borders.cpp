#include "model/module_borders.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "model/traced_node.h"

namespace opscope {
namespace {

constexpr size_t mostAddedNodesCrossed = 64;

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool readsOnlySizes(const Node& node) {
  return node.outputs.empty() || isAmong(node.op, {"Shape", "Size"}) || node.op.starts_with("sym_");
}

// An exporter drops such a traced op only where it changes nothing.
bool isHarmlessKind(std::string_view kind, const Node& reader) {
  // Arithmetic may instead have gone into the reader's weights.
  if (isAmong(kind, {"mul", "div", "add", "sub"})) return !isAmong(reader.op, {"Conv", "Gemm", "MatMul"});
  return isAmong(kind, {"clone", "alias", "detach", "dropout", "contiguous", "_to_copy", "to", "type_as",
                        "expand", "slice"});
}

// Two of these may undo each other, and are then both dropped.
bool isCancellingKind(std::string_view kind) {
  return isAmong(kind, {"transpose", "permute", "t", "view", "_unsafe_view", "reshape", "flatten", "squeeze",
                        "unsqueeze"});
}

class BorderFinder {
 public:
  BorderFinder(const Graph& graph, const CallTree& tree)
      : graph_(graph),
        tree_(tree),
        consumers_(consumersOf(graph)),
        isOutput_(graph.values.size()),
        isSize_(graph.values.size()) {
    for (const ValueId output : graph.outputs) isOutput_[output] = true;
    for (const Node& node : graph.nodes) {
      if (node.origin) surviving_.insert(tracedName(node.origin->tracedNode));
    }
  }

  std::vector<Border> find() {
    std::vector<Border> borders;
    for (const NodeId id : tree_.order) {
      const Node& node = graph_.nodes[id];
      const bool givesSizes = readsOnlySizes(node) || worksOnSizes(node);
      for (const ValueId output : node.outputs) {
        if (output == noId || graph_.values[output].producer != id) continue;
        isSize_[output] = givesSizes;
        if (!givesSizes && tree_.callOfNode[id] != 0 && hasOwnOrigin(node))
          borders.push_back(borderOf(output));
      }
    }
    return borders;
  }

 private:
  bool worksOnSizes(const Node& node) const {
    const auto isSize = [&](ValueId input) { return input != noId && isSize_[input]; };
    const auto isSizeOrFixed = [&](ValueId input) {
      return input == noId || isSize_[input] ||
             (graph_.values[input].weight && graph_.values[input].weight->size() <= 8);
    };
    return std::ranges::any_of(node.inputs, isSize) && std::ranges::all_of(node.inputs, isSizeOrFixed) &&
           isAmong(lowerCase(node.op), {"add", "sub", "mul", "div", "floordiv", "mod", "neg", "gather",
                                        "slice", "squeeze", "unsqueeze", "concat", "reshape", "cast"});
  }

  // A node that a tool has added is looked through, to the author's nodes behind it.
  Border borderOf(ValueId value) const {
    const NodeId producerId = graph_.values[value].producer;
    const Node& producer = graph_.nodes[producerId];
    Border border{.value = value, .isAppendedTo = isOutput_[value] && appendsToInput(producer)};
    const auto leaves = [&](int32_t depth, bool isSure, NodeId suspect) {
      if (isSure && !producer.origin->fusesLater) {
        border.sureDepth = std::min(border.sureDepth, depth);
      } else if (depth < border.unsureDepth) {
        border.unsureDepth = depth;
        border.suspect = producer.origin->fusesLater ? producerId : suspect;
      }
    };
    struct Step {
      ValueId value;
      NodeId changedBy;  // The first added node on the way that is more than a cast.
    };
    std::vector<Step> steps = {{value, noId}};
    for (size_t next = 0; next < steps.size(); ++next) {
      const Step step = steps[next];
      if (next == mostAddedNodesCrossed) {
        leaves(0, false, graph_.values[step.value].producer);
        break;
      }
      if (isOutput_[step.value])
        leaves(0, isSureOutput(value, step.changedBy), step.changedBy != noId ? step.changedBy : producerId);
      for (const NodeId readerId : consumers_[step.value]) {
        const Node& reader = graph_.nodes[readerId];
        if (readsOnlySizes(reader)) continue;
        if (!hasOwnOrigin(reader)) {
          const bool isFirstChange = step.changedBy == noId && !isAmong(reader.op, {"Cast", "Identity"});
          for (const ValueId output : reader.outputs) {
            if (output != noId) steps.push_back({output, isFirstChange ? readerId : step.changedBy});
          }
          continue;
        }
        const int32_t around = tree_.common(tree_.callOfNode[producerId], tree_.callOfNode[readerId]);
        const bool mayContinue = areGuessedApart(producerId, readerId, around);
        border.mayBeContinued = border.mayBeContinued || mayContinue;
        border.deepestReader = std::max(border.deepestReader, tree_.calls[around].depth);
        // A module's own convolution may have moved out of it, into the batch norm that follows.
        const int32_t depth =
            std::max(tree_.calls[around].depth, depthAround(producerId, reader.origin->foldedModule));
        if (depth > tree_.calls[around].depth) leaves(tree_.calls[around].depth, false, readerId);
        leaves(depth, !mayContinue && isSureRead(value, reader, step.changedBy),
               step.changedBy != noId ? step.changedBy : readerId);
      }
    }
    return border;
  }

  // Of the node's innermost call whose path leads to `module`.
  int32_t depthAround(NodeId node, std::string_view module) const {
    int32_t call = module.empty() ? 0 : tree_.callOfNode[node];
    while (call != 0 && !module.starts_with(tree_.calls[call].module.path + "."))
      call = tree_.calls[call].parent;
    return tree_.calls[call].depth;
  }

  bool appendsToInput(const Node& node) const {
    const auto isGiven = [&](ValueId input) {
      return input != noId && graph_.values[input].producer == noId && !graph_.values[input].weight;
    };
    return isAmong(node.op, {"Concat", "cat"}) && std::ranges::any_of(node.inputs, isGiven);
  }

  bool areGuessedApart(NodeId a, NodeId b, int32_t around) const {
    const auto childHolding = [&](NodeId node) -> const CallTree::Entry& {
      int32_t call = tree_.callOfNode[node];
      while (call != around && tree_.calls[call].parent != around) call = tree_.calls[call].parent;
      return tree_.calls[call];
    };
    const CallTree::Entry &first = childHolding(a), &second = childHolding(b);
    return &first != &second && first.isGuess && second.isGuess && first.module.path == second.module.path;
  }

  const Origin& originOf(ValueId value) const { return *graph_.nodes[graph_.values[value].producer].origin; }

  bool isSureOutput(ValueId value, NodeId changedBy) const {
    const Origin& origin = originOf(value);
    if (origin.basis == Origin::Basis::Traced) return true;
    // An output keeps the name of the last traced op, also if that was dropped.
    const std::string& name = graph_.values[value].name;
    const bool wasUndone = origin.basis == Origin::Basis::Converted && isCancellingKind(tracedKind(name)) &&
                           name != tracedName(origin.tracedNode);
    return changedBy == noId && !wasUndone;
  }

  bool isSureRead(ValueId value, const Node& reader, NodeId changedBy) const {
    const Origin& origin = originOf(value);
    if (origin.basis == Origin::Basis::Traced) return true;
    if (origin.basis == Origin::Basis::Named)
      return !reader.origin->fusesEarlier &&
             (changedBy == noId || graph_.nodes[changedBy].op.ends_with("QuantizeLinear"));
    // The exporter names a tensor after its traced node only if it is that node's whole result.
    const std::string& name = graph_.values[value].name;
    if (name != tracedName(origin.tracedNode) && tracedKind(name) != "getitem") return false;
    const std::vector<std::string_view> arguments = tracedArguments(reader.origin->tracedNode);
    if (std::ranges::find(arguments, name) != arguments.end()) return true;
    if (reader.origin->fusesEarlier || changedBy != noId) return false;
    if (arguments.empty() || !reader.origin->foldedModule.empty()) return true;
    bool readsHarmless = false;
    for (const std::string_view argument : arguments) {
      if (surviving_.contains(argument)) continue;
      const std::string_view kind = tracedKind(argument);
      if (kind == tracedKind(name) || isCancellingKind(kind)) return false;
      readsHarmless = readsHarmless || isHarmlessKind(kind, reader);
    }
    return readsHarmless;
  }

  const Graph& graph_;
  const CallTree& tree_;
  std::vector<std::vector<NodeId>> consumers_;
  std::vector<bool> isOutput_;
  std::vector<bool> isSize_;
  std::unordered_set<std::string_view> surviving_;  // The traced nodes of which something is left.
};

}  // namespace

std::vector<Border> bordersOf(const Graph& graph, const CallTree& tree) {
  return BorderFinder(graph, tree).find();
}

}  // namespace opscope
