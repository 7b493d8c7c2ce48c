#pragma once

#include "formats/keras/rules/layer_call.h"
#include "formats/lowering/rule_table.h"

namespace opscope::keras {

const RuleTable& rules();

// A rule from a function of a LayerCall.
template <class Lower>
Rule onCall(Lower lower) {
  return [lower](Builder& b, const NodeView& node) { return lower(LayerCall(b, node)); };
}

void addActivationRules(RuleTable& rules);
void addAttentionRules(RuleTable& rules);
void addAudioRules(RuleTable& rules);
void addMergeRules(RuleTable& rules);
void addNormalizationRules(RuleTable& rules);
void addOperationRules(RuleTable& rules);
void addProductRules(RuleTable& rules);
void addRecurrentRules(RuleTable& rules);
void addShapeRules(RuleTable& rules);
void addTextRules(RuleTable& rules);
void addWindowRules(RuleTable& rules);

// The activation that an option names, as a function that may outlive the reading of the option.
std::function<Value(Value)> activationOf(const LayerCall& call, const std::string& option = "activation");
// Adds the bias, if there is one, along the last axis.
Value biased(const LayerCall& call, Value x);

// "Conv" gives Conv1D, Conv2D and Conv3D.
OpNames inEachRank(const std::string& stem, const std::string& suffix = "");

}  // namespace opscope::keras
