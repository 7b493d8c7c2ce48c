#pragma once

#include "formats/lowering/rule_table.h"

// One table serves both operator sets. Where an op has the same name in both, its rule reads either spelling
// of the attributes.
namespace opscope::mslite {

const RuleTable& rules();

// One for each family.
void addElementwiseRules(RuleTable& table);
void addLayerRules(RuleTable& table);
void addRecurrentRules(RuleTable& table);
void addMovementRules(RuleTable& table);
void addSelectionRules(RuleTable& table);
void addImageRules(RuleTable& table);
void addNormalizationRules(RuleTable& table);
void addRegionRules(RuleTable& table);
void addSparseRules(RuleTable& table);
void addFrameRules(RuleTable& table);
void addCustomRules(RuleTable& table);
void addControlRules(RuleTable& table);
void addTrainingRules(RuleTable& table);

}  // namespace opscope::mslite
