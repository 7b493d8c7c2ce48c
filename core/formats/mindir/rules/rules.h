#pragma once

#include "formats/lowering/arrays/channel_order.h"
#include "formats/pt2/rules/operator.h"

// MindSpore's own ops take their arguments by name, as PyTorch's do, so their rules see a node through the
// same Operator. An argument is an attribute in release 2.0 and often an input later; the reader evens that
// out.
namespace opscope::mindir {

using pt2::Operator;

const RuleTable& rules();

void addTorchLikeRules(RuleTable& rules);
void addLiteRules(RuleTable& rules);
void addLayerRules(RuleTable& rules);
void addArrayRules(RuleTable& rules);
void addResizeRules(RuleTable& rules);

ChannelOrder layoutOf(const Operator& op);

// Adds a rule for MindSpore's own ops, whose results are held to the types that the file declares.
void addChecked(RuleTable& rules, const OpNames& ops, const Rule& rule);

template <std::invocable<const Operator&> Lower>
void add(RuleTable& rules, const OpNames& ops, Lower lower) {
  addChecked(rules, ops, [lower](Builder& b, const NodeView& node) { return lower(Operator(b, node)); });
}

}  // namespace opscope::mindir
