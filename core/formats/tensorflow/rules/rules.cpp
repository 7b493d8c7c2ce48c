#include "formats/tensorflow/rules/rules.h"

namespace opscope::tensorflow {

void addComputeRules(RuleTable& /*rules*/) {}

}  // namespace opscope::tensorflow
