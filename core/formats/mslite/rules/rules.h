#pragma once

#include "formats/lowering/rule_table.h"

// One table serves both operator sets. Where an op has the same name in both, its rule reads either spelling
// of the attributes.
namespace opscope::mslite {

const RuleTable& rules();

// One for each family.
void addElementwiseRules(RuleTable& rules);
void addLayerRules(RuleTable& rules);
void addRecurrentRules(RuleTable& rules);
void addMovementRules(RuleTable& rules);
void addSelectionRules(RuleTable& rules);
void addImageRules(RuleTable& rules);
void addNormalizationRules(RuleTable& rules);
void addRegionRules(RuleTable& rules);
void addSparseRules(RuleTable& rules);
void addFrameRules(RuleTable& rules);
void addCustomRules(RuleTable& rules);
void addControlRules(RuleTable& rules);
void addTrainingRules(RuleTable& rules);

}  // namespace opscope::mslite
