#pragma once

#include "formats/pt2/rules/operator.h"

namespace opscope::pt2 {

const RuleTable& rules();

// Without the check of their results against the file, and without the outputs that writes gain.
const RuleTable& plainRules();

// Output `output` of a node that writes through a view, as aliases.h describes it.
Value viewAfterWrite(Builder& b, const NodeView& node, const Values& results, size_t output);

void addActivations(const AtenRules& rules);
void addArithmetic(const AtenRules& rules);
void addAttention(const AtenRules& rules);
void addComplex(const AtenRules& rules);
void addControlFlow(const AtenRules& rules);
void addConvolutions(const AtenRules& rules);
void addCreation(const AtenRules& rules);
void addFunctions(const AtenRules& rules);
void addGathers(const AtenRules& rules);
void addJoins(const AtenRules& rules);
void addNormalizations(const AtenRules& rules);
void addPatches(const AtenRules& rules);
void addPooling(const AtenRules& rules);
void addProducts(const AtenRules& rules);
void addQuantization(const AtenRules& rules);
void addRecurrent(const AtenRules& rules);
void addReductions(const AtenRules& rules);
void addResampling(const AtenRules& rules);
void addScatters(const AtenRules& rules);
void addSearches(const AtenRules& rules);
void addSizeArithmetic(const AtenRules& rules);
void addViews(const AtenRules& rules);

Value multiplyComplex(const Operator& op);
SliceRange sliceOf(const Operator& op);  // From `start`, `end` and `step`.

Value positionsIn(Value x);  // Of each element, in row order.
Value replacedAt(Value x, Value positions, Value values);

}  // namespace opscope::pt2
