#include "runner/conditions.h"

#include <map>
#include <set>

#include "base/text.h"

namespace opscope {
namespace {

// The formats that leave an input's rank open spell these alike, but for case.
bool keepsShape(const Node& node) {
  static const std::set<std::string> ops = {
      "and",        "boolean_and",  "boolean_not", "boolean_or", "cast",      "equal",
      "greater",    "greaterequal", "identity",    "less",       "lessequal", "logicaland",
      "logicalnot", "logicalor",    "not",         "notequal",   "or",        "placeholderwithdefault",
      "squeeze"};
  return node.role == Role::Enter || node.role == Role::Switch || ops.contains(lowerCase(node.op));
}

bool isCondition(const Node& node, size_t input) {
  return node.role == Role::Switch ? input == 1 : input == 0 && (node.op == "If" || node.op == "StatelessIf");
}

}  // namespace

bool decidesBranch(const Model& model, GraphId graph, ValueId value) {
  using Place = std::pair<GraphId, ValueId>;
  std::map<GraphId, std::vector<std::vector<NodeId>>> consumers;
  std::set<Place> seen;
  std::vector<Place> pending = {{graph, value}};
  while (!pending.empty()) {
    const auto [id, current] = pending.back();
    pending.pop_back();
    if (current == noId || !seen.emplace(id, current).second) continue;
    if (!consumers.contains(id)) consumers[id] = consumersOf(model.graphs[id]);
    for (const NodeId reader : consumers[id][current]) {
      const Node& node = model.graphs[id].nodes[reader];
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] != current) continue;
        if (isCondition(node, i)) return true;
        if (node.role == Role::Call) {
          for (const GraphId called : node.calledGraphs()) {
            const std::vector<ValueId>& arguments = model.graphs[called].inputs;
            if (i < arguments.size()) pending.emplace_back(called, arguments[i]);
          }
        } else if (keepsShape(node)) {
          for (const ValueId output : node.outputs) pending.emplace_back(id, output);
        }
      }
    }
  }
  return false;
}

}  // namespace opscope
