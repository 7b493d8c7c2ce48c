#pragma once

#include "analysis/diff/policy.h"
#include "runner/runtime_choice.h"

class QWidget;

namespace opscope::gui {

// As the options of `opscope diff`.
struct CompareSettings {
  Policy policy;
  std::string samples;  // A folder.
  std::string dump;
  bool usesRuntime = false;  // For the right model.
  RuntimeChoice runtime;     // Which Python and provider; the name follows from the model.
};

// False if the user cancels.
bool editCompareSettings(QWidget* parent, CompareSettings& settings);

}  // namespace opscope::gui
