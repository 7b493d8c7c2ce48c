#pragma once

#include "formats/lowering/rule_table.h"

namespace opscope::tensorflow {

// The rules of the ops that compute tensors from tensors, and the reasons why others have none.
void addComputeRules(RuleTable& rules);

// The attributes that no rule needs to read.
bool hasNoEffect(const Node& node, const Attribute& attribute);

}  // namespace opscope::tensorflow
