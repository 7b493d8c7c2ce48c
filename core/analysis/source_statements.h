#pragma once

#include "analysis/finding.h"

namespace opscope {

// "Source: model.py:12: x = self.fc(x)" for the line that made a node. If that is in an installed package,
// the last line of the user's own project follows. Empty where the model records none.
std::vector<Statement> sourceStatements(const Model& model, const NodeRef& node);

}  // namespace opscope
