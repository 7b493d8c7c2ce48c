#include "formats/pt2/effects.h"

#include <set>

#include "model/catalog.h"

namespace opscope::pt2 {
namespace {

// A view whose steps cannot be taken again. Only reading it after a write is refused.
constexpr int32_t untraceable = noId;

bool isSet(const Node& node, std::string_view flag) {
  const bool* value = std::get_if<bool>(node.attribute(flag));
  return value != nullptr && *value;
}

bool haveOneLayout(const MemoryLayout& a, const MemoryLayout& b) {
  if (a.sizes != b.sizes) return false;
  for (size_t i = 0; i < a.sizes.size(); ++i) {
    if (a.sizes[i] != 1 && a.strides[i] != b.strides[i]) return false;
  }
  return true;
}

// These give their operand itself where they have nothing to do. The declarations of some do not say so.
bool mayGiveOperand(const std::string& op) {
  static const std::set<std::string> ops = {"alias",           "alpha_dropout",
                                            "contiguous",      "detach",
                                            "detach_",         "dropout",
                                            "feature_dropout", "feature_alpha_dropout",
                                            "positive",        "to",
                                            "type_as",         "requires_grad_",
                                            "resolve_conj",    "resolve_neg"};
  return ops.contains(op);
}

bool mayCopy(const std::string& op) {
  return op == "reshape" || op == "reshape_as" || op == "flatten" || op == "ravel";
}

}  // namespace

void NodeEffects::addOfOperator(bool isUsed) const {
  Node& node = graph.nodes[id];
  const ValueId result = node.outputs.empty() ? noId : node.outputs[0];
  if (operands.empty()) return;
  if (node.schema == nullptr) {
    // A custom operator's declaration is not in the file. If nothing reads it, it is there for what it
    // writes.
    for (const ValueId operand : isUsed ? std::vector<ValueId>() : operands) {
      if (operand != noId) aliases.addWrite(id, operand, noId);
    }
    return;
  }
  const Json& declared = *node.schema->entry;
  const ValueId self = operands[0];
  const bool isView = declared.value("view", false);
  if (mayGiveOperand(node.op) && self != noId && result != noId) {
    const double* rate = std::get_if<double>(node.attribute("p"));
    const bool drops = isSet(node, "train") && (rate == nullptr || *rate != 0);
    if (!drops && !isSet(node, "copy") && haveOneLayout(layoutOf(self), layoutOf(result)) &&
        graph.values[self].declared.dtype == graph.values[result].declared.dtype)
      aliases.addSame(result, self);
  } else if (node.op == "meshgrid" || node.op == "broadcast_tensors" || node.op.starts_with("atleast_") ||
             (node.op == "einsum" && operands.size() == 1)) {
    for (size_t i = 0; i < std::min(operands.size(), node.outputs.size()); ++i) {
      if (operands[i] != noId && node.outputs[i] != noId)
        aliases.addView(node.outputs[i], operands[i], {id, untraceable});
    }
  } else if (isView && self != noId) {
    for (int32_t i = 0; i < std::ssize(node.outputs); ++i) {
      const ValueId view = node.outputs[i];
      if (view != noId && (!mayCopy(node.op) || layoutOf(self).canBeViewedAs(layoutOf(view).sizes)))
        aliases.addView(view, self, {id, i});
    }
  } else if (const Json* written = optionalField(declared, "writes")) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string argument = node.inputNames[i].substr(0, node.inputNames[i].find('['));
      if (operands[i] == noId || std::ranges::count(listOf(*written), Json(argument)) == 0) continue;
      const bool givesIt = node.inputNames[i] == "self" || node.inputNames[i] == "input";
      aliases.addWrite(id, operands[i], givesIt && result != noId ? 0 : noId);
    }
  }
}

void NodeEffects::addOfCall(const BodyEffects& body) const {
  Node& node = graph.nodes[id];
  const auto isLinked = [&](BodyEffects::Link link) {
    return link.input < operands.size() && operands[link.input] != noId;
  };
  for (const BodyEffects::Link write : body.writes) {
    if (!isLinked(write)) continue;
    const ValueInfo& target = graph.values[operands[write.input]];
    node.outputs.resize(std::max(node.outputs.size(), write.output + 1), noId);
    node.outputs[write.output] =
        graph.addValue({.name = target.name + "@" + node.name, .declared = target.declared});
    aliases.addWrite(id, operands[write.input], static_cast<int32_t>(write.output));
  }
  const auto resultOf = [&](BodyEffects::Link link) {
    return isLinked(link) && link.output < node.outputs.size() ? node.outputs[link.output] : noId;
  };
  for (const BodyEffects::Link link : body.same) {
    if (resultOf(link) != noId) aliases.addSame(resultOf(link), operands[link.input]);
  }
  for (const BodyEffects::Link link : body.views) {
    if (resultOf(link) != noId) aliases.addView(resultOf(link), operands[link.input], {id, untraceable});
  }
}

// A branch or a loop takes the node's last inputs. What it writes to them is not followed.
void NodeEffects::addOfControlFlow(const BodyEffects& body, size_t bodyInputs) const {
  if (body.writes.empty()) return;
  if (bodyInputs > operands.size()) malformed("a body takes more inputs than its node has");
  for (const BodyEffects::Link write : body.writes) {
    const ValueId operand = operands[operands.size() - bodyInputs + write.input];
    if (operand != noId) aliases.addWrite(id, operand, noId);
  }
}

BodyEffects finishBody(Graph& body, Aliases& aliases) {
  BodyEffects effects;
  std::map<ValueId, size_t> positions;
  for (size_t i = 0; i < body.inputs.size(); ++i) positions.emplace(body.inputs[i], i);
  for (size_t i = 0; i < body.outputs.size(); ++i) {
    if (const auto input = positions.find(aliases.memoryOf(body.outputs[i])); input != positions.end()) {
      const bool isSame = aliases.original(body.outputs[i]) == input->first;
      (isSame ? effects.same : effects.views).push_back({input->second, i});
    }
    body.outputs[i] = aliases.current(body.outputs[i]);
  }
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    if (!aliases.isWritten(body.inputs[i])) continue;
    effects.writes.push_back({i, body.outputs.size()});
    body.outputs.push_back(aliases.current(body.inputs[i]));
  }
  return effects;
}

}  // namespace opscope::pt2
