#pragma once

#include "formats/lowering/rule_table.h"

// The rules of the ops that pass on, store or steer values rather than compute them.
namespace opscope::tensorflow {

inline Values doNothing(Builder& /*b*/, const NodeView& node) {
  node.ignoreInputsFrom(0);
  return {};
}

void addControlRules(RuleTable& rules);   // Identities, checks, calls, branches and loops.
void addVariableRules(RuleTable& rules);  // Of both the reference and the resource kind.
void addListRules(RuleTable& rules);      // Tensor lists, TensorArrays and optionals.

}  // namespace opscope::tensorflow
