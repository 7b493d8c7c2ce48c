#pragma once

#include "formats/lowering/rule_table.h"

namespace opscope::tflite {

inline constexpr const char* customDomain = "custom";

const RuleTable& allRules();

void addFunctionRules(RuleTable& rules);
void addElementwiseRules(RuleTable& rules);
void addLayerRules(RuleTable& rules);
void addImageRules(RuleTable& rules);
void addAudioRules(RuleTable& rules);
void addRecurrentRules(RuleTable& rules);
void addShapeRules(RuleTable& rules);
void addIndexingRules(RuleTable& rules);
void addReductionRules(RuleTable& rules);

}  // namespace opscope::tflite
