#pragma once

#include "analysis/diff/policy.h"

class QWidget;

namespace opscope::gui {

// As the options of `opscope diff`.
struct CompareSettings {
  Policy policy;
  std::string samples;  // A folder.
  std::string dump;
};

// False if the user cancels.
bool editCompareSettings(QWidget* parent, CompareSettings& settings);

}  // namespace opscope::gui
