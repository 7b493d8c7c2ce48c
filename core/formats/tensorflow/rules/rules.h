#pragma once

#include "formats/lowering/rule_table.h"

namespace opscope::tensorflow {

// The rules of the ops that compute tensors from tensors, and the reasons why others have none.
void addComputeRules(RuleTable& rules);

}  // namespace opscope::tensorflow
